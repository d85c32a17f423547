// Folds a launch's traces of blocks, branches and addresses as they happen, so its memory does not grow with the run.
// ir_features/traces/records.py reads what it keeps.
#pragma once
#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "../branches/predictor.h"
#include "coalescing.h"
#include "json.h"
#include "launch.h"

namespace emulator {

struct Thread;

// A basic block, and those that its thread ran before it, the latest first.
constexpr u32 kAffinityRadius = 5, kNoBlock = ~0u;
using Window = std::array<u32, kAffinityRadius + 1>;

class Tracer {
 public:
  Tracer(const Launch& launch, bool predicts);
  void enter(Thread& thread, u32 block);
  void transfer(const Thread& thread, u64 address, u32 weight);
  Json json() const;

  Coalescing coalescing;

 private:
  static constexpr u32 kPartitions = 8, kStripeBytes = 256;
  static constexpr u64 kMostPredicted = 1 << 20;

  struct Branch {
    u64 executions, taken, warp_executions, divergent, predicted, predicted_taken;
    std::vector<u64> misses;
  };
  struct WindowHash {
    size_t operator()(const Window& window) const;
  };

  void branch(Thread& thread, u32 block, bool is_taken);
  std::vector<std::string> neighbours() const;
  std::vector<std::string> branches() const;

  const Launch& launch_;
  std::unordered_map<Window, u64, WindowHash> windows_;
  std::vector<Branch> branches_;
  std::vector<NamedPredictor> predictors_;
  u64 predicted_ = 0;
  bool is_sampled_ = false;
  std::vector<u64> traffic_;  // a row of SMs for each partition
  u64 allocation_start_ = 0, allocation_size_ = 0;
};

}  // namespace emulator

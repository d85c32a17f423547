// Watches a trial while it runs.
#pragma once
#include <bitset>
#include <unordered_map>

#include "../device/block.h"
#include "lazy.h"
#include "races.h"
#include "trial.h"
#include "variety.h"

namespace emulator {

class Recorder final : public Observer {
 public:
  Recorder(const Launch& launch, const Conditions& conditions, Trial& trial);
  void finish() override;

  void access(Thread& thread, Space space, u64 address, u32 size, Access kind, u32 site, void* pointer) override;
  void step(Thread& thread, u32 site) override;
  void start(Block& block) override;
  void synchronised(Block& block) override;
  void synchronised(Warp& warp) override;
  void print(std::string text) override { trial_.printed.push_back(std::move(text)); }
  void report(const std::string& fault) override { trial_.message = fault; }
  void fence(Thread& thread);
  double sum(const void* pointer, double before, double term);

  const Conditions& conditions;

 private:
  // Most instructions stay in one allocation, and for a while in one page.
  struct Site {
    const Allocation* allocation;
    Extent* extent;
    LazyBuffer* lazy;
    u64 page;
    bool has_stored, is_searched;
  };
  // A store's value is known only after the access was announced, so it is looked at on the next event.
  struct PendingStore {
    Thread* thread;
    char* pointer;
    u32 size;
    Stamp stamp;
    bool is_shared, is_searched, is_sum;
    char before[32];
  };
  struct ExactSum {
    long double high, low;
  };

  bool note_global(Thread& thread, u64 address, u32 size, bool stores, u32 site);
  void check_shared(Thread& thread, u64 address, u32 size, u32 site);
  void settle_store();

  const Launch& launch_;
  Trial& trial_;
  RaceDetector detector_;
  Variety variety_;
  std::vector<Site> sites_;
  std::unordered_map<u64, std::bitset<1024>> active_;  // for each block, the threads that touched global memory
  const Thread *last_active_ = nullptr, *last_stepped_ = nullptr;
  u64 thread_steps_ = 0;
  PendingStore pending_{};
  std::unordered_map<const void*, ExactSum> sums_;
};

}  // namespace emulator

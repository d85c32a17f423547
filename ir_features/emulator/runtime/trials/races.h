// Finds accesses that no barrier orders, whether or not the order that was run shows it.
#pragma once
#include <unordered_map>

#include "../device/block.h"
#include "trial.h"

namespace emulator {

// Time advances at each synchronisation. An access is ordered before all later ones of its block once the block has
// passed a barrier, and before those of another block once it has passed a fence and the other has made an atomic.
class RaceDetector {
 public:
  explicit RaceDetector(Races& found) : found_(found) {}
  u32 now() const { return clock_; }
  void start(Block& block);
  void barrier(Block& block) { blocks_[block.index].barrier = ++clock_; }
  void barrier(Warp& warp) { warp.synchronised_at = ++clock_; }
  void fence(Block& block) { blocks_[block.index].fence = ++clock_; }
  // After a store or an atomic, `before` holds the bytes that it replaced.
  void note(const Thread& thread, Stamp stamp, const char* pointer, u32 size, bool is_shared, const char* before);

 private:
  static constexpr u64 kShadowBytes = 256;
  struct Times {
    u32 barrier, fence, atomic;
  };
  struct Cell {
    Stamp write, read, other_read;
    bool has_varied, is_contested;
  };
  struct Shadow {
    u32 cell_bytes = 4;  // until a narrower access comes
    std::vector<Cell> cells = std::vector<Cell>(kShadowBytes / 4);
  };
  struct Visit {
    const Thread& thread;
    Stamp stamp;
    u64 address;  // 0 in shared memory
    u32 size;
  };

  bool is_past_barrier(const Stamp& earlier, const Visit& visit) const;
  bool is_concurrent(const Stamp& earlier, const Visit& visit) const;
  void read(Cell& cell, const Visit& visit);
  void write(Cell& cell, const Visit& visit);
  void conflict(const Stamp& earlier, const Visit& visit);

  Races& found_;
  u32 clock_ = 0;
  std::unordered_map<u32, Times> blocks_;
  std::unordered_map<u64, Shadow> shadows_;
  const Times* own_ = nullptr;
};

}  // namespace emulator

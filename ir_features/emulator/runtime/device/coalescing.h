// For each instruction of a traced launch: the sectors that its warps touched, the fewest that could hold the bytes
// they asked for, and how the lanes' addresses lay where those two differ. ir_features/traces/accesses.py reads it.
#pragma once
#include <array>
#include <string>
#include <vector>

#include "launch.h"
#include "site_table.h"

namespace emulator {

// What a warp's lanes asked of one instruction at one time.
struct Request {
  u32 lanes = 0, size = 0, weight = 0;
  Access kind = Access::kLoad;
  std::array<u64, kWarpSize> addresses;
};

// Lanes run one after another, so a warp's requests are whole only when it ends or reaches a barrier.
using Requests = SiteTable<std::vector<Request>>;

class Coalescing {
 public:
  // `request` counts the instruction's requests that the sample keeps. One that it skips has no weight.
  void add(Requests& pending, u32 site, u32 request, u32 weight, u32 lane, u64 address, u32 size, Access kind);
  void settle(Requests& pending);
  std::vector<std::string> rows(const Launch& launch) const;

 private:
  enum Spread { kMisaligned, kShortPieces, kIdleLanes, kStrided, kScattered, kSpreads };
  struct Site {
    u64 accesses = 0, weights = 0, touched = 0, needed = 0;
    std::array<u64, kSpreads> wasted{};
    u64 stride = 0, stride_waste = 0;  // of the strided request that wasted most
    u32 size = 0;
    Access kind = Access::kLoad;
  };

  static void judge(const Request& request, Site& site);

  std::vector<Site> sites_;
};

}  // namespace emulator

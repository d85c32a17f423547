// The counts of one launch. docs/reference/emulator.md defines them.
#pragma once
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "banks.h"
#include "footprint.h"
#include "launch.h"
#include "site_table.h"
#include "tracer.h"

namespace emulator {

struct Thread;
enum class Space { kGlobal, kShared, kLocal, kConstant, kParameter };
enum class Novelty { kKnown, kFirst, kFurther, kSkipped };
struct Regrouped {
  Novelty novelty;
  u32 weight;  // the executions that this one stands for
  bool is_new_line;
  u32 number;  // of its warp-level access, among those of the site that are kept
};

// Lanes run one after another, so this regroups their accesses: the n-th of each lane at one site belong together.
class WarpAccesses {
 public:
  // Whether the sector is new to the warp-level access that this one is part of. A trace keeps only a sample.
  Regrouped add(u32 site, u32 lane, u64 sector, bool samples);
  void clear();

 private:
  struct Site {
    std::array<u32, kWarpSize> executions{}, kept{};
    std::vector<u32> newest;  // for each warp-level access, its list in sectors_
    void clear() { executions.fill(0), kept.fill(0), newest.clear(); }
  };
  struct Link {
    u64 sector;
    u32 older;
  };
  static constexpr u32 kNone = ~0u;

  SiteTable<Site> sites_;
  std::vector<Link> sectors_;
};

class Counters {
 public:
  Counters(const Launch& launch, Tracing tracing);
  void count(Thread& thread, Space space, u64 address, u32 size, Access kind, u32 site);
  // In a sample, `stretch` makes up for threads that were cut short, and `blocks` ran out of all the launch's.
  Json json(double stretch, u64 blocks, const std::string& reach) const;
  std::string json_line() const { return json(1, launch_.blocks(), reach.json(1).str()).str() + "\n"; }

  u64 barriers = 0;
  Reach reach;
  const std::unique_ptr<Tracer> tracer;

 private:
  static constexpr int kSpaces = 5, kKinds = 3;

  u64 unsampled(const u64* counts, Access kind) const;

  const Launch& launch_;
  u64 accesses_[kSpaces][kKinds] = {}, bytes_[kKinds] = {}, sectors_[kKinds] = {};
  u64 weights_[kKinds] = {}, lines_[kKinds] = {}, requests_[kKinds] = {}, load_rounds_ = 0, block_load_sectors_ = 0;
  u64 examined_shared_ = 0, shared_passes_ = 0;
  SectorSet touched_;
};

}  // namespace emulator

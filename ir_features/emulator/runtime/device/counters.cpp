#include "counters.h"

#include <algorithm>

#include "block.h"

namespace emulator {
namespace {

// A lane's first executions are all kept. Each doubling after them is cut into strata, of which one execution is kept,
// so memory grows with the logarithm of a loop's length. Its place is scrambled, or it could follow the loop's own period.
u32 weight_in_sample(u32 execution) {
  constexpr u32 kAllKept = 1024, kStrataBits = 6;
  if (execution < kAllKept) return 1;
  const u32 size = 1u << (31 - __builtin_clz(execution) - kStrataBits), start = execution & -size;
  const u64 mixed = (u64{start} * 0x9e3779b97f4a7c15 >> 32) * 0xbf58476d1ce4e5b9;
  return execution - start == (mixed >> 32 & (size - 1)) ? size : 0;
}

}  // namespace

Regrouped WarpAccesses::add(u32 site, u32 lane, u64 sector, bool samples) {
  Site& slot = sites_[site];
  const u32 weight = samples ? weight_in_sample(slot.executions[lane]++) : 1;
  if (!weight) return {Novelty::kSkipped, 0, false, 0};
  const u32 execution = slot.kept[lane]++;
  const bool is_first = execution == slot.newest.size();
  if (is_first) slot.newest.push_back(kNone);
  bool is_new_line = true;
  for (u32 link = slot.newest[execution]; link != kNone; link = sectors_[link].older) {
    if (sectors_[link].sector == sector) return {Novelty::kKnown, weight, false, execution};
    is_new_line &= sectors_[link].sector / kSectorsPerLine != sector / kSectorsPerLine;
  }
  sectors_.push_back({sector, slot.newest[execution]});
  slot.newest[execution] = sectors_.size() - 1;
  return {is_first ? Novelty::kFirst : Novelty::kFurther, weight, is_new_line, execution};
}

void WarpAccesses::clear() {
  sites_.clear();
  sectors_.clear();
}

Counters::Counters(const Launch& launch, Tracing tracing)
    : reach(launch),
      tracer(tracing == Tracing::kOff ? nullptr : new Tracer(launch, tracing == Tracing::kWithPredictors)),
      launch_(launch) {
  std::fill_n(launch.code.block_runs, launch.code.block_count, 0);
}

void Counters::count(Thread& thread, Space space, u64 address, u32 size, Access kind, u32 site) {
  if (kind == Access::kPoll) kind = Access::kLoad;
  ++accesses_[int(space)][int(kind)];
  thread.last_load_epoch = 0;
  if (space == Space::kShared) {
    const int passes = thread.warp->banks.add(site, thread.laneid, address, size);
    if (passes >= 0) ++examined_shared_, shared_passes_ += passes;
  }
  if (space != Space::kGlobal) return;

  bytes_[int(kind)] += size;
  const u64 sector = address / kSectorBytes;
  Warp& warp = *thread.warp;
  const auto [novelty, weight, is_new_line, number] = warp.accesses.add(site, thread.laneid, sector, bool(tracer));
  if (tracer) tracer->coalescing.add(warp.requests, site, number, weight, thread.laneid, address, size, kind);
  weights_[int(kind)] += weight;
  if (novelty != Novelty::kKnown) {
    sectors_[int(kind)] += weight;
    lines_[int(kind)] += is_new_line * weight;
    requests_[int(kind)] += (novelty == Novelty::kFirst) * weight;
    touched_.add(sector);
    if (kind == Access::kLoad) block_load_sectors_ += thread.block->loaded.add(sector);
    reach.add(thread.block->index, sector, kind != Access::kLoad);
    if (tracer) tracer->transfer(thread, address, weight);
  }
  // lift/counting.py explains the epochs.
  if (kind == Access::kLoad) {
    load_rounds_ += thread.counted_epoch != thread.load_epoch;
    thread.last_load_epoch = thread.counted_epoch = thread.load_epoch;
  } else {
    ++thread.load_epoch;
  }
}

// A loop ends inside a stratum, so a sample's weights are a little off the number of accesses.
u64 Counters::unsampled(const u64* counts, Access kind) const {
  const u64 all = accesses_[int(Space::kGlobal)][int(kind)], weights = weights_[int(kind)];
  return weights == all ? counts[int(kind)] : u64(double(counts[int(kind)]) * all / weights + 0.5);
}

Json Counters::json(double stretch, u64 blocks, const std::string& reach) const {
  const auto whole = [&](u64 count) { return u64(count * (stretch * launch_.blocks() / blocks) + 0.5); };
  const auto sectors = [&](Access kind) { return unsampled(sectors_, kind); };
  const auto of_writes = [&](const u64* counts) { return unsampled(counts, Access::kStore) + unsampled(counts, Access::kAtomic); };
  const KernelCode& code = launch_.code;
  u64 instructions = 0;
  std::vector<u64> typed;
  for (u32 kind = 0; kind < kInstructionClasses; ++kind) {
    u64 total = 0;
    for (u32 block = 0; block < code.block_count; ++block)
      total += code.block_runs[block] * code.block_classes[block * kInstructionClasses + kind];
    typed.push_back(whole(total));
    instructions += total;
  }

  constexpr int kLoad = int(Access::kLoad), kStore = int(Access::kStore), kAtomic = int(Access::kAtomic);
  const u64 *global = accesses_[int(Space::kGlobal)], *shared = accesses_[int(Space::kShared)];
  const u64* local = accesses_[int(Space::kLocal)];
  const u64 shared_accesses = shared[kLoad] + shared[kStore] + shared[kAtomic];
  const std::pair<const char*, u64> counts[] = {
      {"instructions", instructions},
      {"global_loads", global[kLoad]},
      {"global_stores", global[kStore]},
      {"shared_loads", shared[kLoad]},
      {"shared_stores", shared[kStore]},
      {"local_loads", local[kLoad]},
      {"local_stores", local[kStore]},
      {"constant_loads", accesses_[int(Space::kConstant)][kLoad]},
      {"load_bytes", bytes_[kLoad]},
      {"store_bytes", bytes_[kStore]},
      {"load_sectors", sectors(Access::kLoad)},
      {"store_sectors", sectors(Access::kStore)},
      {"atomic_sectors", sectors(Access::kAtomic)},
      {"sectors", sectors(Access::kLoad) + sectors(Access::kStore) + sectors(Access::kAtomic)},
      {"distinct_sectors", touched_.size()},
      {"block_load_sectors", block_load_sectors_},
      {"load_requests", unsampled(requests_, Access::kLoad)},
      {"store_requests", of_writes(requests_)},
      {"load_lines", unsampled(lines_, Access::kLoad)},
      {"store_lines", of_writes(lines_)},
      {"shared_passes", examined_shared_ ? u64(double(shared_passes_) * shared_accesses / examined_shared_ + 0.5) : 0},
      {"load_rounds", load_rounds_},
      {"atomics", global[kAtomic] + shared[kAtomic]},
      {"shared_atomics", shared[kAtomic]},
      {"barriers", barriers},
  };
  Json record;
  record.text("kernel", launch_.name).triple("grid", launch_.grid).triple("block", launch_.block);
  record.number("threads", launch_.blocks() * launch_.threads_per_block());
  record.number("shared_bytes", launch_.static_shared_bytes + launch_.dynamic_shared_bytes);
  record.number("dynamic_shared_bytes", launch_.dynamic_shared_bytes);
  record.number("registers", launch_.registers).number("local_bytes", launch_.local_bytes);
  for (const auto& [key, count] : counts) record.number(key, whole(count));
  record.raw("reach", reach);
  if (tracer) record.object("trace", tracer->json());
  return record.list("typed", typed);
}

}  // namespace emulator

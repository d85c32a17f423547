#include "recorder.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "census.h"

namespace emulator {
namespace {

Recorder& recorder_of(Thread& thread) { return static_cast<Recorder&>(*thread.block->grid.observer); }

u32 index_in_block(const Thread& thread) { return thread.warpid * kWarpSize + thread.laneid; }

}  // namespace

Recorder::Recorder(const Launch& launch, const Conditions& conditions, Trial& trial)
    : conditions(conditions), launch_(launch), trial_(trial), detector_(trial.races) {}

void Recorder::step(Thread& thread, u32 site) {
  if (++trial_.steps > conditions.budget)
    thread.block->fail(thread, Fault::kOverBudget, format("no end after %lu steps", conditions.budget), site);
  if (&thread != last_stepped_) last_stepped_ = &thread, thread_steps_ = 0;
  if (++thread_steps_ > conditions.thread_budget)
    thread.block->fail(thread, Fault::kOverBudget, format("one thread took over %lu steps", conditions.thread_budget),
                       site);
}

void Recorder::access(Thread& thread, Space space, u64 address, u32 size, Access kind, u32 site, void* pointer) {
  settle_store();
  step(thread, site);
  if (site >= sites_.size()) sites_.resize(site + 1), trial_.reached_sites.resize(site + 1);
  trial_.reached_sites[site] = true;
  if (space == Space::kLocal || space == Space::kParameter) return;
  const bool is_shared = space == Space::kShared, stores = kind == Access::kStore || kind == Access::kAtomic;
  if (is_shared) check_shared(thread, address, size, site);
  const bool is_searched =
      is_shared ? !!conditions.searched_for_races : note_global(thread, address, size, stores, site);
  if (conditions.census && !is_shared)
    conditions.census->note(thread, *sites_[site].allocation, address, size, kind, site);
  if (!stores && !is_searched) return;

  constexpr decltype(Stamp::kind) kinds[] = {Stamp::kLoad, Stamp::kStore, Stamp::kAtomic, Stamp::kVolatileLoad};
  const Stamp stamp{u32(thread.block->index), site, detector_.now(), std::uint16_t(index_in_block(thread)),
                    kinds[int(kind)]};
  if (!stores) return detector_.note(thread, stamp, static_cast<char*>(pointer), size, is_shared, nullptr);
  if (kind == Access::kAtomic) trial_.atomic_sites.insert(site);
  if (!is_shared && conditions.traced_address - address < size) trial_.traced_store = stamp;
  pending_ = {&thread, static_cast<char*>(pointer), size, stamp, is_shared, is_searched};
  if (is_searched) std::memcpy(pending_.before, pointer, size);
}

// Returns whether the address is searched for races.
bool Recorder::note_global(Thread& thread, u64 address, u32 size, bool stores, u32 site) {
  Site& known = sites_[site];
  if (!known.allocation || address - known.allocation->start >= known.allocation->size) {
    known.allocation = Arena::instance().find(address);
    known.extent = &trial_.extents[known.allocation->start];
    known.lazy = LazyBuffer::at(known.allocation->start);
  }
  const Allocation& allocation = *known.allocation;
  Extent& extent = *known.extent;
  extent.cover(address, size);
  if (&thread != last_active_) {
    last_active_ = &thread;
    auto is_active = active_[thread.block->index][index_in_block(thread)];
    trial_.active_threads += !is_active;
    is_active = true;
    trial_.has_several_active_blocks = active_.size() > 1;
  }

  const u64 aligned = address / Page::kBytes * Page::kBytes, page = std::max(aligned, allocation.start);
  if (page == known.page && stores == known.has_stored) return known.is_searched;
  known.page = page;
  known.has_stored = stores;
  if (known.lazy) known.lazy->fill(page);
  if (stores) {
    trial_.global_store_sites.insert(site);
    const u64 end = std::min(aligned + Page::kBytes, allocation.start + allocation.size);
    if (const auto [entry, is_new] = trial_.pages.try_emplace(page); is_new)
      entry->second.before.assign(reinterpret_cast<const char*>(page), end - page);
  }
  return known.is_searched = conditions.searched_for_races && (stores || conditions.searched_for_races->count(page));
}

void Recorder::check_shared(Thread& thread, u64 address, u32 size, u32 site) {
  for (const u32* gap = launch_.code.shared_gaps; gap[1]; gap += 2)
    if (address + size > gap[0] && address < gap[1])
      thread.block->fail(thread, Fault::kIllegalAddress, "out-of-bounds shared access, outside its array", site);
}

void Recorder::settle_store() {
  if (!pending_.thread) return;
  if (!pending_.is_sum && !sums_.empty())
    for (u32 offset = 0; offset < pending_.size; offset += 2) sums_.erase(pending_.pointer + offset);
  if (pending_.is_searched)
    detector_.note(*pending_.thread, pending_.stamp, pending_.pointer, pending_.size, pending_.is_shared,
                   pending_.before);
  if (conditions.compares_threads && !pending_.is_shared)
    variety_.note(pending_.stamp.block, pending_.stamp.thread, {pending_.pointer, pending_.size});
  pending_.thread = nullptr;
}

void Recorder::finish() {
  settle_store();
  const std::vector<std::string>& texts = trial_.printed;
  const bool prints_alike = std::adjacent_find(texts.begin(), texts.end(), std::not_equal_to()) == texts.end();
  trial_.threads_alike = prints_alike && (trial_.pages.empty() ? texts.size() > 1 : variety_.is_alike());
}

void Recorder::start(Block& block) {
  settle_store();
  last_active_ = last_stepped_ = nullptr;  // the next block has the same Thread objects
  if (conditions.searched_for_races) detector_.start(block);
}

void Recorder::synchronised(Block& block) {
  settle_store();
  if (conditions.searched_for_races) detector_.barrier(block);
}

void Recorder::synchronised(Warp& warp) {
  settle_store();
  if (conditions.searched_for_races) detector_.barrier(warp);
}

void Recorder::fence(Thread& thread) {
  settle_store();
  if (conditions.searched_for_races) detector_.fence(*thread.block);
}

// Knuth's two-sum, which gives 128 bits. A floating-point atomicAdd is summed exactly and rounded once, so that its order does not show.
double Recorder::sum(const void* pointer, double before, double term) {
  pending_.is_sum = true;
  ExactSum& exact = sums_.try_emplace(pointer, ExactSum{before, 0}).first->second;
  const long double high = exact.high + term, rounded_term = high - exact.high;
  if (std::isfinite(high)) exact.low += (exact.high - (high - rounded_term)) + (term - rounded_term);
  exact.high = high;
  return std::isnan(high) ? NAN : exact.low ? double(high + exact.low) : double(high);
}

EXPORT double ptx_trial_sum(Thread& thread, const void* pointer, double before, double term) {
  return thread.block->grid.observer ? recorder_of(thread).sum(pointer, before, term) : before + term;
}

EXPORT void ptx_trial_fence(Thread& thread) {
  if (thread.block->grid.observer) recorder_of(thread).fence(thread);
}

}  // namespace emulator

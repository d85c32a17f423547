#include "census.h"

#include <algorithm>

namespace emulator {

void Census::note(const Thread& thread, const Allocation& allocation, u64 address, u32 size, Access kind, u32 site) {
  const u64 start = allocation.start, block = thread.block->index;
  trace = (trace ^ address ^ u64{site} << 48) * 0x100000001B3;
  if (site >= sites_.size()) sites_.resize(site + 1);
  Site& known = sites_[site];
  if (known.start != start) {
    Usage& usage = usages_[start];
    usage.size = allocation.size;  // the kernel may free it
    known = {start, 0, &usage, &usage.by_site[site]};
  }
  const u64 page = address / Page::kBytes, byte = address % Page::kBytes;
  if (known.page != page) known.page = page, known.marks = &marks_[page];
  if (!known.visits->blocks || known.visits->last_block != block) *known.visits = {known.visits->blocks + 1, block};

  Usage& usage = *known.usage;
  usage.extent.cover(address, size);
  if (!usage.places) usage.first_address = address;
  usage.differing_bits |= address ^ usage.first_address;
  usage.is_read |= kind != Access::kStore;
  usage.atomics += kind == Access::kAtomic;
  const bool is_new = !known.marks->accessed[byte];
  if (is_new) known.marks->accessed[byte] = true, ++usage.places;
  if (is_new || kind == Access::kStore || kind == Access::kAtomic)
    busy_[block][thread.warpid * kWarpSize + thread.laneid] = true;
  if (kind != Access::kStore || known.marks->stored[byte]) return;
  known.marks->stored[byte] = true;
  ++usage.stored_places;
}

bool Census::reads_what_it_writes() const {
  return std::any_of(usages_.begin(), usages_.end(), [](const auto& entry) {
    return entry.second.is_read && (entry.second.stored_places || entry.second.atomics);
  });
}

u64 Census::busy_threads() const {
  u64 count = 0;
  for (const auto& [block, threads] : busy_) count += threads.count();
  return count;
}

std::vector<std::string> Census::describe() const {
  std::vector<std::string> records;
  for (const auto& [start, usage] : usages_) {
    u64 fewest_blocks = ~u64{0};
    for (const auto& [site, visits] : usage.by_site) fewest_blocks = std::min(fewest_blocks, visits.blocks);
    Json record;
    record.number("start", start).number("size", usage.size);
    record.number("low", usage.extent.low).number("high", usage.extent.high).number("places", usage.places);
    record.number("stored_places", usage.stored_places).number("atomics", usage.atomics).flag("is_read", usage.is_read);
    record.number("pitch", usage.differing_bits & -usage.differing_bits);
    records.push_back(record.number("fewest_blocks", fewest_blocks).str());
  }
  return records;
}

}  // namespace emulator

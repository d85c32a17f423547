#include "arena.h"

#include <sys/mman.h>

#include <algorithm>

#include "settings.h"

namespace emulator {

char* reserve_pages(u64 size, bool writable) {
  const int protection = writable ? PROT_READ | PROT_WRITE : PROT_NONE;
  void* pages = mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) stop(format("cannot reserve %lu MiB of address space; check 'ulimit -v'", size >> 20));
  return static_cast<char*>(pages);
}

Arena& Arena::instance() {
  static Arena* const arena = new Arena;
  return *arena;
}

Arena::Arena() {
  base_ = (u64(reserve_pages(kSpan + kGranule, false)) + kGranule - 1) / kGranule * kGranule;
  ends_ = reinterpret_cast<u64*>(reserve_pages(kSpan / kGranule * sizeof(u64), true));
  writable_end_ = base_;
  rover_ = base_ + kGranule;
}

// The gap is as large as the allocation, so that an index that is too large by a factor still hits nothing.
static u64 with_gap(u64 size, u64 granule) { return (size + granule - 1) / granule * granule * 2; }

u64 Arena::find_gap(u64 from, u64 size) const {
  for (auto next = allocations_.lower_bound(from); next != allocations_.end() && next->first < from + size; ++next)
    from = next->first + with_gap(next->second.size, kGranule);
  return spans(from + size) ? from : 0;
}

void* Arena::allocate(u64 size, MemoryKind kind, const char* name) {
  const u64 counted = kind == MemoryKind::kLazy ? 0 : size;
  if (counted > kCapacity - used_) return nullptr;
  // Addresses are reused as late as possible, so that a use after free is caught.
  const u64 extent = with_gap(size, kGranule);
  u64 start = find_gap(rover_, extent);
  if (!start && !(start = find_gap(base_ + kGranule, extent))) return nullptr;
  if (start + extent > writable_end_) {
    if (mprotect(reinterpret_cast<void*>(writable_end_), start + extent - writable_end_, PROT_READ | PROT_WRITE))
      return nullptr;
    writable_end_ = start + extent;
  }
  rover_ = start + extent;
  used_ += counted;
  set_ends(allocations_[start] = {start, size, kind, ++made_[kind], name}, start + size);
  return reinterpret_cast<void*>(start);
}

void Arena::set_ends(const Allocation& allocation, u64 end) {
  std::fill_n(ends_ + (allocation.start - base_) / kGranule, (allocation.size + kGranule - 1) / kGranule, end);
}

bool Arena::adopt(void* pointer, u64 size) {
  const u64 start = u64(pointer);
  const auto next = allocations_.lower_bound(start);
  if (find(start) || (next != allocations_.end() && next->first < start + size)) return false;
  allocations_[start] = {start, size, MemoryKind::kRegistered, ++made_[MemoryKind::kRegistered]};
  return true;
}

void Arena::release(const Allocation& allocation) {
  const u64 start = allocation.start;
  if (allocation.kind != MemoryKind::kRegistered) {
    set_ends(allocation, 0);
    madvise(reinterpret_cast<void*>(start), with_gap(allocation.size, kGranule), MADV_DONTNEED);
    if (allocation.kind != MemoryKind::kLazy) used_ -= allocation.size;
  }
  allocations_.erase(start);
}

void Arena::release_program_memory() {
  for (auto next = allocations_.begin(); next != allocations_.end();) {
    const Allocation& allocation = (next++)->second;
    const MemoryKind kind = allocation.kind;
    if (kind != MemoryKind::kVariable && kind != MemoryKind::kConstant && kind != MemoryKind::kSystem)
      release(allocation);
  }
}

const Allocation* Arena::find(u64 address) const {
  auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  const Allocation& before = (--after)->second;
  return address - before.start < before.size ? &before : nullptr;
}

const Allocation* Arena::nearest(u64 address) const {
  const auto after = allocations_.upper_bound(address);
  if (after != allocations_.end() && after->first - address <= kGranule / 2) return &after->second;
  if (after == allocations_.begin()) return nullptr;
  const Allocation& before = std::prev(after)->second;
  return address - before.start < with_gap(before.size, kGranule) ? &before : nullptr;
}

}  // namespace emulator

// All memory that kernels may address globally, with a bounds check that costs one table look-up.
#pragma once
#include <map>

#include "abi.h"

namespace emulator {

enum class MemoryKind { kDevice, kPinned, kManaged, kRegistered, kVariable, kConstant, kHeap, kSystem, kLazy };

struct Allocation {
  u64 start, size;
  MemoryKind kind;
  u64 number;  // how many of its kind came before, plus one
  const char* name;  // a variable's
};

class Arena {
 public:
  static constexpr u64 kCapacity = u64{16} << 30;

  static Arena& instance();

  // Zeroed memory with unowned space on both sides, or null when it is exhausted. Lazy memory is mostly never touched,
  // so it does not count against the capacity.
  void* allocate(u64 size, MemoryKind kind, const char* name = nullptr);
  // Makes the program's own memory addressable. Fails if part of it is already.
  bool adopt(void* start, u64 size);
  void release(const Allocation& allocation);
  void release_program_memory();

  const Allocation* find(u64 address) const;
  const Allocation* find(const void* pointer) const { return find(u64(pointer)); }
  const Allocation* nearest(u64 address) const;
  u64 used() const { return used_; }

  bool spans(u64 address) const { return address - base_ < kSpan; }
  bool holds(u64 address, u64 size) const {
    if (spans(address)) return address + size <= ends_[(address - base_) / kGranule];
    const Allocation* adopted = find(address);
    return adopted && address + size <= adopted->start + adopted->size;
  }

 private:
  static constexpr u64 kSpan = u64{256} << 30;
  static constexpr u64 kGranule = 64 << 10;

  Arena();
  u64 find_gap(u64 from, u64 size) const;
  void set_ends(const Allocation& allocation, u64 end);

  u64 base_;
  u64* ends_;  // for each granule, where its allocation ends
  u64 rover_, writable_end_, used_ = 0;
  std::map<u64, Allocation> allocations_;
  std::map<MemoryKind, u64> made_;
};

// Address space whose pages cost nothing until they are touched.
char* reserve_pages(u64 size, bool writable);

}  // namespace emulator

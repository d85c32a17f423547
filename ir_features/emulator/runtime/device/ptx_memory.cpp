// Every load, store and atomic of a kernel passes through here: checked, put in order, and counted.
#include <cstring>

#include "block.h"

namespace emulator {
namespace {

std::string access_name(Space space, u32 size, Access kind) {
  const char* const spaces[] = {"global", "shared", "local", "constant", "parameter"};
  const char* const kinds[] = {"load", "store", "atomic", "load"};
  return format("%s %s of %u byte%s", spaces[int(space)], kinds[int(kind)], size, size == 1 ? "" : "s");
}

std::string place_name(const Thread& thread, Space space, u64 address) {
  const Grid& grid = thread.block->grid;
  const Launch& launch = grid.launch;
  if (space == Space::kShared)
    return format("offset %d of the block's %u bytes", int(address - kReservedSharedBytes),
                  launch.shared_end - kReservedSharedBytes);
  if (space == Space::kLocal) return format("offset %ld of the thread's %u bytes", long(address), thread.local_top);
  if (space == Space::kParameter)
    return format("offset %ld of %u bytes", long(address - u64(launch.parameters)), launch.parameter_bytes);
  const Allocation* nearest = grid.arena.nearest(address);
  if (!nearest) return format("address %#lx, which is in no allocation", address);
  return format("offset %ld of an allocation of %lu bytes", long(address - nearest->start), nearest->size);
}

[[noreturn]] __attribute__((cold, noinline)) void reject(Thread& thread, Space space, u64 address, u32 size,
                                                         Access kind, u32 site, bool is_in_bounds) {
  thread.block->fail(thread, is_in_bounds ? Fault::kMisaligned : Fault::kIllegalAddress,
                     (is_in_bounds ? "misaligned " : "out-of-bounds ") + access_name(space, size, kind) + " at " +
                         place_name(thread, space, address),
                     site);
}

__attribute__((noinline)) void* observe(Thread& thread, Space space, u64 address, u32 size, Access kind, u32 site,
                                        void* pointer) {
  Block& block = *thread.block;
  if (space == Space::kGlobal || space == Space::kShared) {
    if (kind >= Access::kAtomic) block.poll(thread, pointer, size, site);
    if (block.grid.order == Order::kLockstep) block.converge(thread, site);
  }
  if (block.grid.observer) block.grid.observer->access(thread, space, address, size, kind, site, pointer);
  if (block.grid.counters) block.grid.counters->count(thread, space, address, size, kind, site);
  return pointer;
}

template <Space space>
inline void* access(Thread& thread, u64 address, u32 size, Access kind, u32 site) {
  const Grid& grid = thread.block->grid;
  const Launch& launch = grid.launch;
  void* pointer = reinterpret_cast<void*>(address);
  bool is_in_bounds;
  if constexpr (space == Space::kShared) {
    is_in_bounds = address >= launch.shared_begin && address < launch.shared_end && address + size <= launch.shared_end;
    pointer = thread.block->shared + address;
  } else if constexpr (space == Space::kLocal) {
    is_in_bounds = address < thread.local_top && address + size <= thread.local_top;
    pointer = thread.fiber->local + address;
  } else if constexpr (space == Space::kParameter) {
    const u64 offset = address - u64(launch.parameters);
    is_in_bounds = offset < launch.parameter_bytes && offset + size <= launch.parameter_bytes;
  } else {
    is_in_bounds = grid.arena.holds(address, size);
  }
  if (!is_in_bounds || address & (size - 1)) reject(thread, space, address, size, kind, site, is_in_bounds);
  if (kind >= Access::kAtomic || grid.counters || grid.observer || grid.order == Order::kLockstep)
    return observe(thread, space, address, size, kind, site, pointer);
  return pointer;
}

}  // namespace

EXPORT u32 ptx_is_constant(u64 address) {
  const Allocation* allocation = Arena::instance().find(address);
  return allocation && allocation->kind == MemoryKind::kConstant;
}

#define DEFINE_ACCESS(name, space)                                                               \
  EXPORT void* ptx_access_##name(Thread& thread, u64 address, u32 size, Access kind, u32 site) { \
    return access<space>(thread, address, size, kind, site);                                     \
  }
DEFINE_ACCESS(global, Space::kGlobal)
DEFINE_ACCESS(shared, Space::kShared)
DEFINE_ACCESS(local, Space::kLocal)
DEFINE_ACCESS(const, Space::kConstant)
DEFINE_ACCESS(param, Space::kParameter)

EXPORT void* ptx_access_generic(Thread& thread, u64 address, u32 size, Access kind, u32 site) {
  const Grid& grid = thread.block->grid;
  if (address >> kWindowShift == kSharedWindow >> kWindowShift)
    return ptx_access_shared(thread, address - kSharedWindow, size, kind, site);
  if (address >> kWindowShift == kLocalWindow >> kWindowShift) {
    if (kind == Access::kAtomic)
      thread.block->fail(thread, Fault::kInvalidAddressSpace, "atomic in local memory", site);
    return ptx_access_local(thread, address - kLocalWindow, size, kind, site);
  }
  if (address - u64(grid.launch.parameters) < grid.launch.parameter_bytes)
    return ptx_access_param(thread, address, size, kind, site);
  if (grid.counters && ptx_is_constant(address)) return ptx_access_const(thread, address, size, kind, site);
  return ptx_access_global(thread, address, size, kind, site);
}

// What lies beyond `source_size` is filled with zeros, and not read.
EXPORT void ptx_copy_async(Thread& thread, u64 target, u64 source, u32 size, u32 source_size, u32 site) {
  char data[16] = {};
  if (size > sizeof data || source_size > size)
    thread.block->fail(thread, Fault::kIllegalInstruction, format("cp.async of %u bytes into %u", source_size, size),
                       site);
  if (source_size) {
    const bool is_in_bounds = thread.block->grid.arena.holds(source, source_size);
    if (!is_in_bounds || source % size) reject(thread, Space::kGlobal, source, size, Access::kLoad, site, is_in_bounds);
    void* pointer = reinterpret_cast<void*>(source);
    std::memcpy(data, observe(thread, Space::kGlobal, source, source_size, Access::kLoad, site, pointer), source_size);
  }
  std::memcpy(ptx_access_shared(thread, target, size, Access::kStore, site), data, size);
}

EXPORT void ptx_copy_bulk(Thread& thread, u64 target, u64 source, u32 size, u32 is_to_global, u32 site) {
  constexpr u32 kPiece = 16;
  if (size % kPiece) thread.block->fail(thread, Fault::kMisaligned, format("bulk copy of %u bytes", size), site);
  const auto read = is_to_global ? ptx_access_shared : ptx_access_global;
  const auto write = is_to_global ? ptx_access_global : ptx_access_shared;
  for (u32 done = 0; done < size; done += kPiece) {
    const void* piece = read(thread, source + done, kPiece, Access::kLoad, site);
    std::memcpy(write(thread, target + done, kPiece, Access::kStore, site), piece, kPiece);
  }
}

// Opens a frame of local memory, and returns the top of the caller's.
EXPORT u64 ptx_enter(Thread& thread, u32 size, u32 alignment) {
  const Grid& grid = thread.block->grid;
  if (grid.observer) grid.observer->step(thread, 0);
  const u32 caller_top = thread.local_top;
  const u64 top = u64{(caller_top + alignment - 1) & -alignment} + size;
  if (top > Fiber::kLocalBytes || thread.fiber->is_nearly_full()) {
    grid.report(format("stack overflow in kernel %s, %u calls deep", grid.kernel_name().c_str(), thread.call_depth));
    thread.block->abandon(thread, Fault::kIllegalAddress);
  }
  std::memset(thread.fiber->local + caller_top, grid.poison, top - caller_top);
  thread.local_top = top;
  ++thread.call_depth;
  return caller_top;
}

EXPORT void ptx_leave(Thread& thread, u64 caller_top) {
  thread.local_top = caller_top;
  --thread.call_depth;
}

EXPORT void ptx_copy_to_local(Thread& thread, u64 address, const void* source, u32 size) {
  std::memcpy(thread.fiber->local + address, source, size);
}

}  // namespace emulator

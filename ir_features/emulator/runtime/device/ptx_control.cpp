// Barriers, time, and the ways in which a thread ends.
#include "block.h"

namespace emulator {
namespace {

// Time passes only when a kernel looks at it or sleeps, so runs repeat exactly.
constexpr u64 kTicksPerReading = 100;
u64 device_ticks = 0;

}  // namespace

EXPORT u32 ptx_barrier(Thread& thread, u32 number, u32 threads, u32 vote, u32 is_aligned, u32 waits, u32 site) {
  return thread.block->barrier(thread, number, threads, vote, is_aligned, waits, site);
}

EXPORT void ptx_loop(Thread& thread, u32 site) {
  if (Observer* observer = thread.block->grid.observer) observer->step(thread, site);
  if (thread.block->grid.order == Order::kLockstep) thread.block->converge(thread, site);
}

EXPORT u64 ptx_clock(Thread& thread) {
  thread.block->grid.idle_waits = 0;  // a wait that looks at the clock may time out
  return device_ticks += kTicksPerReading;
}

EXPORT void ptx_sleep(Thread& thread, u32 nanoseconds, u32 site) {
  device_ticks += nanoseconds;
  thread.block->spin(thread, site);
}

EXPORT void ptx_exit(Thread& thread) { thread.block->exit(thread); }

EXPORT void ptx_trap(Thread& thread, u32 site) { thread.block->fail(thread, Fault::kTrap, "trap", site); }

EXPORT void ptx_invalid_call(Thread& thread, u64 address, u32 site) {
  thread.block->fail(thread, Fault::kInvalidPc,
                     format("call of %#lx, which is no device function of that type", address), site);
}

EXPORT void ptx_unsupported(Thread& thread, u32 site) {
  const Grid& grid = thread.block->grid;
  thread.block->halt(thread, Fault::kUnsupported,
                     format("unsupported PTX instruction %s\n  in kernel %s", grid.launch.site_text(site),
                            grid.kernel_name().c_str()));
}

}  // namespace emulator

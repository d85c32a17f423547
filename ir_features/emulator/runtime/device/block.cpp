// Scheduling: a warp runs until none of its lanes can, and a lane until it has to wait. Threads that never wait run
// one after another on one fiber.
#include "block.h"

#include <cstring>
#include <utility>

namespace emulator {
namespace {

constexpr u32 kSpinPassesPerRun = 8;
Context host_context;
Thread* starting_thread;

}  // namespace

Block::Block(Grid& grid)
    : grid(grid),
      registers(grid.registers),
      threads_(grid.launch.threads_per_block()),
      warps_((threads_.size() + kWarpSize - 1) / kWarpSize),
      shared_bytes_(grid.launch.shared_end),
      reversed_(grid.order == Order::kReverse) {
  shared = shared_bytes_.data();
  const u32* size = grid.launch.block;
  for (u32 index = 0; index < threads_.size(); ++index) {
    Thread& thread = threads_[index];
    const u32 row = index / size[0];
    static_cast<ThreadRegisters&>(thread) = {
        {index % size[0], row % size[1], row / size[1]}, index % kWarpSize, index / kWarpSize, 1, 0, 0, &registers};
    thread.unset_word = grid.poison ^ Grid::kPoison;
    thread.block = this;
    thread.warp = &warps_[thread.warpid];
    thread.warp->lanes = &thread - thread.laneid;
  }
}

Block::~Block() {
  for (Thread& thread : threads_)
    if (thread.fiber) thread.fiber->release();
}

void Block::start(u64 new_index) {
  index = new_index;
  loaded.clear();
  if (grid.observer) grid.observer->start(*this);
  if (grid.tracer)
    for (Thread& thread : threads_) thread.recent_blocks.fill(kNoBlock);
  const u32* size = grid.launch.grid;
  registers.ctaid[0] = index % size[0];
  registers.ctaid[1] = index / size[0] % size[1];
  registers.ctaid[2] = index / size[0] / size[1];
  registers.smid = index % registers.nsmid;
  std::memset(shared + grid.launch.shared_begin, grid.poison, grid.launch.shared_end - grid.launch.shared_begin);
  std::memset(barriers_, 0, sizeof barriers_);
  for (Warp& warp : warps_) warp.live = warp.ready = ~0u;
  if (const u32 partial = threads_.size() % kWarpSize) warps_.back().live = warps_.back().ready = (1u << partial) - 1;
  live_warps_ = u32((u64{1} << warps_.size()) - 1);
  position_ = 0;
}

bool Block::run() {
  spin_passes_ = 0;
  if (Thread* first = next()) switch_to(host_context, first);
  return !live_warps_;
}

void Block::fiber_body() {
  Thread* thread = starting_thread;
  Block& block = *thread->block;
  Fiber* const fiber = thread->fiber;
  const Launch& launch = block.grid.launch;
  do {
    thread->fiber = fiber;
    launch.code.entry(thread, launch.parameters);
    block.retire(*thread);
    thread = block.next();
  } while (thread && !thread->fiber);
  fiber->release();
  block.switch_to(fiber->context, thread);
}

void Block::switch_to(Context& from, Thread* target) {
  if (target && !target->fiber) {
    target->fiber = Fiber::acquire(fiber_body);
    starting_thread = target;
  }
  switch_context(from, target ? target->fiber->context : host_context);
}

void Block::suspend(Thread& thread) {
  Thread* const target = next();
  if (target != &thread) switch_to(thread.fiber->context, target);
}

Thread* Block::next() {
  do {
    for (; position_ < warps_.size(); ++position_) {
      Warp& warp = warps_[reversed_ ? warps_.size() - 1 - position_ : position_];
      if (!warp.ready && warp.converging) release_converged(warp);
      if (warp.ready) {
        const u32 lane = reversed_ ? 31 - __builtin_clz(warp.ready) : __builtin_ctz(warp.ready);
        warp.ready ^= 1u << lane;
        return warp.lanes + lane;
      }
    }
  } while (begin_next_pass());
  return nullptr;
}

// No thread can run, so spinning ones get another turn. After a few, other blocks do.
bool Block::begin_next_pass() {
  position_ = 0;
  if (!live_warps_) return false;
  u32 woken = 0;
  for (Warp& warp : warps_) woken |= warp.ready = std::exchange(warp.spinning, 0);
  if (!woken) report_deadlock();
  return woken && ++spin_passes_ < kSpinPassesPerRun;
}

void Block::retire(Thread& thread) {
  Warp& warp = *thread.warp;
  thread.fiber = nullptr;
  thread.call_depth = thread.local_top = thread.counted_epoch = 0;
  thread.load_epoch = 1;
  thread.steps = 0;
  thread.watch = {};
  grid.idle_waits = 0;
  warp.live ^= thread.bit();
  // Those that waited for this thread no longer do.
  for_each_bit(warp.syncing, [&](u32 lane) {
    if (warp.syncing >> lane & 1) try_warp_operation(warp.lanes[lane]);
  });
  if (warp.at_barrier) try_warp_at_barrier(warp);
  if (warp.live) return;
  live_warps_ ^= 1u << thread.warpid;
  close_accesses(warp);
  for (u32 number = 0; number < kBarriers; ++number)
    if (barriers_[number].arrived_warps) try_barrier(number);
}

// At a barrier or at the warp's end, no lane can join one of its earlier accesses any more.
void Block::close_accesses(Warp& warp) {
  if (grid.tracer) grid.tracer->coalescing.settle(warp.requests);
  warp.accesses.clear();
  warp.banks.clear();
  warp.outcomes.clear();
}

void Block::exit(Thread& thread) {
  Fiber* const fiber = thread.fiber;
  retire(thread);
  Thread* const target = next();
  if (target && !target->fiber) {
    // Taken before the release, which would hand out the stack that this runs on.
    target->fiber = Fiber::acquire(fiber_body);
    starting_thread = target;
  }
  fiber->release();
  switch_to(fiber->context, target);
  __builtin_unreachable();
}

void Block::abandon(Thread& thread, Fault fault) {
  grid.fault = fault;
  switch_to(thread.fiber->context, nullptr);
  __builtin_unreachable();
}

void Block::fail(Thread& thread, Fault fault, const std::string& what, u32 site) {
  grid.report(what + "\n  " + describe(thread, site));
  abandon(thread, fault);
}

void Block::halt(Thread& thread, Fault fault, const std::string& message) {
  if (!grid.observer) stop(message);
  grid.report(message);
  abandon(thread, fault);
}

std::string Block::describe(const Thread& thread, u32 site) const {
  const u32 *t = thread.tid, *b = registers.ctaid;
  return format("in kernel %s, block (%u,%u,%u), thread (%u,%u,%u), at %s", grid.kernel_name().c_str(), b[0], b[1],
                b[2], t[0], t[1], t[2], grid.launch.site_text(site));
}

void Block::report_deadlock() const {
  std::string message = "deadlock: no thread can go on";
  std::vector<bool> listed;
  for (const Thread& thread : threads_) {
    if (!thread.fiber) continue;
    if (listed.size() <= thread.site) listed.resize(thread.site + 1);
    if (!listed[thread.site]) message += "\n  waiting " + describe(thread, thread.site);
    listed[thread.site] = true;
  }
  if (!grid.observer) stop(message);
  grid.report(message);
  grid.fault = Fault::kDeadlock;
}

}  // namespace emulator

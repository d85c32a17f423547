// The ways in which a thread waits: for its warp to converge, for a warp operation, at a barrier, and by spinning.
#include <cstring>
#include <utility>

#include "block.h"

namespace emulator {
namespace {

constexpr u32 kRepeatsOfSpin = 32;
constexpr u32 kPollsPerWatch = 61;
constexpr u32 kPollsPerTurn = 1 << 14;

}  // namespace

u32 Block::converge(Thread& thread, u32 site) {
  thread.site = site;
  thread.warp->converging |= thread.bit();
  suspend(thread);
  return u32(thread.result);
}

// The lanes that are furthest behind go first, so that a diverged warp joins up again.
void Block::release_converged(Warp& warp) {
  u64 earliest = ~u64{0};
  u32 group = 0;
  for_each_bit(warp.converging, [&](u32 lane) {
    const u64 place = u64{~warp.lanes[lane].call_depth} << 32 | warp.lanes[lane].site;
    if (place < earliest) earliest = place, group = 0;
    if (place == earliest) group |= 1u << lane;
  });
  for_each_bit(group, [&](u32 lane) { warp.lanes[lane].result = group; });
  warp.converging ^= group;
  warp.ready = group;
}

u64 Block::warp_operation(Thread& thread, WarpOperation operation, u32 mask, u32 site) {
  if (!(mask & thread.bit()))
    fail(thread, Fault::kIllegalInstruction, format("lane %u is not in its own member mask %#x", thread.laneid, mask),
         site);
  thread.site = site;
  thread.operation = operation;
  thread.member_mask = mask;
  thread.warp->syncing |= thread.bit();
  try_warp_operation(thread);
  suspend(thread);
  return thread.result;
}

void Block::try_warp_operation(Thread& thread) {
  Warp& warp = *thread.warp;
  const u32 members = thread.member_mask & warp.live;
  if (members & ~warp.syncing) return;
  bool all_agree = true;
  for_each_bit(members, [&](u32 lane) {
    all_agree &=
        warp.lanes[lane].operation == thread.operation && (warp.lanes[lane].member_mask & warp.live) == members;
  });
  if (!all_agree) return;
  thread.operation(warp.lanes, members);
  if (grid.observer) grid.observer->synchronised(warp);
  warp.syncing ^= members;
  warp.ready |= members;
}

u32 Block::barrier(Thread& thread, u32 number, u32 threads, u32 vote, bool is_aligned, bool waits, u32 site) {
  if (number >= kBarriers || threads % kWarpSize)
    fail(thread, Fault::kIllegalInstruction, format("there is no barrier %u of %u threads", number, threads), site);
  Warp& warp = *thread.warp;
  if (warp.at_barrier && (number != warp.barrier_number || (is_aligned && site != warp.barrier_site)))
    halt(thread, Fault::kDeadlock,
         "divergent barrier: lanes of one warp wait at different barriers\n  " + describe(thread, site) + "\n  " +
             describe(warp.lanes[__builtin_ctz(warp.at_barrier)], warp.barrier_site));
  if (grid.counters) ++grid.counters->barriers;
  thread.site = warp.barrier_site = site;
  warp.barrier_number = number;
  warp.barrier_threads = threads;
  warp.barrier_waits = waits;
  warp.at_barrier |= thread.bit();
  thread.value = vote;
  try_warp_at_barrier(warp);
  suspend(thread);
  return u32(thread.result);
}

// Barriers count whole warps.
void Block::try_warp_at_barrier(Warp& warp) {
  if (warp.at_barrier != warp.live) return;
  const u32 bit = 1u << warp.lanes->warpid;
  Barrier& barrier = barriers_[warp.barrier_number];
  barrier.threads = warp.barrier_threads;
  barrier.arrived_warps |= bit;
  for_each_bit(warp.live, [&](u32 lane) { barrier.votes += warp.lanes[lane].value; });
  if (warp.barrier_waits)
    barrier.waiting_warps |= bit;
  else
    warp.ready = std::exchange(warp.at_barrier, 0);
  close_accesses(warp);
  try_barrier(warp.barrier_number);
}

void Block::try_barrier(u32 number) {
  Barrier& barrier = barriers_[number];
  const bool is_complete = barrier.threads ? __builtin_popcount(barrier.arrived_warps) * kWarpSize >= barrier.threads
                                           : !(live_warps_ & ~barrier.arrived_warps);
  if (!is_complete) return;
  for_each_bit(barrier.waiting_warps, [&](u32 index) {
    Warp& warp = warps_[index];
    warp.ready = std::exchange(warp.at_barrier, 0);
    for_each_bit(warp.ready, [&](u32 lane) { warp.lanes[lane].result = barrier.votes; });
  });
  if (grid.observer) grid.observer->synchronised(*this);
  barrier = {};
  position_ = 0;
}

void Block::poll(Thread& thread, const void* pointer, u32 size, u32 site) {
  Watch& watch = thread.watch;
  u64 value = 0;
  std::memcpy(&value, pointer, size < sizeof value ? size : sizeof value);
  ++watch.polls;
  if (pointer == watch.pointer && value != watch.value) {
    // If this loop waits at all, it is for another address.
    watch.pointer = nullptr;
    watch.repeats = 0;
    grid.idle_waits = 0;
  } else if (pointer == watch.pointer) {
    if (++watch.repeats % kRepeatsOfSpin == 0) {
      ++grid.idle_waits;
      spin(thread, site);
    }
    watch.polls = 0;
  } else if (!watch.pointer || watch.polls % kPollsPerWatch == 0) {
    watch.pointer = pointer;
    watch.value = value;
    watch.repeats = 0;
  }
  // Some waits fit no pattern, such as one that keeps changing the word that it waits on.
  if (watch.polls >= kPollsPerTurn) {
    watch.polls = 0;
    spin(thread, site);
  }
}

void Block::spin(Thread& thread, u32 site) {
  if (grid.observer) grid.observer->step(thread, site);
  thread.site = site;
  thread.warp->spinning |= thread.bit();
  suspend(thread);
}

}  // namespace emulator

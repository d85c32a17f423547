// A block's threads, and the scheduler that runs one of them at a time.
#pragma once
#include <string>
#include <vector>

#include "fiber.h"
#include "grid.h"

namespace emulator {

class Block;
struct Thread;

// Computes every member's result once all have arrived. `lanes` is the warp's first thread.
using WarpOperation = void (*)(Thread* lanes, u32 members);

// Each mask has a bit per lane. A live lane is running, or is in exactly one of the other masks.
struct Warp {
  Thread* lanes;
  u32 live, ready, converging, syncing, at_barrier, spinning;
  u32 barrier_number, barrier_site, barrier_threads;
  bool barrier_waits;
  u32 synchronised_at;  // by the observer's clock
  WarpAccesses accesses, outcomes;  // the latter of branches, in a trace
  Requests requests;  // in a trace
  BankPasses banks;
};

// Tells a spin-wait from other atomic and volatile reads: it sees one value at one address again and again.
struct Watch {
  const void* pointer;
  u64 value;
  u32 repeats, polls;
};

struct Thread : ThreadRegisters {
  u32 bit() const { return 1u << laneid; }

  Block* block;
  Warp* warp;
  Fiber* fiber;
  u32 site, call_depth, local_top, counted_epoch;
  u64 steps;  // in a sample
  Watch watch;
  Window recent_blocks;
  WarpOperation operation;
  u32 member_mask, operands[2];
  u64 value, result;
};

template <class Visit>
void for_each_bit(u32 mask, Visit visit) {
  for (; mask; mask &= mask - 1) visit(u32(__builtin_ctz(mask)));
}

class Block {
 public:
  explicit Block(Grid& grid);
  ~Block();
  void start(u64 index);
  // Runs until all threads have finished (true), one faults, or the rest keep spinning.
  bool run();
  void report_deadlock() const;

  // These are called by the running thread, and return when it may go on.
  u32 converge(Thread& thread, u32 site);
  u64 warp_operation(Thread& thread, WarpOperation operation, u32 mask, u32 site);
  u32 barrier(Thread& thread, u32 number, u32 threads, u32 vote, bool is_aligned, bool waits, u32 site);
  void poll(Thread& thread, const void* pointer, u32 size, u32 site);
  void spin(Thread& thread, u32 site);
  [[noreturn]] void exit(Thread& thread);
  [[noreturn]] void fail(Thread& thread, Fault fault, const std::string& what, u32 site);
  // For what a GPU has no error code for.
  [[noreturn]] void halt(Thread& thread, Fault fault, const std::string& message);
  [[noreturn]] void abandon(Thread& thread, Fault fault);
  std::string describe(const Thread& thread, u32 site) const;

  Grid& grid;
  u64 index;
  BlockRegisters registers;
  char* shared;  // indexed by shared address
  SectorSet loaded;  // while counting

 private:
  static constexpr u32 kBarriers = 16;
  struct Barrier {
    u32 arrived_warps, waiting_warps, threads, votes;
  };

  static void fiber_body();
  Thread* next();
  bool begin_next_pass();
  void suspend(Thread& thread);
  void switch_to(Context& from, Thread* target);
  void retire(Thread& thread);
  void close_accesses(Warp& warp);
  void release_converged(Warp& warp);
  void try_warp_operation(Thread& thread);
  void try_warp_at_barrier(Warp& warp);
  void try_barrier(u32 number);

  std::vector<Thread> threads_;
  std::vector<Warp> warps_;
  std::vector<char> shared_bytes_;
  Barrier barriers_[kBarriers];
  u32 live_warps_, position_, spin_passes_;
  const bool reversed_;
};

}  // namespace emulator

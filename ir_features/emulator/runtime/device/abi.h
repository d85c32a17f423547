// What lifted code and this runtime agree on. lift/abi.py is the other half.
#pragma once
#include <cstdint>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace emulator {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

struct BlockRegisters {
  u32 ctaid[3], ntid[3], nctaid[3];
  u32 smid, nsmid, dynamic_smem_size, total_smem_size, envreg1, envreg2, gridid;
  const u64* variables;
};

struct ThreadRegisters {
  u32 tid[3], laneid, warpid;
  u32 load_epoch, last_load_epoch;
  u32 unset_word;  // in trials, what a register holds before its first write
  const BlockRegisters* block_registers;
};

constexpr int kWindowShift = 56;
constexpr u64 kSharedWindow = u64{0x71} << kWindowShift;
constexpr u64 kLocalWindow = u64{0x72} << kWindowShift;
constexpr u32 kReservedSharedBytes = 1024;
constexpr u32 kInstructionClasses = 16;
constexpr u32 kWarpSize = 32;

enum class Access : u32 { kLoad, kStore, kAtomic, kPoll };
enum class Rounding : u32 { kNearest, kZero, kDown, kUp };

// The symbols of one compiled kernel. Those of blocks exist only when it was compiled for counting.
struct KernelCode {
  void (*entry)(ThreadRegisters*, const char* parameters);
  const char* sites;  // one string after another
  u32 block_count;
  u64* block_runs;
  const u32* block_classes;
  const char* block_forks;  // for each, whether it ends in a conditional branch
  const char *block_table, *origin_table;  // JSON, for traces
  const u32* shared_gaps;  // for trials: pairs of a begin and an end, closed by zeros
};

}  // namespace emulator

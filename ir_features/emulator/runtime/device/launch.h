// One kernel launch: all that the host side hands to the device side.
#pragma once
#include <vector>

#include "abi.h"

namespace emulator {

// The values are those of cudaError_t. The negative ones end trials only: outside one, they stop the program.
enum class Fault {
  kUnsupported = -3,
  kOverBudget = -2,
  kDeadlock = -1,
  kNone = 0,
  kIllegalAddress = 700,
  kAssert = 710,
  kIllegalInstruction = 715,
  kMisaligned = 716,
  kInvalidAddressSpace = 717,
  kInvalidPc = 718,
  kTrap = 719
};

struct Launch {
  const char* name;
  KernelCode code;
  u32 grid[3], block[3];
  const char* parameters;
  u32 parameter_bytes;
  const u64* variables;
  u32 static_shared_bytes, dynamic_shared_bytes;
  u32 shared_begin, shared_end;  // the offsets that the kernel may touch
  u32 registers, local_bytes;
  u32 resident_blocks;  // how many the emulated GPU holds at once
  bool is_cooperative;
  std::vector<u64> chosen_blocks;  // if there are any, the others do not run

  u32 threads_per_block() const { return block[0] * block[1] * block[2]; }
  const char* site_text(u32 site) const;
  u64 blocks() const { return u64{grid[0]} * grid[1] * grid[2]; }
  std::vector<u64> block_runs() const { return {code.block_runs, code.block_runs + code.block_count}; }
};

Fault run_launch(const Launch& launch);

}  // namespace emulator

// Counts a launch of any size from a few of its blocks, in bounded time and memory.
#pragma once
#include <string>

#include "../device/json.h"
#include "../device/launch.h"

namespace emulator {

struct Sample {
  std::string counts;  // a record of docs/reference/emulator.md
  u64 blocks;          // how many ran
};

// With no `blocks`, light kernels get more than heavy ones. What a sample stores is undone, unless it `takes_effect`.
Sample take_sample(Launch launch, u64 blocks, bool takes_effect);

}  // namespace emulator

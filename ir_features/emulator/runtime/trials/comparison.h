// The two questions that `clangpass verify` asks of the emulator. Both leave memory as it was.
#pragma once
#include "trial.h"

namespace emulator {

// What one launch touches and does, and whether its result is defined.
Json survey(const Launch& launch, u64 budget);
// Its two halves, for a trial in the forward order. The second returns whether every order of threads is a valid one.
Json describe(const Launch& launch, const Trial& trial);
bool add_hazards(const Launch& launch, const Trial& trial, u64 budget, Json& record);

// Adds a verdict and its evidence to `record`. Returns the original's trial in lockstep, which is most like a GPU's.
Trial compare(const Launch& original, const Launch& twin, u64 budget, Json& record);

// Searches a launch that ended in both directions, since which thread comes first can hide a race.
Races find_races(const Launch& launch, const Pages& stored, u64 budget);

// Bytes for unset memory: zero, and two that make small and large positive floats.
constexpr int kOtherPoisons[] = {0x00, 0x3C, 0x7E};

}  // namespace emulator

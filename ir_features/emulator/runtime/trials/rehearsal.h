// What a harness at timing sizes asks of the emulator. It leaves memory as it was.
#pragma once
#include "trial.h"

namespace emulator {

// Each does all that the one before does.
enum class Depth : int { kCount, kRepeat, kRaces };

Json rehearse(const Launch& launch, u64 budget, u64 thread_budget, Depth depth);

}  // namespace emulator

// The controls of a CUDA runtime that runs nothing. MOCK_DEVICES lists its devices' SM counts, as in "132,132".
// MOCK_DRIVER is its driver's version, as in 12040, and CUDA_MODULE_LOADING can be EAGER.
#pragma once
#include <vector_types.h>

#include <functional>
#include <string>

namespace mock {

// What was called since this was last asked, by name. A launch is "original" or "twin", a call that loads
// a twin is "load", and a launch that has to load its twin is "load twin". Loading any kernel while
// another waits adds "deadlock".
std::string take_calls();

// Calls cudaFuncGetAttributes from a file that has no hook.
void preload(const void* kernel);

extern bool records;
extern bool has_waiting_kernel, has_context;
extern int twin_error;            // what a twin's launch fails with
extern std::string failing_call;  // its name as in take_calls
extern size_t twin_local_bytes;
extern int launched_carveout, launched_cache_config;
extern std::string launched_attributes;  // as in "8=-1 14=50 "

// The clock that events read moves on by this at each launch.
extern std::function<double(dim3 grid, dim3 block)> microseconds_of;
extern bool is_stuck;
extern int live_events;

}  // namespace mock

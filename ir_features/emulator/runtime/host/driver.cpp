// The one thing that the launch hook asks of the driver here: loading is eager.
#include <cstring>

#include "api.h"

namespace emulator {
namespace {

int get_loading_mode(int* mode) { return *mode = 1, 0; }  // CU_MODULE_EAGER_LOADING

int get_driver_function(const char* name, void** function, int, unsigned long long, void*) {
  if (!std::strcmp(name, "cuGetProcAddress")) return *function = reinterpret_cast<void*>(get_driver_function), 0;
  if (!std::strcmp(name, "cuModuleGetLoadingMode")) return *function = reinterpret_cast<void*>(get_loading_mode), 0;
  stop(format("the program asked for the driver's %s, which the emulator does not implement", name));
}

}  // namespace

EXPORT cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, unsigned long long,
                                                    cudaDriverEntryPointQueryResult* result) {
  get_driver_function(name, function, 0, 0, nullptr);
  answer(result, cudaDriverEntryPointSuccess);
  return cudaSuccess;
}

}  // namespace emulator

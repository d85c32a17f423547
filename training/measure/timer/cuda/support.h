// Errors.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

using Error = std::runtime_error;
using Word = unsigned long long;

// From a hardware stack error to a launch failure, the codes are those of illegal instructions and addresses.
inline bool is_fault(cudaError_t status) {
  return status == cudaErrorIllegalAddress || status == cudaErrorLaunchTimeout || status == cudaErrorAssert ||
         (status >= cudaErrorHardwareStackError && status <= cudaErrorLaunchFailure);
}

// A kernel's fault comes up in whichever call follows it.
inline void require(cudaError_t status, const std::string& action) {
  if (status == cudaSuccess) return;
  throw Error((is_fault(status) ? "a kernel faulted" : "cannot " + action) + ": " + cudaGetErrorString(status));
}

inline void finish(const std::string& action) {
  require(cudaDeviceSynchronize(), action);
  require(cudaGetLastError(), action);
}

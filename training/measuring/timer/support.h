// Errors.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

using Error = std::runtime_error;
using Word = unsigned long long;

inline void require(cudaError_t status, const std::string& action) {
  if (status != cudaSuccess) throw Error("cannot " + action + ": " + cudaGetErrorString(status));
}

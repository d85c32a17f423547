// Memory on the GPU.
#pragma once

#include <memory>

#include "support.h"

struct DeviceFree {
  void operator()(char* memory) const { cudaFree(memory); }
};

using DeviceMemory = std::unique_ptr<char, DeviceFree>;

inline DeviceMemory allocate(size_t bytes) {
  void* memory = nullptr;
  require(cudaMalloc(&memory, bytes), format("allocate %zu MiB on the GPU", bytes >> 20));
  return DeviceMemory(static_cast<char*>(memory));
}

inline void copy_on_device(char* to, const char* from, size_t bytes) {
  require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice), "copy on the GPU");
}

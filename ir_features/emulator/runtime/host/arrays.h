// CUDA arrays. Here they are pitched memory.
#pragma once
#include "api.h"

struct cudaArray {
  size_t texel_bytes() const { return (format.x + format.y + format.z + format.w) / 8; }

  cudaChannelFormatDesc format;
  cudaExtent extent;  // as given: 0 for an axis that it lacks
  unsigned flags;
  cudaPitchedPtr memory;  // its xsize is in bytes
};

namespace emulator {

bool is_supported(const cudaChannelFormatDesc& format);

}  // namespace emulator

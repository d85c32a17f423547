// Four adjacent bytes move in one 4-byte access, so a warp fills 128 bytes per load instead of 32.
#include <cstdint>

#include "benchmark.h"

__device__ __forceinline__ unsigned char brighter(unsigned char pixel, int amount) {
  int v = pixel + amount;
  return v > 255 ? 255 : v;
}

// Launched with a quarter of the blocks. Thread t stands for logical threads 4t to 4t + 3.
__global__ void brighten_vector4(const unsigned char* in, unsigned char* out, int amount, int n) {
  int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  bool aligned = (uintptr_t(in) | uintptr_t(out)) % sizeof(uchar4) == 0;
  if (aligned && i + 3 < n) {
    // in and out may overlap: each load moves only above the stores of other logical threads.
    uchar4 p = *reinterpret_cast<const uchar4*>(in + i);
    *reinterpret_cast<uchar4*>(out + i) =
        make_uchar4(brighter(p.x, amount), brighter(p.y, amount), brighter(p.z, amount), brighter(p.w, amount));
  } else {
    for (int k = 0; k < 4; ++k)
      if (i + k < n) out[i + k] = brighter(in[i + k], amount);
  }
}

void describe(Problem& problem) {
  const auto in = problem.next<unsigned char>();
  const auto out = problem.next<unsigned char>();
  problem.launch([=] { brighten_vector4<<<blocks_for(in.count, 4 * 256), 256>>>(in.data, out.data, 60, in.count); });
}

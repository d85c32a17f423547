// Four adjacent floats move in one 16-byte access, so a quarter of the loads and stores do the same work.
#include <cstdint>

#include "benchmark.h"

// Launched with a quarter of the blocks. Thread t stands for logical threads 4t to 4t + 3.
__global__ void saxpy_vector4(int n, float a, const float* x, float* y) {
  int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  bool aligned = (uintptr_t(x) | uintptr_t(y)) % sizeof(float4) == 0;
  if (aligned && i + 3 < n) {
    // x and y may overlap: each load moves only above the stores of other logical threads.
    float4 xs = *reinterpret_cast<const float4*>(x + i);
    float4 ys = *reinterpret_cast<const float4*>(y + i);
    *reinterpret_cast<float4*>(y + i) =
        make_float4(a * xs.x + ys.x, a * xs.y + ys.y, a * xs.z + ys.z, a * xs.w + ys.w);
  } else {
    for (int k = 0; k < 4; ++k)
      if (i + k < n) y[i + k] = a * x[i + k] + y[i + k];
  }
}

void describe(Problem& problem) {
  const auto x = problem.next<float>();
  const auto y = problem.next<float>();
  problem.launch([=] { saxpy_vector4<<<blocks_for(y.count, 4 * 256), 256>>>(y.count, 2.5f, x.data, y.data); });
}

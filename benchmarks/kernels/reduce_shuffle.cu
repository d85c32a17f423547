// A sum for each warp, by shuffles.
#include "benchmark.h"

__global__ void warp_sums(const float* in, float* sums) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = in[i];
  for (int offset = 16; offset > 0; offset /= 2) v += __shfl_down_sync(0xffffffffu, v, offset);
  if (threadIdx.x % 32 == 0) sums[i / 32] = v;
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 26, 1 << 13);
  const float* in = problem.floats(n);
  float* sums = problem.floats(n / 32);
  problem.launch([=] { warp_sums<<<n / 256, 256>>>(in, sums); });
}

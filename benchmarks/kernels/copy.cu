// Copies floats, with 64-bit indices and an early return.
#include "benchmark.h"

__global__ void copy(float* __restrict__ to, const float* __restrict__ from, size_t count) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count) return;
  to[i] = from[i];
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 26, 1 << 13);
  const float* from = problem.floats(n);
  float* to = problem.floats(n);
  problem.streams(2 * sizeof(float) * n);
  problem.launch([=] { copy<<<blocks_for(n, 256), 256>>>(to, from, n); });
}

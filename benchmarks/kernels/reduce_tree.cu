// A sum for each block, by a tree in shared memory.
#include "benchmark.h"

__global__ void block_sums(const float* in, float* sums, int n) {
  extern __shared__ float partial[];
  unsigned t = threadIdx.x;
  int i = blockIdx.x * blockDim.x + t;
  partial[t] = i < n ? in[i] : 0.0f;
  __syncthreads();
  for (unsigned s = blockDim.x / 2; s > 0; s >>= 1) {
    if (t < s) partial[t] += partial[t + s];
    __syncthreads();
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 26, 1 << 13), blocks = blocks_for(n, 256);
  const float* in = problem.floats(n);
  float* sums = problem.floats(blocks);
  problem.launch([=] { block_sums<<<blocks, 256, 256 * sizeof(float)>>>(in, sums, n); });
}

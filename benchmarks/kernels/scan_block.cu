// Prefix sums within each block, with two barriers a step.
#include "benchmark.h"

#define BLOCK 256

__global__ void scan(const int* in, int* out, int n) {
  __shared__ int sums[BLOCK];
  int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
  sums[t] = i < n ? in[i] : 0;
  __syncthreads();
  for (int offset = 1; offset < BLOCK; offset *= 2) {
    int left = t >= offset ? sums[t - offset] : 0;
    __syncthreads();
    sums[t] += left;
    __syncthreads();
  }
  if (i < n) out[i] = sums[t];
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 26, 1 << 13);
  const auto small = [](Random& random) { return random.below(100); };
  const int* in = problem.array<int>(n, small);
  int* out = problem.array<int>(n, small);
  problem.launch([=] { scan<<<blocks_for(n, BLOCK), BLOCK>>>(in, out, n); });
}

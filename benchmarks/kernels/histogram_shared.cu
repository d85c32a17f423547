// Counts into bins in shared memory, which each block then adds to the total.
#include "benchmark.h"

#define BINS 16

__global__ void histogram(const unsigned* in, unsigned* totals, int n) {
  __shared__ unsigned bins[BINS];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x < BINS) bins[threadIdx.x] = 0;
  __syncthreads();
  if (i < n) atomicAdd(&bins[in[i] % BINS], 1);
  __syncthreads();
  if (threadIdx.x < BINS) atomicAdd(&totals[threadIdx.x], bins[threadIdx.x]);
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 26, 1 << 13);
  const auto any = [](Random& random) { return random.below(1 << 20); };
  const unsigned* in = problem.array<unsigned>(n, any);
  unsigned* totals = problem.array<unsigned>(BINS, any);
  problem.launch([=] { histogram<<<blocks_for(n, 512), 512>>>(in, totals, n); });
}

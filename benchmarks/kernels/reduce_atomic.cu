// The sum of a whole array: shuffles in each warp, then one atomic addition for each block.
#include "benchmark.h"

__inline__ __device__ unsigned warp_sum(unsigned value) {
  for (int delta = warpSize / 2; delta > 0; delta >>= 1) value += __shfl_down_sync(0xffffffff, value, delta);
  return value;
}

__global__ void sum(const unsigned* in, unsigned* total, size_t n) {
  __shared__ unsigned warp_totals[32];
  const size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  const int lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
  unsigned value = warp_sum(i < n ? in[i] : 0);
  if (lane == 0) warp_totals[warp] = value;
  __syncthreads();
  if (warp == 0) {
    value = warp_sum(lane < blockDim.x / 32 ? warp_totals[lane] : 0);
    if (lane == 0) atomicAdd(total, value);
  }
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 26, 1 << 13);
  const unsigned* in = problem.array<unsigned>(n, [](Random& random) { return random.below(50); });
  unsigned* total = problem.array<unsigned>(1, [](Random&) { return 0; });
  problem.launch([=] { sum<<<blocks_for(n, 256), 256>>>(in, total, n); });
}

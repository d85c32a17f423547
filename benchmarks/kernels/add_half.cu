// Streams two-byte elements.
#include <cuda_fp16.h>

#include "benchmark.h"

__global__ void add(const __half* a, const __half* b, __half* c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    c[i] = __hadd(a[i], b[i]);
  }
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 26, 1 << 13);
  const auto element = [](Random& random) { return __float2half(random.positive()); };
  const __half* a = problem.array<__half>(n, element);
  const __half* b = problem.array<__half>(n, element);
  __half* c = problem.array<__half>(n, element);
  problem.streams(3 * sizeof(__half) * n);
  problem.launch([=] { add<<<blocks_for(n, 256), 256>>>(a, b, c, n); });
}

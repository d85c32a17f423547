// A matrix product that adds into its result at every turn, since that might overlap the factors.
#include "benchmark.h"

__global__ void matmul(float* a, float* b, float* c, int n) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < n && col < n) {
    c[row * n + col] = 0;
    for (int k = 0; k < n; ++k) c[row * n + col] += a[row * n + k] * b[k * n + col];
  }
}

void describe(Problem& problem) {
  const int n = problem.size(3584, 128);
  float* a = problem.floats(n * n);
  float* b = problem.floats(n * n);
  float* c = problem.floats(n * n);
  const dim3 block(32, 8), grid(blocks_for(n, block.x), blocks_for(n, block.y));
  problem.launch([=] { matmul<<<grid, block>>>(a, b, c, n); });
}

// A sum of matrices whose neighbouring threads take neighbouring rows.
#include "benchmark.h"

__global__ void add(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  int col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < n && col < n) c[row * n + col] = a[row * n + col] + b[row * n + col];
}

void describe(Problem& problem) {
  const int n = problem.size(4096, 128);
  float* a = problem.floats(n * n);
  float* b = problem.floats(n * n);
  float* c = problem.floats(n * n);
  const dim3 block(16, 16), grid(blocks_for(n, block.x), blocks_for(n, block.y));
  problem.launch([=] { add<<<grid, block>>>(a, b, c, n); });
}

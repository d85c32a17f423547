// A matrix product whose neighbouring threads take neighbouring rows.
#include "benchmark.h"

__global__ void matmul(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  int col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < n && col < n) {
    float sum = 0.0f;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
  }
}

void describe(Problem& problem) {
  const int n = problem.size(3584, 128);
  float* a = problem.floats(n * n);
  float* b = problem.floats(n * n);
  float* c = problem.floats(n * n);
  const dim3 block(32, 32), grid(blocks_for(n, block.x), blocks_for(n, block.y));
  problem.launch([=] { matmul<<<grid, block>>>(a, b, c, n); });
}

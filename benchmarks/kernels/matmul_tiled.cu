// A matrix product through tiles in shared memory.
#include "benchmark.h"

#define TILE 16

__global__ void matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float as[TILE][TILE];
  __shared__ float bs[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * TILE + ty;
  int col = blockIdx.x * TILE + tx;
  float sum = 0.0f;
  for (int t = 0; t < (n + TILE - 1) / TILE; ++t) {
    as[ty][tx] = (row < n && t * TILE + tx < n) ? a[row * n + t * TILE + tx] : 0.0f;
    bs[ty][tx] = (col < n && t * TILE + ty < n) ? b[(t * TILE + ty) * n + col] : 0.0f;
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum += as[ty][k] * bs[k][tx];
    __syncthreads();
  }
  if (row < n && col < n) c[row * n + col] = sum;
}

void describe(Problem& problem) {
  const int n = problem.size(3584, 128);
  const float* a = problem.floats(n * n);
  const float* b = problem.floats(n * n);
  float* c = problem.floats(n * n);
  const dim3 block(TILE, TILE), grid(blocks_for(n, block.x), blocks_for(n, block.y));
  problem.launch([=] { matmul<<<grid, block>>>(a, b, c, n); });
}

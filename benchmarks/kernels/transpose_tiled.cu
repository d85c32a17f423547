// A transpose through a tile in shared memory, one element a thread.
#include "benchmark.h"

#define TILE 32

__global__ void transpose(const float* in, float* out, int n) {
  __shared__ float tile[TILE][TILE + 1];
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  if (x < n && y < n) tile[threadIdx.y][threadIdx.x] = in[y * n + x];
  __syncthreads();
  x = blockIdx.y * TILE + threadIdx.x;
  y = blockIdx.x * TILE + threadIdx.y;
  if (x < n && y < n) out[y * n + x] = tile[threadIdx.x][threadIdx.y];
}

void describe(Problem& problem) {
  const int n = problem.size(8192, 128);
  const float* in = problem.floats(n * n);
  float* out = problem.floats(n * n);
  const dim3 block(TILE, TILE), grid(blocks_for(n, TILE), blocks_for(n, TILE));
  problem.launch([=] { transpose<<<grid, block>>>(in, out, n); });
}

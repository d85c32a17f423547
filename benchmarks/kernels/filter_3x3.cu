// A filter written with loops of constant length.
#include "benchmark.h"

__global__ void filter(const float* in, const float* weights, float* out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  float sum = 0.0f;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx) sum += weights[(dy + 1) * 3 + dx + 1] * in[(y + dy) * width + x + dx];
  out[y * width + x] = sum;
}

void describe(Problem& problem) {
  const int width = problem.size(8192, 256), height = problem.size(4096, 128);
  const float* in = problem.floats(width * height);
  const float* weights = problem.floats(9);
  float* out = problem.floats(width * height);
  const dim3 block(32, 8), grid(blocks_for(width, block.x), blocks_for(height, block.y));
  problem.launch([=] { filter<<<grid, block>>>(in, weights, out, width, height); });
}

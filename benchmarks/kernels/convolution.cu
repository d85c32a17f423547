// A two-dimensional filter whose radius is an argument. Taps outside the image are skipped.
#include "benchmark.h"

__global__ void convolve(const float* image, const float* filter, float* out, int radius, int width, int height) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (col >= width || row >= height) return;
  float sum = 0.0f;
  for (int dy = -radius; dy <= radius; dy++) {
    for (int dx = -radius; dx <= radius; dx++) {
      int y = row + dy, x = col + dx;
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      sum += image[y * width + x] * filter[(dy + radius) * (2 * radius + 1) + dx + radius];
    }
  }
  out[row * width + col] = sum;
}

void describe(Problem& problem) {
  const int width = problem.size(8192, 256), height = problem.size(4096, 128), radius = 2;
  const float* image = problem.floats(width * height);
  const float* filter = problem.floats((2 * radius + 1) * (2 * radius + 1));
  float* out = problem.floats(width * height);
  const dim3 block(16, 16), grid(blocks_for(width, block.x), blocks_for(height, block.y));
  problem.launch([=] { convolve<<<grid, block>>>(image, filter, out, radius, width, height); });
}

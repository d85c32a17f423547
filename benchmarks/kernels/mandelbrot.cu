// Bound by arithmetic, with no loads, in a loop whose length differs from thread to thread.
#include "benchmark.h"

// A last bit can change the count, so every multiply-add is written out as one.
__global__ void mandelbrot(int* counts, int width, int height, float step, int limit) {
  int px = blockIdx.x * blockDim.x + threadIdx.x;
  int py = blockIdx.y * blockDim.y + threadIdx.y;
  if (px >= width || py >= height) return;
  float cx = fmaf(px, step, -2.0f), cy = fmaf(py, step, -1.5f);
  float x = 0.0f, y = 0.0f;
  int count = 0;
  while (count < limit && fmaf(x, x, y * y) <= 4.0f) {
    float next_x = fmaf(x, x, fmaf(-y, y, cx));
    y = fmaf(2.0f * x, y, cy);
    x = next_x;
    count++;
  }
  counts[py * width + px] = count;
}

void describe(Problem& problem) {
  const int side = problem.size(8192, 128), limit = problem.size(256, 32);
  int* counts = problem.array<int>(side * side, [](Random&) { return -1; });
  const dim3 block(16, 16), grid(blocks_for(side, block.x), blocks_for(side, block.y));
  problem.launch([=] { mandelbrot<<<grid, block>>>(counts, side, side, 3.0f / side, limit); });
}

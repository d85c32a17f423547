// Turns a batch of images upside down. Divisions take the flat index apart.
#include "benchmark.h"

__global__ void flip(const float* in, float* out, int width, int height, int total) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= total) return;
  int x = index % width, y = (index / width) % height, image = index / width / height;
  out[index] = in[(image * height + height - 1 - y) * width + x];
}

void describe(Problem& problem) {
  const int width = problem.size(224, 32), height = problem.size(224, 16), total = problem.size(768, 8) * width * height;
  const float* in = problem.floats(total);
  float* out = problem.floats(total);
  problem.launch([=] { flip<<<blocks_for(total, 512), 512>>>(in, out, width, height, total); });
}

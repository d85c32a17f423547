// Four results in a column, from six rows that are loaded once.
#include "benchmark.h"

__global__ void filter_column4(const float* __restrict__ in, const float* __restrict__ weights, float* __restrict__ out, int width,
                               int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, top = 4 * (blockIdx.y * blockDim.y + threadIdx.y) + 1;
  if (x < 1 || x >= width - 1 || top >= height - 1) return;
  float window[6][3];
  for (int row = 0; row < 6; ++row)
    for (int dx = 0; dx < 3; ++dx) window[row][dx] = in[min(top + row - 1, height - 1) * width + x + dx - 1];
  for (int row = 0; row < 4; ++row) {
    float sum = 0.0f;
    for (int tap = 0; tap < 9; ++tap) sum += weights[tap] * window[row + tap / 3][tap % 3];
    if (top + row < height - 1) out[(top + row) * width + x] = sum;
  }
}

void describe(Problem& problem) {
  const auto in = problem.next<float>();
  const auto weights = problem.next<float>();
  const auto out = problem.next<float>();
  const int width = problem.size(8192, 256), height = out.count / width;
  const dim3 block(32, 4), grid(blocks_for(width, block.x), blocks_for(height, 4 * block.y));
  problem.launch([=] { filter_column4<<<grid, block>>>(in.data, weights.data, out.data, width, height); });
}

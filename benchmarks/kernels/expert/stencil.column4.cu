// Four cells of one column share their vertical neighbours, so they take 14 coalesced loads instead of 20.
#include "benchmark.h"

__device__ __forceinline__ float blend(float centre, float left, float right, float up, float down) {
  return 0.5f * centre + 0.125f * (left + right + up + down);
}

// Launched with a quarter of the rows of blocks. Thread (x, t) stands for logical threads (x, 4t) to (x, 4t + 3).
__global__ void diffuse_column4(const float* in, float* out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = 4 * (blockIdx.y * blockDim.y + threadIdx.y);
  if (x <= 0 || x >= width - 1) return;  // The same for all four.
  if (y > 0 && y + 3 < height - 1) {
    // in and out may overlap: each load moves only above the stores of other logical threads.
    int i = y * width + x;
    float column[6], left[4], right[4];
    for (int k = 0; k < 6; ++k) column[k] = in[i + (k - 1) * width];
    for (int k = 0; k < 4; ++k) left[k] = in[i + k * width - 1];
    for (int k = 0; k < 4; ++k) right[k] = in[i + k * width + 1];
    for (int k = 0; k < 4; ++k) out[i + k * width] = blend(column[k + 1], left[k], right[k], column[k], column[k + 2]);
  } else {
    for (int k = 0; k < 4; ++k)
      if (y + k > 0 && y + k < height - 1) {
        int i = (y + k) * width + x;
        out[i] = blend(in[i], in[i - 1], in[i + 1], in[i - width], in[i + width]);
      }
  }
}

void describe(Problem& problem) {
  const auto in = problem.next<float>();
  const auto out = problem.next<float>();
  const int width = problem.size(8192, 512), height = in.count / width;
  const dim3 block(32, 8), grid(blocks_for(width, block.x), blocks_for(height, 4 * block.y));
  problem.launch([=] { diffuse_column4<<<grid, block>>>(in.data, out.data, width, height); });
}

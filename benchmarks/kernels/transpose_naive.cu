// A transpose straight through global memory, so its stores are not coalesced.
#include "benchmark.h"

__global__ void transpose(float* out, const float* in, unsigned rows, unsigned cols) {
  unsigned c = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned r = blockIdx.y * blockDim.y + threadIdx.y;
  if (r < rows && c < cols) out[c * rows + r] = in[r * cols + c];
}

void describe(Problem& problem) {
  const int rows = problem.size(8192, 128), cols = problem.size(8192, 256);
  const float* in = problem.floats(rows * cols);
  float* out = problem.floats(rows * cols);
  const dim3 block(16, 16), grid(blocks_for(cols, block.x), blocks_for(rows, block.y));
  problem.launch([=] { transpose<<<grid, block>>>(out, in, rows, cols); });
}

// A quarter of the blocks start, and each thread has eight coalesced loads in flight instead of two.
#include "benchmark.h"

// Launched with a quarter of the blocks, rounded up. Block b stands for logical blocks b + k * gridDim.x,
// of which only those below `blocks`, the original grid size, exist.
__global__ void saxpy_block4(int n, float a, const float* x, float* y, unsigned blocks) {
  int i[4];
  bool active[4];
  for (int k = 0; k < 4; ++k) {
    unsigned block = blockIdx.x + k * gridDim.x;
    i[k] = block * blockDim.x + threadIdx.x;
    active[k] = block < blocks && i[k] < n;
  }
  if (active[0] && active[1] && active[2] && active[3]) {
    // x and y may overlap: each load moves only above the stores of other logical threads.
    float xs[4], ys[4];
    for (int k = 0; k < 4; ++k) xs[k] = x[i[k]];
    for (int k = 0; k < 4; ++k) ys[k] = y[i[k]];
    for (int k = 0; k < 4; ++k) y[i[k]] = a * xs[k] + ys[k];
  } else {
    for (int k = 0; k < 4; ++k)
      if (active[k]) y[i[k]] = a * x[i[k]] + y[i[k]];
  }
}

void describe(Problem& problem) {
  const auto x = problem.next<float>();
  const auto y = problem.next<float>();
  const unsigned blocks = blocks_for(y.count, 256);
  problem.launch([=] { saxpy_block4<<<blocks_for(blocks, 4), 256>>>(y.count, 2.5f, x.data, y.data, blocks); });
}

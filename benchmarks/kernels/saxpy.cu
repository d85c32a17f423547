// Streams floats.
#include "benchmark.h"

__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    y[i] = a * x[i] + y[i];
  }
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 26, 1 << 13);
  const float* x = problem.floats(n);
  float* y = problem.floats(n);
  problem.streams(3 * sizeof(float) * n);
  problem.launch([=] { saxpy<<<blocks_for(n, 256), 256>>>(n, 2.5f, x, y); });
}

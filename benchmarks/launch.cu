// An empty launch of a kernel that has twins: one block, none of whose threads passes the guard.
#include "benchmark.h"

__global__ void add(const float* a, const float* b, float* c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

void describe(Problem& problem) {
  problem.launch([] { add<<<1, 64>>>(nullptr, nullptr, nullptr, 0); });
}

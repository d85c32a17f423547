// A sum of vectors in blocks of one thread.
#include "benchmark.h"

__global__ void add(const float* a, const float* b, float* c) { c[blockIdx.x] = a[blockIdx.x] + b[blockIdx.x]; }

void describe(Problem& problem) {
  const int n = problem.size(1 << 24, 1 << 11);
  const float* a = problem.floats(n);
  const float* b = problem.floats(n);
  float* c = problem.floats(n);
  problem.launch([=] { add<<<n, 1>>>(a, b, c); });
}

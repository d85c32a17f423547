// Streams doubles, in a template with no guard and the largest block.
#include "benchmark.h"

template <typename T>
__global__ void triad(T* a, const T* b, const T* c, T scalar) {
  const int i = threadIdx.x + blockDim.x * blockIdx.x;
  a[i] = b[i] + scalar * c[i];
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 25, 1 << 14);
  const auto element = [](Random& random) { return random.positive() / 3.0; };
  double* a = problem.array<double>(n, element);
  const double* b = problem.array<double>(n, element);
  const double* c = problem.array<double>(n, element);
  problem.streams(3 * sizeof(double) * n);
  problem.launch([=] { triad<<<n / 1024, 1024>>>(a, b, c, 0.4); });
}

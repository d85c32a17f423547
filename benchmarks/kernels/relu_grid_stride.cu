// Streams floats in a grid-stride loop, on a grid of fixed size.
#include "benchmark.h"

__global__ void leaky_relu(const float* in, float* out, float slope, long long n) {
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    out[i] = in[i] > 0 ? in[i] : slope * in[i];
  }
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 26, 1 << 15), blocks = problem.size(4096, 32);
  const float* in = problem.array<float>(n, [](Random& random) { return random.positive() - 1.5f; });
  float* out = problem.floats(n);
  problem.streams(2 * sizeof(float) * n);
  problem.launch([=] { leaky_relu<<<blocks, 256>>>(in, out, 0.01f, n); });
}

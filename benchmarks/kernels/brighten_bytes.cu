// Streams single bytes.
#include "benchmark.h"

__global__ void brighten(const unsigned char* in, unsigned char* out, int amount, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    int v = in[i] + amount;
    out[i] = v > 255 ? 255 : v;
  }
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 28, 1 << 13);
  const auto pixel = [](Random& random) { return random.below(256); };
  const unsigned char* in = problem.array<unsigned char>(n, pixel);
  unsigned char* out = problem.array<unsigned char>(n, pixel);
  problem.streams(2 * size_t(n));
  problem.launch([=] { brighten<<<blocks_for(n, 256), 256>>>(in, out, 60, n); });
}

// Stores to random places, each of them once.
#include "benchmark.h"

__global__ void scatter(const int* values, const unsigned* places, int* out, unsigned n) {
  unsigned tid = blockDim.x * blockIdx.x + threadIdx.x;
  if (tid < n) out[places[tid]] = values[tid];
}

// A permutation of the numbers below `n`, a power of two: each step can be undone.
static unsigned shuffled(unsigned i, unsigned n) {
  for (int round = 0; round < 3; ++round) {
    i = i * 2654435761u & (n - 1);
    i ^= i >> 7;
  }
  return i;
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 25, 1 << 13);
  const auto any = [](Random& random) { return random.below(1 << 30); };
  const int* values = problem.array<int>(n, any);
  const unsigned* places = problem.indexed<unsigned>(n, [=](size_t i, Random&) { return shuffled(i, n); });
  int* out = problem.array<int>(n, any);
  problem.launch([=] { scatter<<<blocks_for(n, 256), 256>>>(values, places, out, n); });
}

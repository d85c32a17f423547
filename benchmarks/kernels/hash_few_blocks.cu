// A long chain of arithmetic, in so few blocks that most SMs stay idle.
#include "benchmark.h"

__global__ void stir(unsigned* states, int n, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned state = states[i];
  for (int round = 0; round < rounds; ++round) state = (state ^ state >> 13) * 0x5bd1e995u + round;
  states[i] = state;
}

void describe(Problem& problem) {
  const int n = problem.size(1 << 14, 1 << 11), rounds = problem.size(1 << 14, 16);
  unsigned* states = problem.array<unsigned>(n, [](Random& random) { return random.below(1u << 31); });
  problem.launch([=] { stir<<<blocks_for(n, 1024), 1024>>>(states, n, rounds); });
}

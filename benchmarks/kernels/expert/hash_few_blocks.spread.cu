// The same kernel, in blocks that reach every SM.
#include "benchmark.h"

__global__ void stir_spread(unsigned* states, int n, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned state = states[i];
  for (int round = 0; round < rounds; ++round) state = (state ^ state >> 13) * 0x5bd1e995u + round;
  states[i] = state;
}

void describe(Problem& problem) {
  const auto states = problem.next<unsigned>();
  const int rounds = problem.size(1 << 14, 16);
  problem.launch([=] { stir_spread<<<blocks_for(states.count, 64), 64>>>(states.data, states.count, rounds); });
}

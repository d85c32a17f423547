// Four pixels a thread, so one set of divisions serves them all.
#include "benchmark.h"

// The width is a multiple of 4.
__global__ void flip_vector4(const float4* in, float4* out, unsigned quads_in_row, unsigned height, unsigned quads) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= quads) return;
  const unsigned row = index / quads_in_row, y = row % height;
  out[index] = in[index + (height - 1 - 2 * y) * quads_in_row];
}

void describe(Problem& problem) {
  const auto in = problem.next<float>();
  const auto out = problem.next<float>();
  const int width = problem.size(224, 32), height = problem.size(224, 16), quads = out.count / 4;
  problem.launch([=] { flip_vector4<<<blocks_for(quads, 256), 256>>>((float4*)in.data, (float4*)out.data, width / 4, height, quads); });
}

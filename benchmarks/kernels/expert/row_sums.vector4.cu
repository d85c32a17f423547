// The sum in a register, wide loads along the row in the same order, and blocks that reach every SM.
#include "benchmark.h"

// cols is a multiple of 4.
__global__ void row_sums_vector4(const float4* __restrict__ matrix, float* __restrict__ sums, int rows, int quads) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int quad = 0; quad < quads; ++quad) {
    const float4 part = matrix[row * quads + quad];
    sum = sum + part.x + part.y + part.z + part.w;
  }
  sums[row] = sum;
}

void describe(Problem& problem) {
  const auto matrix = problem.next<float>();
  const auto sums = problem.next<float>();
  const int rows = sums.count, quads = matrix.count / rows / 4;
  problem.launch([=] { row_sums_vector4<<<blocks_for(rows, 32), 32>>>((float4*)matrix.data, sums.data, rows, quads); });
}

// Each thread adds up its own row, in memory.
#include "benchmark.h"

__global__ void row_sums(float* matrix, float* sums, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  sums[row] = 0;
  for (int col = 0; col < cols; ++col) sums[row] += matrix[row * cols + col];
}

void describe(Problem& problem) {
  const int rows = problem.size(1 << 14, 1 << 11), cols = problem.size(1 << 12, 32);
  float* matrix = problem.floats(rows * cols);
  float* sums = problem.floats(rows);
  problem.launch([=] { row_sums<<<blocks_for(rows, 256), 256>>>(matrix, sums, rows, cols); });
}

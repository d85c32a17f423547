// A dense matrix times a vector, one row a thread. It has too few threads to fill a large GPU.
#include "benchmark.h"

__global__ void matvec(const float* matrix, const float* x, float* y, size_t rows, size_t cols) {
  size_t row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (size_t col = 0; col < cols; ++col) sum += matrix[row * cols + col] * x[col];
  y[row] = sum;
}

void describe(Problem& problem) {
  const int rows = problem.size(1 << 15, 1 << 12), cols = problem.size(2000, 40);
  const float* matrix = problem.floats(rows * cols);
  const float* x = problem.floats(cols);
  float* y = problem.floats(rows);
  problem.launch([=] { matvec<<<blocks_for(rows, 256), 256>>>(matrix, x, y, rows, cols); });
}

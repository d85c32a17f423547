// A sparse matrix in CSR form times a vector, one row a thread. Rows have 1 to 15 entries, near the diagonal.
#include "benchmark.h"

__global__ void spmv(int rows, const int* __restrict__ starts, const int* __restrict__ columns,
                     const float* __restrict__ values, const float* __restrict__ x, float* __restrict__ y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows) {
    float dot = 0;
    for (int j = starts[row]; j < starts[row + 1]; j++) dot += values[j] * x[columns[j]];
    y[row] = dot;
  }
}

void describe(Problem& problem) {
  constexpr int kMeanLength = 8, kBand = 2048;
  const int rows = problem.size(1 << 23, 1 << 12), entries = kMeanLength * (rows + 1);
  const int* starts = problem.indexed<int>(
      rows + 1, [](size_t row, Random& random) { return kMeanLength * row + random.below(kMeanLength); });
  const int* columns = problem.indexed<int>(entries, [=](size_t entry, Random& random) {
    return (unsigned(entry) / kMeanLength + random.below(kBand)) % rows;
  });
  const float* values = problem.floats(entries);
  const float* x = problem.floats(rows);
  float* y = problem.floats(rows);
  problem.launch([=] { spmv<<<blocks_for(rows, 128), 128>>>(rows, starts, columns, values, x, y); });
}

// One fused loop feeds four sums from two elements of a and two of b, which halves the global loads.
#include "benchmark.h"

// Launched with half the threads in x and in y. Thread (x, y) stands for the logical threads
// (x + j * blockDim.x, y + i * blockDim.y), with i and j each 0 or 1.
__global__ void matmul_thread2x2(const float* a, const float* b, float* c, int n) {
  int row[2], col[2];
  for (int i = 0; i < 2; ++i) row[i] = (2 * blockIdx.y + i) * blockDim.y + threadIdx.y;
  for (int j = 0; j < 2; ++j) col[j] = (2 * blockIdx.x + j) * blockDim.x + threadIdx.x;
  if (row[0] < n && row[1] < n && col[0] < n && col[1] < n) {
    // c may overlap a or b: each load moves only above the stores of other logical threads.
    float sum[2][2] = {};
    for (int k = 0; k < n; ++k) {
      float ak[2], bk[2];
      for (int i = 0; i < 2; ++i) ak[i] = a[row[i] * n + k];
      for (int j = 0; j < 2; ++j) bk[j] = b[k * n + col[j]];
      for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 2; ++j) sum[i][j] += ak[i] * bk[j];
    }
    for (int i = 0; i < 2; ++i)
      for (int j = 0; j < 2; ++j) c[row[i] * n + col[j]] = sum[i][j];
  } else {
#pragma unroll
    for (int i = 0; i < 2; ++i)
#pragma unroll
      for (int j = 0; j < 2; ++j)
        if (row[i] < n && col[j] < n) {
          float sum = 0.0f;
          for (int k = 0; k < n; ++k) sum += a[row[i] * n + k] * b[k * n + col[j]];
          c[row[i] * n + col[j]] = sum;
        }
  }
}

void describe(Problem& problem) {
  const auto a = problem.next<float>();
  const auto b = problem.next<float>();
  const auto c = problem.next<float>();
  const int n = int(sqrt(c.count));
  const dim3 block(16 / 2, 16 / 2), grid(blocks_for(n, 16), blocks_for(n, 16));
  problem.launch([=] { matmul_thread2x2<<<grid, block>>>(a.data, b.data, c.data, n); });
}

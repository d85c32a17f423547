// Four sums stay in registers across the barriers and share their reads of the tiles, which halves the shared loads.
#include "benchmark.h"

#define TILE 16

// Launched with half the threads in x and in y. Thread (x, y) stands for the logical threads
// (x + j * TILE / 2, y + i * TILE / 2), with i and j each 0 or 1. Each barrier appears once.
__global__ void matmul_thread2x2(const float* a, const float* b, float* c, int n) {
  __shared__ float as[TILE][TILE];
  __shared__ float bs[TILE][TILE];
  int tx[2], ty[2], row[2], col[2];
  for (int i = 0; i < 2; ++i) {
    ty[i] = threadIdx.y + i * (TILE / 2);
    row[i] = blockIdx.y * TILE + ty[i];
  }
  for (int j = 0; j < 2; ++j) {
    tx[j] = threadIdx.x + j * (TILE / 2);
    col[j] = blockIdx.x * TILE + tx[j];
  }
  float sum[2][2] = {};
  for (int t = 0; t < (n + TILE - 1) / TILE; ++t) {
    // All eight global loads go out, each under its own guard, before the first is needed.
    float at[2][2], bt[2][2];
    for (int i = 0; i < 2; ++i)
      for (int j = 0; j < 2; ++j) {
        at[i][j] = (row[i] < n && t * TILE + tx[j] < n) ? a[row[i] * n + t * TILE + tx[j]] : 0.0f;
        bt[i][j] = (col[j] < n && t * TILE + ty[i] < n) ? b[(t * TILE + ty[i]) * n + col[j]] : 0.0f;
      }
    for (int i = 0; i < 2; ++i)
      for (int j = 0; j < 2; ++j) {
        as[ty[i]][tx[j]] = at[i][j];
        bs[ty[i]][tx[j]] = bt[i][j];
      }
    __syncthreads();
    for (int k = 0; k < TILE; ++k) {
      float ak[2], bk[2];
      for (int i = 0; i < 2; ++i) ak[i] = as[ty[i]][k];
      for (int j = 0; j < 2; ++j) bk[j] = bs[k][tx[j]];
      for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 2; ++j) sum[i][j] += ak[i] * bk[j];
    }
    __syncthreads();
  }
  for (int i = 0; i < 2; ++i)
    for (int j = 0; j < 2; ++j)
      if (row[i] < n && col[j] < n) c[row[i] * n + col[j]] = sum[i][j];
}

void describe(Problem& problem) {
  const auto a = problem.next<float>();
  const auto b = problem.next<float>();
  const auto c = problem.next<float>();
  const int n = int(sqrt(c.count));
  const dim3 block(TILE / 2, TILE / 2), grid(blocks_for(n, TILE), blocks_for(n, TILE));
  problem.launch([=] { matmul_thread2x2<<<grid, block>>>(a.data, b.data, c.data, n); });
}

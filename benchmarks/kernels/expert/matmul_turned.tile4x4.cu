// Lanes along the rows, and a tile of sums in registers.
#include "benchmark.h"

// Each thread has 4 by 4 results. n is a multiple of 4, and the arrays are apart.
__global__ void matmul_tile4x4(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
  const int col = 4 * (blockIdx.x * blockDim.x + threadIdx.x), row = 4 * (blockIdx.y * blockDim.y + threadIdx.y);
  if (row >= n || col >= n) return;
  float4 sum[4] = {};
  for (int k = 0; k < n; k += 4) {
    float4 left[4];
    for (int i = 0; i < 4; ++i) left[i] = *(const float4*)&a[(row + i) * n + k];
    for (int turn = 0; turn < 4; ++turn) {
      const float4 right = *(const float4*)&b[(k + turn) * n + col];
      for (int i = 0; i < 4; ++i) {
        const float factor = turn == 0 ? left[i].x : turn == 1 ? left[i].y : turn == 2 ? left[i].z : left[i].w;
        sum[i].x += factor * right.x, sum[i].y += factor * right.y, sum[i].z += factor * right.z, sum[i].w += factor * right.w;
      }
    }
  }
  for (int i = 0; i < 4; ++i) *(float4*)&c[(row + i) * n + col] = sum[i];
}

void describe(Problem& problem) {
  const auto a = problem.next<float>();
  const auto b = problem.next<float>();
  const auto c = problem.next<float>();
  const int n = int(sqrt(c.count));
  const dim3 block(16, 16), grid(blocks_for(n, 64), blocks_for(n, 64));
  problem.launch([=] { matmul_tile4x4<<<grid, block>>>(a.data, b.data, c.data, n); });
}

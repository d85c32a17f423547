// A block scales a row to unit length. The barriers and shuffles are in a helper.
#include "benchmark.h"

__device__ float block_sum(float v) {
  __shared__ float sums[32];
  for (int offset = 16; offset > 0; offset /= 2) v += __shfl_xor_sync(0xffffffffu, v, offset);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = v;
  __syncthreads();
  v = threadIdx.x % 32 < blockDim.x / 32 ? sums[threadIdx.x % 32] : 0.0f;
  for (int offset = 16; offset > 0; offset /= 2) v += __shfl_xor_sync(0xffffffffu, v, offset);
  return v;
}

__global__ void normalise(const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = in[i];
  float squares = block_sum(v * v);
  out[i] = v * rsqrtf(squares);
}

void describe(Problem& problem) {
  const int width = 1024, rows = problem.size(1 << 16, 16);
  const float* in = problem.floats(rows * width);
  float* out = problem.floats(rows * width);
  problem.launch([=] { normalise<<<rows, width>>>(in, out); });
}

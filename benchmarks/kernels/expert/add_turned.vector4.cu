// The matrices as flat arrays, four elements a thread.
#include "benchmark.h"

// The length is a multiple of 4.
__global__ void add_vector4(const float4* a, const float4* b, float4* c, int quads) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= quads) return;
  const float4 x = a[i], y = b[i];
  c[i] = float4{x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w};
}

void describe(Problem& problem) {
  const auto a = problem.next<float>();
  const auto b = problem.next<float>();
  const auto c = problem.next<float>();
  const int quads = c.count / 4;
  problem.launch([=] { add_vector4<<<blocks_for(quads, 256), 256>>>((float4*)a.data, (float4*)b.data, (float4*)c.data, quads); });
}

// Four adjacent halves move in one 8-byte access, so a quarter of the loads and stores do the same work.
#include <cuda_fp16.h>

#include <cstdint>

#include "benchmark.h"

struct alignas(8) Half4 {
  __half v[4];
};

// Launched with a quarter of the blocks. Thread t stands for logical threads 4t to 4t + 3.
__global__ void add_vector4(const __half* a, const __half* b, __half* c, int n) {
  int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  bool aligned = (uintptr_t(a) | uintptr_t(b) | uintptr_t(c)) % sizeof(Half4) == 0;
  if (aligned && i + 3 < n) {
    // c may overlap a or b: each load moves only above the stores of other logical threads.
    Half4 as = *reinterpret_cast<const Half4*>(a + i);
    Half4 bs = *reinterpret_cast<const Half4*>(b + i);
    Half4 cs;
    for (int k = 0; k < 4; ++k) cs.v[k] = __hadd(as.v[k], bs.v[k]);
    *reinterpret_cast<Half4*>(c + i) = cs;
  } else {
    for (int k = 0; k < 4; ++k)
      if (i + k < n) c[i + k] = __hadd(a[i + k], b[i + k]);
  }
}

void describe(Problem& problem) {
  const auto a = problem.next<__half>();
  const auto b = problem.next<__half>();
  const auto c = problem.next<__half>();
  problem.launch([=] { add_vector4<<<blocks_for(c.count, 4 * 256), 256>>>(a.data, b.data, c.data, c.count); });
}

// A program with twins of its own writing, launched as the hook would launch them. Its argument picks the scenario.
#include <cstdio>
#include <string>

namespace clangpass {
struct Shape {
  unsigned grid_x, grid_y, block_x, block_y;
};
}  // namespace clangpass

// The twin runs two blocks in turn, and may leave out a barrier or choose another multiply-add.
#define KERNEL(name, ...)                                                               \
  __device__ __forceinline__ void name##_body(float* out, unsigned block, bool is_twin) { \
    const unsigned t = threadIdx.x, i = block * 64 + t;                                 \
    __VA_ARGS__                                                                         \
  }                                                                                     \
  __global__ void name(float* out) { name##_body(out, blockIdx.x, false); }             \
  __global__ void name##_clangpass_block2(clangpass::Shape, float* out) {               \
    _Pragma("unroll 1") for (int copy = 1; copy >= 0; --copy) name##_body(out, 2 * blockIdx.x + copy, true); \
  }

KERNEL(missing_barrier, __shared__ float tile[64]; tile[t] = i; __syncthreads(); out[i] = tile[63 - t];)
KERNEL(unset_shared, __shared__ volatile float tile[64]; out[i] = tile[t]; tile[t] = i;)
KERNEL(unset_counter, __shared__ unsigned count; atomicInc(&count, 9999); __syncthreads(); out[i] = count; __syncthreads();)
KERNEL(shared_race, __shared__ float tile[64]; tile[t] = i; out[i] = tile[(t + 32) % 64]; __syncthreads();)
KERNEL(warp_synchronous, __shared__ volatile float tile[64]; tile[t] = i; tile[t] += tile[t ^ 1]; out[i] = tile[t];)
KERNEL(wrong_warp_synchronous, __shared__ volatile float tile[64]; tile[t] = i; out[i] = tile[t ^ (1 + is_twin)];)
KERNEL(fused, float a = out[i] + i / 7.f; out[i] = is_twin ? __fadd_rn(__fmul_rn(a, a), -3.f) : fmaf(a, a, -3.f);)
KERNEL(swapping_sum, unsigned seen, now = __float_as_uint(*out); do {
  seen = now;
  now = atomicCAS((unsigned*)out, seen, __float_as_uint(__uint_as_float(seen) + 1.f / (i + 3)));
} while (now != seen);)
KERNEL(last_wins, atomicExch(out, i + 1.f);)
KERNEL(cleared_too_late, if (!i) *out = 0; atomicAdd(out, 1.f);)
KERNEL(overrun, out[i + 1] = 1;)
KERNEL(endless_twin, while (is_twin && ((volatile float*)out)[i] == 0) {} out[i] = 1;)

int main(int count, char** names) {
  float* out;
  cudaMalloc(&out, 256 * sizeof(float));
  clangpass::Shape shape = {4, 1, 64, 1};
  void* arguments[] = {&shape, &out};
  for (int index = 1; index < count; ++index) {
#define RUN(name) \
  if (names[index] == std::string(#name)) cudaLaunchKernel((void*)name##_clangpass_block2, 2, 64, arguments);
    cudaMemset(out, 0, 256 * sizeof(float));
    RUN(missing_barrier) RUN(unset_shared) RUN(shared_race) RUN(warp_synchronous) RUN(wrong_warp_synchronous)
    RUN(unset_counter) RUN(fused) RUN(swapping_sum) RUN(last_wins) RUN(cleared_too_late) RUN(overrun) RUN(endless_twin)
  }
  return cudaDeviceSynchronize() != cudaSuccess;
}

// Kernels whose counts can be worked out by hand. test_counts.py does.
#include "scenario.h"

extern "C" {

__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void looped(float a, const float* x, float* y) {
  for (int copy = 0; copy < 4; ++copy) y[threadIdx.x + 64 * copy] += a * x[threadIdx.x + 64 * copy];
}

__global__ void interleaved(float a, const float* x, float* y) {
  float xs[4], ys[4];
  for (int copy = 0; copy < 4; ++copy) xs[copy] = x[threadIdx.x + 64 * copy], ys[copy] = y[threadIdx.x + 64 * copy];
  for (int copy = 0; copy < 4; ++copy) y[threadIdx.x + 64 * copy] = a * xs[copy] + ys[copy];
}

__global__ void gather(const int* index, const float* x, float* y) { y[threadIdx.x] = x[index[threadIdx.x]]; }
__global__ void strided(const float* x, float* y, int stride) { y[threadIdx.x] = x[threadIdx.x * stride]; }
__global__ void vectors(const float4* x, float4* y) { y[threadIdx.x] = x[threadIdx.x]; }

__global__ void rolled(const float* x, float* y, int rows) {
  float sum = 0;
#pragma unroll 1
  for (int row = 0; row < rows; ++row) sum += x[row * 64 + threadIdx.x];
  y[threadIdx.x] = sum;
}

__constant__ int weights[64];

__global__ void spaces(int* total, int index) {
  __shared__ int sum;
  extern __shared__ int extra[];
  if (threadIdx.x == 0) sum = 0;
  extra[threadIdx.x] = weights[threadIdx.x];
  __syncthreads();
  atomicAdd(&sum, extra[index]);
  __syncthreads();
  atomicAdd(total, sum);
}

__global__ void either_space(const int* global, int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 1;
  const int* source = threadIdx.x < 16 ? global : tile;
  int value;
  asm volatile("ld.u32 %0, [%1];" : "=r"(value) : "l"(source + threadIdx.x) : "memory");
  out[threadIdx.x] = value;
}

// 1 move, then 3 times an addition, a comparison and a branch; a guarded conversion that never runs; and the return.
__global__ void written_in_ptx() {
  asm volatile(R"({
    .reg .u32 i; .reg .pred more; .reg .f32 unused;
    mov.u32 i, 0;
    again: add.u32 i, i, 1; setp.lt.u32 more, i, 3; @more bra again;
    @more cvt.rn.f32.u32 unused, i;
  })");
}
}

SCENARIO(all) {
  float *x = managed<float>(4096), *y = managed<float>(4096);
  int* numbers = managed<int>(64);
  saxpy<<<4, 256>>>(1000, 2, x, y);
  looped<<<1, 64>>>(2, x, y);
  interleaved<<<1, 64>>>(2, x, y);
  gather<<<1, 64>>>(numbers, x, y);
  strided<<<1, 64>>>(x, y, 8);
  vectors<<<1, 64>>>((float4*)x, (float4*)y);
  rolled<<<1, 64>>>(x, y, 5);
  spaces<<<2, 64, 256>>>(numbers, 3);
  either_space<<<1, 64>>>(numbers, managed<int>(64));
  written_in_ptx<<<dim3(1, 2, 3), dim3(5, 1, 2)>>>();
}

SCENARIO(repeated) {
  float* x = managed<float>(64);
  saxpy<<<1, 64>>>(64, 2, x, x);
  saxpy<<<1, 2048>>>(64, 2, x, x);
  EXPECT(cudaGetLastError() != cudaSuccess);
  saxpy<<<1, 64>>>(64, 2, x, x);
}

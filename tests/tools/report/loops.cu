#include <cstdlib>

__device__ float inlined(float x) { return x * x + 1.5f; }

__global__ void one_busy_block(float* p, int turns) {
#pragma unroll 1
  for (int j = 0; j < (blockIdx.x ? 1024 : turns); ++j) p[j % 1024 * 32 + threadIdx.x] = j;
}

__global__ void scatters_late(float* p, int turns) {
#pragma unroll 1
  for (int j = 0; j < turns; ++j) p[j < 1024 || j % 2 ? threadIdx.x : threadIdx.x * 32] = j;
}

__global__ void splits_late(float* p, int turns) {
#pragma unroll 1
  for (int j = 0; j < turns; ++j)
    if (j >= 1024 && threadIdx.x % 2) atomicAdd(p, 1);
}

__global__ void calls_inlined(float* p, int turns) {
  float x = p[threadIdx.x];
#pragma unroll 1
  for (int j = 0; j < turns; ++j)  // the loop
    x = inlined(x);
  p[threadIdx.x] = x;
}

__device__ __noinline__ float apart(float x) { return x * x + 1; }

__global__ void calls_twice(float* p, int turns) {
  float x = apart(p[threadIdx.x]);
  p[threadIdx.x + 64] = x * 3 + __sinf(x);
#pragma unroll 1
  for (int j = 0; j < turns; ++j) x = apart(x) / 4;  // its only loop
  p[threadIdx.x] = x;
}

__global__ void random_later(const int* data, float* p) {
  if (data[blockIdx.x * blockDim.x + threadIdx.x] % 2) atomicAdd(p, 1);
}

__global__ void random_briefly(const int* data, float* p) {
  if (data[threadIdx.x] % 4 == 0) atomicAdd(p, 1);
}

int main() {
  float* p;
  int* data;
  cudaMalloc(&p, 1 << 17);
  cudaMallocManaged(&data, 40 * 256 * sizeof(int));
  for (int i = 0; i < 40 * 256; ++i) data[i] = i < 8 * 256 ? 0 : rand() >> 8;
  one_busy_block<<<132, 32>>>(p, 200000);
  scatters_late<<<1, 32>>>(p, 10240);
  splits_late<<<1, 32>>>(p, 10240);
  calls_inlined<<<1, 32>>>(p, 50);
  calls_twice<<<1, 32>>>(p, 50);
  for (int turn = 0; turn < 40; ++turn) random_later<<<1, 256>>>(data + turn * 256, p);
  random_briefly<<<1, 64>>>(data + 8 * 256, p);
}

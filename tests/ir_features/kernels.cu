// Kernels whose static features can be read off their source. test_static.py does.
#include <cuda_fp16.h>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" {

__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = INDEX;
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void gather(const int* index, const double* x, double* y) { y[INDEX] = x[index[INDEX]] * x[0]; }

__global__ void transpose(const float* in, float* out, int n) {
  int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[x * n + y] = in[y * n + x];
}

__global__ void every_third(const short* in, float4* out) { out[INDEX] = make_float4(in[3 * INDEX], 0, 0, 0); }

__global__ void rows_from_flat_index(const float* rows, float* out, int width) {
  int i = INDEX;
  out[i] = rows[i / width] + rows[i % width];
}

__global__ void nested(const float* in, float* out, int n) {
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < n; ++i)
#pragma unroll 1
    for (int j = 0; j < n; ++j) sum += sqrtf(in[i * n + j]);
  out[INDEX] = sum;
}

__global__ void ragged(const int* lengths, float* out) {
  const int length = lengths[INDEX];
#pragma unroll 1
  for (int i = 0; i < length; ++i) out[i] = 1;
}

__global__ void reduce(const int* in, int* total) {
  __shared__ int tile[64];
  tile[threadIdx.x] = in[INDEX];
  __syncthreads();
  atomicAdd(total + threadIdx.z, __shfl_xor_sync(~0u, tile[63 - threadIdx.x], 1));
}

__global__ void halves(__half* data) { data[INDEX] = __hfma(data[INDEX], data[INDEX], data[INDEX]); }

__device__ __noinline__ void scale(float* place) { *place *= 3; }

__global__ void calls_in_loop(float* data, int n) {
#pragma unroll 1
  for (int i = 0; i < n; ++i) scale(data + i);
}

__global__ void empty() {}

__global__ void textured(cudaTextureObject_t texture, float* out) { *out = tex1Dfetch<float>(texture, 0); }
}

#include <cstdio>
#include <cstdlib>

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];  // </script><img src=x onerror="document.title='injected'"> & {{ 7 * 7 }}
}

__global__ void nested(int n, const float* in, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
#pragma unroll 1
  for (int row = 0; row < 4; ++row) {
    out[row * n + i] = 0;
#pragma unroll 1
    for (int k = 0; k < 20; ++k) {
      if (in[(row * 20 + k) * n + i] > 0.5f)
        atomicAdd(&out[row * n + i], 1);
    }
  }
  if (threadIdx.x % 2)
    atomicAdd(&out[i], 1);
}

__global__ void timed(long long* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = clock64();
}

__global__ void unemulated(float* out) {
  unsigned tile = threadIdx.x;
  asm("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(tile));
  out[threadIdx.x] = tile;
}

int main(int count, char** words) {
  const int n = 2000, large = 1 << 22;
  float *in, *x;
  int* out;
  cudaMallocManaged(&in, 80 * n * sizeof(float));
  cudaMalloc(&out, 4 * n * sizeof(int));
  cudaMalloc(&x, 2 * large * sizeof(float));
  for (int i = 0; i < 80 * n; ++i) in[i] = drand48();
  for (int turn = 0; turn < 2; ++turn) nested<<<16, 128>>>(n, in, out);
  saxpy<<<1, 256>>>(256, 2, x, x + large);
  saxpy<<<64, 256>>>(64 * 256, 2, x, x + large);
  if (count > 1) unemulated<<<1, 32>>>(x);
  std::puts("PASS");
}

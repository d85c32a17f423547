#include <cstdio>

#include "stamp.cuh"

struct Particle { float x, y, z, mass, vx, vy, vz, charge; };
struct View { int size; float* data; };

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];  // </script><img src=x onerror="document.title='injected'"> & {{ 7 * 7 }}
}

__global__ void by_rows(int rows, int cols, const float* in, float* out) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && col < cols) out[row * cols + col] = 2 * in[row * cols + col];
}

__global__ void masses(int n, const Particle* particles, View out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out.data[i] = particles[i].mass;
}

__global__ void mixed(const float* table, const int* index, const float* shifted, const float* rgb, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = table[index[i]];
  sum += shifted[i + 1] + rgb[3 * i];
  sum += table[i * i % 1021];
  out[i] = sum;
  if (i % 2) out[i + 1024] = 1;
}

__global__ void tiled(const float* a, const float* b, float* c, int n) {
  __shared__ float as[16][16], bs[16][16];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
  float sum = 0;
  for (int t = 0; t < n / 16; ++t) {
    as[ty][tx] = a[row * n + t * 16 + tx];
    bs[ty][tx] = b[(t * 16 + ty) * n + col];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += as[ty][k] * bs[k][tx];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

__global__ void timed(long long* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = stamp();
}

__global__ void counted(int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  static int count;  // <img src=x onerror="document.title='injected'">
  out[i] = atomicAdd(&count, 1);
}

int main() {
  const int n = 1 << 16;
  float *in, *out;
  int* index;
  cudaMalloc(&in, n * sizeof(float));
  cudaMalloc(&out, n * sizeof(float));
  cudaMallocManaged(&index, 256 * sizeof(int));
  for (int i = 0; i < 256; ++i) index[i] = i * 8;
  saxpy<<<n / 256, 256>>>(n, 2, in, out);
  by_rows<<<dim3(2, 8), dim3(32, 8)>>>(64, 64, in, out);
  masses<<<4, 256>>>(1024, reinterpret_cast<Particle*>(in), {1024, out});
  mixed<<<1, 256>>>(in, index, in, in, out);
  std::puts("PASS");
}

// The workload behind the emulator's speed in docs/reference/emulator.md. It prints each warm launch's processor time.
#include <cstdio>
#include <ctime>

__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void matmul(int n, const float* a, const float* b, float* c) {
  int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

__global__ void matmul_tiled(int n, const float* a, const float* b, float* c) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

template <class Launch>
void time_second_run(const char* name, Launch launch) {
  launch();
  const std::clock_t start = std::clock();
  launch();
  cudaDeviceSynchronize();
  std::printf("%s %.4f s\n", name, double(std::clock() - start) / CLOCKS_PER_SEC);
}

int main() {
  constexpr int kElements = 1 << 22, kSide = 320;
  float *x, *y;
  cudaMalloc(&x, kElements * sizeof(float));
  cudaMalloc(&y, kElements * sizeof(float));
  const dim3 tiles(kSide / 16, kSide / 16), tile(16, 16);
  time_second_run("saxpy", [&] { saxpy<<<kElements / 256, 256>>>(kElements, 2, x, y); });
  time_second_run("matmul", [&] { matmul<<<tiles, tile>>>(kSide, x, x, y); });
  time_second_run("matmul_tiled", [&] { matmul_tiled<<<tiles, tile>>>(kSide, x, x, y); });
  return cudaGetLastError();
}

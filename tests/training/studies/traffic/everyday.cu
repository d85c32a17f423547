// Kernels that the model was not trained on: everyday KERNEL BLOCKS THREADS [KERNEL BLOCKS THREADS ...].
#include <cstdlib>
#include <string>

__global__ void saxpy(const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += 2 * x[i];
}

__global__ void first_column(const float* x, float* y) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  y[row * 512] = x[row * 512];
}

__global__ void count_and_clear(const float*, float* y) {
  for (int turn = 0; turn < 16; ++turn) atomicAdd(y, 1.0f);
  if (blockIdx.x == 0)
    for (int i = threadIdx.x; i < 4096; i += blockDim.x) y[512 + i] = 0;
}

__global__ void nothing(const float*, float*) {}

int main(int argc, char** argv) {
  float *x, *y;
  cudaMalloc(&x, 1 << 24);
  cudaMalloc(&y, 1 << 24);
  for (int i = 1; i < argc; i += 3) {
    const std::string name = argv[i];
    if (name == "fail") return 3;
    for (volatile bool hangs = name == "hang"; hangs;) {}
    const auto kernel = name == "saxpy"          ? saxpy
                        : name == "first_column" ? first_column
                        : name == "nothing"      ? nothing
                                                 : count_and_clear;
    kernel<<<atoi(argv[i + 1]), atoi(argv[i + 2])>>>(x, y);
  }
  return cudaDeviceSynchronize();
}

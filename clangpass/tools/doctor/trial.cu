// What `clangpass doctor` builds, and runs where there is a GPU.
#include <cstdio>

__global__ void twice(int n, int* values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = 2 * values[i] + i;
}

int main() {
  const int n = 100003;
  static int values[n];
  for (int i = 0; i < n; ++i) values[i] = i % 7;
  int* on_device = nullptr;
  cudaMalloc(&on_device, sizeof values);
  cudaMemcpy(on_device, values, sizeof values, cudaMemcpyHostToDevice);
  twice<<<(n + 255) / 256, 256>>>(n, on_device);
  cudaMemcpy(values, on_device, sizeof values, cudaMemcpyDeviceToHost);
  if (const cudaError_t status = cudaGetLastError()) return std::printf("error: %s\n", cudaGetErrorString(status)), 1;
  for (int i = 0; i < n; ++i)
    if (values[i] != 2 * (i % 7) + i) return std::printf("error: element %d is wrong\n", i), 1;
  std::puts("PASS");
}

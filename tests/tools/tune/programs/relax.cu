// relax SIDE STEPS. Each launch adds to what the last left, so one that is lost or repeated shows in the result.
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void add(int* sum, const int* step, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] += step[i];
}

template <class T>
__global__ void add_neighbours(T* sum, const T* step, int side) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < side && y > 0 && y < side - 1) sum[y * side + x] += step[(y - 1) * side + x] + step[(y + 1) * side + x];
}

__global__ void never_launched(int* sum) { sum[blockIdx.x * blockDim.x + threadIdx.x] = 0; }

int main(int, char** words) {
  const int side = std::atoi(words[1]), steps = std::atoi(words[2]), n = side * side;
  std::vector<int> host(n);
  for (int i = 0; i < n; ++i) host[i] = i % 7;
  int *sum, *step;
  cudaMalloc(&sum, n * sizeof(int));
  cudaMalloc(&step, n * sizeof(int));
  cudaMemset(sum, 0, n * sizeof(int));
  cudaMemcpy(step, host.data(), n * sizeof(int), cudaMemcpyHostToDevice);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  bool is_right = true;
  for (int i = 0; i < steps; ++i) {
    add<<<(n + 255) / 256, 256>>>(sum, step, n);
    add_neighbours<<<dim3((side + 31) / 32, (side + 7) / 8), dim3(32, 8), 0, stream>>>(sum, step, side);
    is_right &= cudaGetLastError() == cudaSuccess;
  }
  cudaMemcpy(host.data(), sum, n * sizeof(int), cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    is_right &= host[i] == steps * (i % 7 + (i >= side && i < n - side ? (i - side) % 7 + (i + side) % 7 : 0));
  cudaDeviceReset();
  std::puts(is_right ? "PASS" : "FAIL");
  return !is_right;
}

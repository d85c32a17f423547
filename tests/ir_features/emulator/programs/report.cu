// Prints which GPU and which image it ran on, echoes its arguments, and exits with their number.
#include <csignal>
#include <cstdio>
#include <cstring>

__global__ void print_image() {
#ifdef __CUDA_ARCH__
  printf("image %d\n", __CUDA_ARCH__);
#endif
}

int main(int argc, char** argv) {
  cudaDeviceProp gpu;
  int threads;
  cudaGetDeviceProperties(&gpu, 0);
  cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerMultiProcessor, 0);
  printf("sm_%d%d %d %d %d\n", gpu.major, gpu.minor, gpu.multiProcessorCount, threads, gpu.maxBlocksPerMultiProcessor);
  print_image<<<1, 1>>>();
  printf("%s\n", cudaGetErrorName(cudaGetLastError()));
  for (int index = 1; index < argc; ++index) {
    if (!strcmp(argv[index], "crash")) raise(SIGKILL);
    puts(argv[index]);
  }
  return argc - 1;
}

// Kernels and helpers differ between architectures, and a twin runs only if it is sound in all of them.
// coarsens: thread block
// flags: -gencode arch=compute_75,code=sm_75 -gencode arch=compute_100,code=sm_100
#include "check.h"

struct Step {
  __device__ int operator()(int i) const {
    goto on;  // so it is not respelt
  on:
#if __CUDA_ARCH__ == 900
    return blockIdx.x * blockDim.x + threadIdx.x - i + 1;
#else
    return 1;
#endif
  }
};
template <class F>
__global__ void hidden_in_one(int* out, F step) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] += step(i);
}
#if __CUDA_ARCH__ >= 800
__global__ void two_texts(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
#else
__global__ void two_texts(int* out) { ++out[blockIdx.x * blockDim.x + threadIdx.x]; }
#endif
__global__ void plain(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

int main() {
  Array<int> out(512);
  hidden_in_one<<<8, 64>>>(out.dev, Step{});
  two_texts<<<8, 64>>>(out.dev);
  plain<<<8, 64>>>(out.dev);
  for (int i = 0; i < 512; ++i) out[i] += 3;
  VERIFY(out);
  return finish();
}

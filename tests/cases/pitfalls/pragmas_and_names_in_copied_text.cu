// A copy of a function would start with the packing that its original left behind.
// coarsens: thread block
#include "check.h"

__global__ void in_body(int* p) {
  struct Before { char tag; int value; };
#pragma pack(1)
  struct After { char tag; int value; };
  p[blockIdx.x * blockDim.x + threadIdx.x] = 100 * sizeof(Before) + sizeof(After);
}
#pragma pack()

__device__ int sizes() {
  struct Before { char tag; int value; };
#pragma pack(push, 1)
  return sizeof(Before) + threadIdx.x + blockIdx.x;
}
#pragma pack(pop)
struct Later { char tag; int value; };

__global__ void in_helper(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] += sizes(); }

__global__ void greek(int* p, int δ) {
  const int größe = blockIdx.x * blockDim.x + threadIdx.x;
  p[größe] += δ;
}

__global__ void later(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] += sizeof(Later) + sizeof("größe, #pragma pack"); }

int main() {
  Array<int> a(512);
  in_body<<<4, 128>>>(a.dev);
  in_helper<<<4, 128>>>(a.dev);
  greek<<<4, 128>>>(a.dev, 3);
  later<<<4, 128>>>(a.dev);
  for (int i = 0; i < 512; ++i) a[i] = 805 + 8 + i % 128 + i / 128 + 3 + 8 + sizeof("größe, #pragma pack");
  VERIFY(a);
  return finish();
}

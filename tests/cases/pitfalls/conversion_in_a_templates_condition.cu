// A template does not show the operator that its condition calls, and that must run on the element, not on a copy.
// coarsens: thread block
#include "check.h"

struct Once {
  int taken;
  __device__ explicit operator bool() { return taken++ == 0; }
};

template <class Index>
__global__ void branch(Once* once, int* p) {
  const Index i = blockIdx.x * blockDim.x + threadIdx.x;
  if (once[i]) p[i] += 1;
}

template <class Index>
__global__ void loop(Once* once, int* p) {
  const Index i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int turn = 0; turn < 2; ++turn)
    if (once[i]) p[i] += 10;
}

int main() {
  Array<int> a(512), first(512, [](int) { return 0; }), second(512, [](int) { return 0; });
  for (int turn = 0; turn < 2; ++turn) branch<int><<<4, 128>>>((Once*)first.dev, a.dev);
  loop<int><<<4, 128>>>((Once*)second.dev, a.dev);
  for (int i = 0; i < 512; ++i) a[i] += 11, first[i] = 2, second[i] = 2;
  VERIFY(a);
  VERIFY(first);
  VERIFY(second);
  return finish();
}

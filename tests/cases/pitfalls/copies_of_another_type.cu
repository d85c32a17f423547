// A clone's local class, a twin's lambda and a class that is deduced from a clone's arguments are other types.
// coarsens: thread block
#include "check.h"

#define ID (blockIdx.x * blockDim.x + threadIdx.x)

template <class T>
struct Sum {
  T total;
  int i;
  __device__ Sum(T first) : total(first), i(ID) {}
};
Sum(unsigned char) -> Sum<int>;

template <class T>
struct Lane {
  int value;
  __device__ Lane() { value = ID + 1000 * sizeof(__func__); }
};

template <class F>
__device__ int negate_if_stateful(F f) { return std::is_empty<F>::value ? f() : -f(); }

__host__ __device__ inline auto place() {
  struct Place { int i; };
#ifdef __CUDA_ARCH__
  return Place{int(ID)};
#else
  return Place{0};
#endif
}
template <class T>
__device__ int index_of(T) { return -1; }
__device__ int index_of(decltype(place()) at) { return at.i; }

__global__ void deduced(int* p, unsigned char byte) {
  Sum sum(byte);
  sum.total += byte;
  p[sum.i] = sum.total;
}
__global__ void stateless(int* p) { p[ID] += negate_if_stateful([] { return int(ID); }); }
__global__ void local_class(int* p) { p[ID] += index_of(place()); }
__global__ void named(int* p) {
  Lane<int> lane;
  p[ID] += lane.value;
}

int main() {
  Array<int> a(512);
  deduced<<<4, 128>>>(a.dev, 200);
  stateless<<<4, 128>>>(a.dev);
  local_class<<<4, 128>>>(a.dev);
  named<<<4, 128>>>(a.dev);
  for (int i = 0; i < 512; ++i) a[i] = 400 + 3 * i + 5000;
  VERIFY(a);
  return finish();
}

// What a helper with a barrier returns is converted, not assigned. No test leaves a discarded branch.
#include <type_traits>
#include "compare.h"

struct Doubling {
  unsigned v;
  __device__ void operator=(unsigned a) { v = 2 * a; }
};
__device__ Doubling braced(unsigned a) { __syncthreads(); return {a}; }
__global__ void result_with_own_assignment(PARAMETERS) { Doubling got = braced(in[ID]); out[ID] = got.v + 1; }

struct Converting {
  unsigned v;
  Converting() = default;
  __device__ Converting(unsigned a) : v(a) {}
  __device__ void operator=(long) { v = 7; }
};
__device__ Converting converted(unsigned a) { __syncthreads(); return a; }
__global__ void result_with_own_conversion(PARAMETERS) { Converting got = converted(in[ID]); out[ID] = got.v + 1; }

struct Fixed { const unsigned v, w; };
__device__ Fixed fixed(unsigned a) { __syncthreads(); return Fixed{a, a + 3}; }
__global__ void result_with_const_member(PARAMETERS) { Fixed got = fixed(in[ID]); out[ID] = got.v * got.w; }

template <class T> __device__ auto put(T* tile, T value) { tile[threadIdx.x] = value; __syncthreads(); }
__global__ void result_deduced_as_void(PARAMETERS) {
  __shared__ unsigned tile[kThreads];
  put(tile, in[ID]);
  out[ID] = tile[kThreads - 1 - threadIdx.x];
}

template <class R> __device__ R as(unsigned a) { __syncthreads(); return R(a); }
__global__ void result_given_as_void(PARAMETERS) { as<void>(n); out[ID] = in[ID] + 1; }

template <class T> __global__ void shift_of_a_float(PARAMETERS) {
  const unsigned i = ID;
  const T limit = 100;
  if (i >= n) return;
  if constexpr (std::is_integral<T>::value) out[i] = i < (limit << 2) ? in[i] : 0;
  else out[i] = in[i] + 1;
}

template <int N> struct Pad { char bytes[200]; };
template <> struct Pad<0>;
template <int N> __global__ void size_of_incomplete_type(PARAMETERS) {
  const unsigned i = ID;
  if (i >= n) return;
  if constexpr (N == 0) out[i] = in[i] + 1;
  else out[i] = i < sizeof(Pad<N>) ? in[i] : 0;
}

int main() {
  COMPARE(result_with_own_assignment);
  COMPARE(result_with_own_conversion);
  COMPARE(result_with_const_member);
  COMPARE(result_deduced_as_void);
  COMPARE(result_given_as_void);  // refused: thread=barrier
  COMPARE(shift_of_a_float<float>);
  COMPARE(shift_of_a_float<int>);
  COMPARE(size_of_incomplete_type<0>);
  COMPARE(size_of_incomplete_type<1>);
  return finish();
}

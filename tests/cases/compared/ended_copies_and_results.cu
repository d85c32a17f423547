// Copies that have ended must do nothing, and a helper in the phased form must return what it did.
#include "compare.h"

__device__ unsigned exchange(unsigned v, unsigned& rounds) {
  __shared__ unsigned s[kThreads];
  s[threadIdx.x] = v;
  __syncthreads();
  return ++rounds, s[kThreads - 1 - threadIdx.x];
}
__global__ void comma_result(PARAMETERS) {
  unsigned rounds = 0;
  unsigned v = exchange(in[ID], rounds);
  out[ID] = v + rounds;
}

__global__ void converting_reference(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  const unsigned t = threadIdx.x;
  if (t >= 100) return;
  const int& v = in[ID + t / 100 * 100000000];
  s[t] = t;
  __syncthreads();
  out[ID] = s[99 - t] + v;
}

__global__ void sign_of_hash(PARAMETERS) {
  const int hash = ID * 747796405u;
  if ((hash >> 31) + n < 685) return;  // n is 685
  out[ID] = __ballot_sync(~0u, in[ID] & 1);
}

__device__ unsigned total(unsigned v, unsigned* s) {
  s[threadIdx.x] = v;
  __syncthreads();
  return s[0] + s[kThreads - 1];
}
__device__ void fence() { __syncthreads(); }
__device__ void publish(unsigned v, unsigned* s) {
  total(v, s);
  return fence();
}
__global__ void unused_and_void_results(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  publish(in[ID], s);
  out[ID] = s[kThreads - 1 - threadIdx.x];
}

template <class Join>
__device__ unsigned fold(unsigned v, Join join) {
  __shared__ unsigned s[kThreads];
  s[threadIdx.x] = v;
  __syncthreads();
  return join(s[0], s[kThreads - 1]);
}
__global__ void lambda_argument(PARAMETERS) { out[ID] = fold(in[ID], [](unsigned a, unsigned b) { return a + b; }); }

__global__ void constants_and_captures_after_return(PARAMETERS) {
  if (ID >= n) return;
  constexpr int sizes[] = {64, kThreads};
  constexpr int size = sizes[1];
  __shared__ unsigned s[size];
  const unsigned& own = in[ID];
  unsigned v = own;
  const auto earlier = [=] { return v + threadIdx.x; };
  s[threadIdx.x] = ++v;
  __syncthreads();
  out[ID] = s[0] + earlier();
}

int main() {
  COMPARE(comma_result);
  COMPARE(converting_reference);  // refused: thread=divergent-barrier block=divergent-barrier
  COMPARE(sign_of_hash);  // refused: thread=warp-operation block=warp-operation
  COMPARE(unused_and_void_results);
  COMPARE(lambda_argument);
  COMPARE(constants_and_captures_after_return);
  return finish();
}

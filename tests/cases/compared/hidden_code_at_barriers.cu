// Conversions, captures, temporaries and masks that the tree hardly shows.
#include "compare.h"

__global__ void lambda_returns_reference(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  unsigned even = 0, odd = 0;
  auto bin = [&](unsigned v) -> unsigned& { return v & 1 ? odd : even; };
  s[threadIdx.x] = in[ID];
  __syncthreads();
  bin(threadIdx.x) += s[kThreads - 1 - threadIdx.x];
  out[ID] = even + 2 * odd;
}

__global__ void mixed_constant(PARAMETERS) {
  if (ID >= n) return;
  const int width = 32;
  const int warps = kThreads / width, warp = threadIdx.x / width;
  __shared__ unsigned s[warps];
  if (threadIdx.x % width == 0) s[warp] = in[ID];
  __syncthreads();
  out[ID] = s[0];
}

__global__ void activemask_in_loop(PARAMETERS) {
  unsigned v = in[ID];
#pragma unroll 1
  for (unsigned round = 0; round < n % 8; ++round) {
    const unsigned mask = __activemask();
    if (in[ID + kThreads * round] < 20) return;
    v += __any_sync(mask, v & 1) | 1;
    out[ID] = v;
  }
}

__device__ unsigned mirror(unsigned v) {
  __shared__ unsigned s[kThreads];
  s[threadIdx.x] = v;
  __syncthreads();
  return s[kThreads - 1 - threadIdx.x];
}
struct Bump {
  unsigned *p, v;
  __device__ ~Bump() { *p += 1000; }
  __device__ unsigned get() const { return v; }
};
__global__ void temporary_in_argument(PARAMETERS) { out[ID] = mirror(Bump{out + ID, in[ID]}.get()); }
__global__ void temporary_in_vote(PARAMETERS) { out[ID] = __syncthreads_count(Bump{out + ID, in[ID]}.get() > 50); }

__global__ void copy_capture_of_reference(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  const unsigned t = threadIdx.x;
  if (t >= 100) return;
  const unsigned& own = in[ID + t / 100 * 100000000];
  const auto get = [=] { return own; };
  s[t] = t;
  __syncthreads();
  out[ID] = s[99 - t] + get();
}

#define LEAVE __shared__ unsigned s[kThreads]; if (threadIdx.x >= 100) return
#define EXCHANGE(v) s[threadIdx.x] = v; __syncthreads(); out[ID + 1000] = s[99 - threadIdx.x]

struct Next { unsigned* p; __device__ operator unsigned() const { return ++*p; } };
template <class T>
__global__ void conversion_in_template(PARAMETERS) {
  const Next next = {out + ID};
  LEAVE;
  T v = next;
  EXCHANGE(v);
}
__global__ void conversion_in_list(PARAMETERS) {
  const Next next = {out + ID};
  LEAVE;
  unsigned v[1] = {next};
  EXCHANGE(v[0]);
}

struct Tick { Tick() = default; __device__ Tick(unsigned* p) { ++*p; } };
__global__ void converting_element(PARAMETERS) {
  LEAVE;
  Tick ticks[1] = {out + ID};
  EXCHANGE(threadIdx.x);
}

struct Element { const unsigned* p; __device__ operator unsigned() const { return *p; } };
__device__ Element element(const unsigned* p, unsigned i) { return {p + i}; }
template <class T>
__global__ void proxy_load(PARAMETERS) {
  LEAVE;
  T v = element(in, ID);
  EXCHANGE(v);
}

int main() {
  COMPARE(lambda_returns_reference);
  COMPARE(mixed_constant);
  COMPARE(activemask_in_loop);  // refused: thread=warp-operation block=warp-operation
  COMPARE(temporary_in_argument);  // refused: thread=barrier
  COMPARE(temporary_in_vote);  // refused: thread=barrier
  COMPARE(copy_capture_of_reference);
  COMPARE(conversion_in_template<unsigned>);  // refused: thread=divergent-barrier block=divergent-barrier
  COMPARE(conversion_in_list);  // refused: thread=divergent-barrier block=divergent-barrier
  COMPARE(converting_element);  // refused: thread=divergent-barrier block=divergent-barrier
  COMPARE(proxy_load<unsigned>);  // refused: thread=divergent-barrier block=divergent-barrier
  return finish();
}

// Built-ins and barriers in every kind of code that a kernel calls.
#include "compare.h"

namespace grid {
__device__ unsigned declared_first(void);
template <class T>
__device__ T scaled(T factor) { return factor * ID; }
__device__ unsigned overloaded(int) { return threadIdx.x; }
__device__ unsigned overloaded(float) { return blockIdx.x; }
__device__ unsigned depth(unsigned level) { return level ? 1 + depth(level - 1) : threadIdx.x % 5; }
}  // namespace grid
using grid::overloaded;

__global__ void free_functions(PARAMETERS) {
  out[grid::declared_first()] = grid::scaled<float>(2) + grid::scaled(3u) + overloaded(1) * overloaded(1.f) + grid::depth(in[ID] % 3);
}

__device__ unsigned grid::declared_first(void) { return ID; }

template <class T>
__device__ T own_element(const T* from) { return from[ID]; }

template <class T>
__global__ void dependent_call(const T* in, T* out, unsigned n) { out[ID] += own_element(in); }

class Cursor {
 public:
  __device__ Cursor() : at(ID) {}
  __device__ explicit Cursor(unsigned shift) : Cursor() { at += shift * width(); }
  __device__ unsigned position() const;
  __device__ unsigned operator()(unsigned v) const { return v + blockIdx.x; }

 private:
  __device__ static unsigned width() { return gridDim.x * blockDim.x; }
  unsigned at;
};

__device__ unsigned Cursor::position() const { return at + threadIdx.y; }

template <int kStep>
struct Stepper {
  __device__ unsigned step() const { return kStep * threadIdx.x; }
};

__global__ void members(PARAMETERS) {
  Cursor first, second(1), third{2};
  out[first.position()] = second(in[third.position()]) + Cursor(3).position() + Stepper<3>().step();
}

struct Place {
  unsigned lane = threadIdx.x % 32;
  unsigned element = ID + lane;
  unsigned unset;
};

__device__ unsigned row(unsigned scale = 2, unsigned block = blockIdx.x, unsigned own = grid::declared_first()) {
  return scale * block + own;
}

__global__ void initialisers_and_defaults(PARAMETERS) {
  const unsigned scale = 5;
  Place place;
  out[ID] = place.element + row() + row(scale) + row(1, 2);
}

__device__ auto make_reader(const unsigned* from) {
  return [from] { return from[ID]; };
}

__global__ void lambdas(PARAMETERS) {
  const auto read = make_reader(in);
  const auto nested = [n](unsigned k) { return [=] { return k + n + threadIdx.x; }(); };
  out[([] { return ID; }())] = read() + nested(3);
}

__device__ unsigned warp_sum(unsigned v) {
  for (int offset = 16; offset > 0; offset /= 2) v += __shfl_down_sync(~0u, v, offset);
  return v;
}

template <class T>
__device__ T block_sum(T v) {
  __shared__ T sums[32];
  v = warp_sum(v);
  if (threadIdx.x % warpSize == 0) sums[threadIdx.x / warpSize] = v;
  __syncthreads();
  v = threadIdx.x < blockDim.x / warpSize ? sums[threadIdx.x] : 0;
  __syncthreads();
  if (threadIdx.x / warpSize == 0) v = warp_sum(v);
  return v;
}

__global__ void barrier_in_helper(PARAMETERS) {
  const unsigned total = block_sum(in[ID]);
  unsigned squares = 1;
  squares += block_sum<unsigned>(in[ID] * in[ID]);
  if (threadIdx.x == 0) out[blockIdx.x] = total + squares;
}

__device__ void swap_with(unsigned& v, unsigned* s, unsigned distance) {
  s[threadIdx.x] = v;
  __syncthreads();
  v += 3 * s[threadIdx.x ^ distance];
  __syncthreads();
}

__device__ void butterfly(unsigned& v, unsigned s[], unsigned rounds) {
  for (unsigned k = 0; k < rounds; ++k) swap_with(v, s, 1 << k);
  if (threadIdx.x % 2) return;
  ++v;
}

__global__ void nested_helpers(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  unsigned v = in[ID];
  butterfly(v, s, blockIdx.x);
  out[ID] = v;
}

struct Exchange {
  unsigned* s;
  __device__ unsigned mirror(unsigned v) {
    s[threadIdx.x] = v;
    __syncthreads();
    return s[kThreads - 1 - threadIdx.x];
  }
};

__global__ void barrier_in_member(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  out[ID] = Exchange{s}.mirror(in[ID]);
}

__global__ void helper_after_return(PARAMETERS) {
  if (threadIdx.x >= 64) return;
  out[ID] = Exchange{out + kWords / 2 + blockIdx.x * kThreads}.mirror(in[ID]);
}

template <int kWidth>
__device__ void whole_kernel(PARAMETERS) {
  __shared__ unsigned s[kWidth], first, last;
  s[threadIdx.x] = in[ID];
  if (threadIdx.x == 0) first = in[ID], last = n;
  __syncthreads();
  out[ID] = s[kWidth - 1 - threadIdx.x] + first * last;
}

__global__ void only_calls_helper(PARAMETERS) { whole_kernel<kThreads>(in, out, n); }

__device__ unsigned& slot() {
  __shared__ unsigned slots[kThreads];
  return slots[threadIdx.x];
}

struct Flush {
  unsigned* to;
  __device__ ~Flush() { *to = slot(); }
};

__global__ void shared_seen_by_destructor(PARAMETERS) {
  __shared__ unsigned unused;
  const Flush flush{out + ID};
  slot() = in[ID] + 1000;
}

template <class T>
__device__ unsigned special(T) { return threadIdx.x; }
template <>
__device__ unsigned special(float) { return 2 * threadIdx.x; }

__global__ void specialised_helper(PARAMETERS) { out[ID] = special(1) + special(1.f); }

int main() {
  COMPARE(free_functions);
  COMPARE(dependent_call<unsigned>);
  COMPARE(members);
  COMPARE(initialisers_and_defaults);
  COMPARE(lambdas);
  COMPARE(barrier_in_helper);
  COMPARE(nested_helpers);
  COMPARE(only_calls_helper);
  COMPARE(shared_seen_by_destructor);  // refused: thread=index-outside-body
  COMPARE(barrier_in_member);
  COMPARE(helper_after_return);
  COMPARE(specialised_helper);   // refused: thread=index-outside-body
  return finish();
}

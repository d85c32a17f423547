// Barriers in callables, members and recursive templates, and loops whose condition is a vote.
#include <cooperative_groups.h>

#include "shown.h"

template <class Body>
__global__ void each(Body body) { body(ID); }

template <int Half>
struct Tree {
  template <class Join>
  static __device__ void fold(float* values, Join join) {
    __syncthreads();
    if (threadIdx.x < Half) values[threadIdx.x] = join(values[threadIdx.x], values[threadIdx.x + Half]);
    Tree<Half / 2>::fold(values, join);
  }
};
template <>
struct Tree<0> {
  template <class Join>
  static __device__ void fold(float*, Join) { __syncthreads(); }
};

template <int Half>
__device__ void halve(float* values) {
  __syncthreads();
  if (threadIdx.x < Half) values[threadIdx.x] += values[threadIdx.x + Half];
  if constexpr (Half > 1) halve<Half / 2>(values);
}

__global__ void by_recursion(const float* in, float* out) {
  __shared__ float values[kThreads];
  values[threadIdx.x] = in[ID];
  halve<kThreads / 2>(values);
  if (threadIdx.x == 0) out[blockIdx.x] = values[0];
}

struct Reducer {
  int width;
  __device__ float sum(float value) const {
    __shared__ float partial[32];
    for (int distance = 16; distance; distance /= 2) value += __shfl_down_sync(~0u, value, distance);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    cooperative_groups::this_thread_block().sync();
    float total = 0;
    for (int warp = 0; warp < width / 32; ++warp) total += partial[warp];
    __syncthreads();
    return total;
  }
};

__global__ void by_a_member(const float* in, float* out, Reducer reducer) {
  const float mean = reducer.sum(in[ID]) / reducer.width;
  const float spread = reducer.sum(fabsf(in[ID] - mean));
  out[ID] = (in[ID] - mean) / spread;
}

__global__ void while_any(const float* in, float* out) {
  float value = in[ID];
  while (__syncthreads_or(value > 0.1f)) value /= 2;
  out[ID] = value;
}

__global__ void until_all(const float* in, float* out) {
  __shared__ int labels[kThreads];
  int label = in[ID] * 4, turns = 0;
  bool has_changed;
  do {
    labels[threadIdx.x] = label;
    __syncthreads();
    const int left = labels[threadIdx.x & ~1];
    has_changed = left < label;
    label = min(left, label);
    ++turns;
  } while (__syncthreads_count(has_changed) > 0);
  for (; !__syncthreads_and(label < 0); ++turns) label -= 3;
  out[ID] = label + turns;
}

int main() {
  fill();
  const float* const in = device_in;
  float* const out = device_out;
  SHOW(each<<<kBlocks, kThreads>>>([=] __device__(int i) {
    __shared__ float values[kThreads];
    values[threadIdx.x] = in[i];
    Tree<kThreads / 2>::fold(values, [](auto one, auto other) { return fmaxf(one, other); });
    out[i] = in[i] - values[0];
  }));
  SHOW(by_recursion<<<kBlocks, kThreads>>>(in, out));
  SHOW(by_a_member<<<kBlocks, kThreads>>>(in, out, Reducer{kThreads}));
  SHOW(while_any<<<kBlocks, kThreads>>>(in, out));
  SHOW(until_all<<<kBlocks, kThreads>>>(in, out));
  return finish();
}

// Barriers under control that is uniform, or that only sends threads to the kernel's end.
#include "compare.h"

#define T threadIdx.x
#define ROTATE(v) do { s[T] = v; __syncthreads(); v += s[(T + 37) % kThreads]; __syncthreads(); } while (0)

__global__ void loaded_trip_count(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  unsigned v = in[ID];
  for (unsigned k = 0; k < in[blockIdx.x] % 4; ++k) ROTATE(v);
  out[ID] = v;
}

__global__ void reused_counter(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  unsigned v = in[ID], i;
  for (i = T; i < 300; i += blockDim.x) v += in[i];
  for (i = 0; i < 3; ++i) {
    if (i == blockIdx.x) continue;
    if (i + 3 == blockIdx.x) break;
    ROTATE(v);
  }
  out[ID] = v + i;
}

__global__ void counter_and_sum_start_from_one_zero(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  unsigned sum = 0;
  for (unsigned k = 0; k < n % 11; ++k) {
    s[T] = in[ID + k];
    __syncthreads();
    sum += s[T ^ 37];
    __syncthreads();
  }
  out[ID] = sum;
}

__global__ void until_no_change(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  __shared__ bool changed;
  s[T] = in[ID];
  do {
    __syncthreads();
    if (T == 0) changed = false;
    const unsigned larger = max(s[T], s[T ^ 1]) / 2;
    __syncthreads();
    if (larger > 3) s[T] = larger, changed = true;
    else s[T] = 0;
    __syncthreads();
  } while (changed);
  out[ID] = s[T] + 1000;
}

__global__ void vote_in_condition(PARAMETERS) {
  unsigned v = in[ID], rounds = 0;
  while (__syncthreads_or(v > blockIdx.x)) v /= 2, ++rounds;
  if (!__syncthreads_and(v == 0)) rounds += 100;
  out[ID] = rounds + 1000 * __syncthreads_count(0.5f * (in[ID] % 3));
}

__global__ void vote_without_those_that_left(PARAMETERS) {
  if (in[ID] % 3 == 0) return;
  const int all = __syncthreads_and(in[ID] % 3 != 0), some = 7;
  const int count = __syncthreads_count(T < 100);
  out[ID] = all + some * count;
}

__global__ void guarded_locals(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  if (ID >= n) return;
  const unsigned* own = ID < n ? in + ID : nullptr;
  const unsigned a = *own, b = 1000 / (n - ID), pair[2] = {own[0] + 1, a};
  auto narrow = (unsigned char)own[0];
  uint2 both = make_uint2(*own, b);
  unsigned& result = out[ID];
  s[T] = a;
  __syncthreads();
  result = s[T / 2] + b + pair[a % 2] + sizeof(narrow) + both.x;
}

__global__ void barrier_in_last_branch(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  if (ID < n) {
    s[T] = in[ID];
    __syncthreads();
    out[ID] = s[T / 3];
  } else {
    out[ID] = 7;
  }
}

__global__ void threads_drop_out(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  s[T] = in[ID];
  for (unsigned width = kThreads / 2; width > 0; width /= 2) {
    __syncthreads();
    if (T >= width) return;
    s[T] += s[T + width];
  }
  out[blockIdx.x] = s[0];
}

__global__ void barrier_in_strided_loop(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  for (unsigned i = ID; i < 2 * n; i += gridDim.x * blockDim.x) {
    s[T] = in[i];
    __syncthreads();
    const unsigned v = s[T / 2];
    __syncthreads();
    if (v % 2) continue;
    out[i] += v;
  }
}

__global__ void only_survivor_changes_the_bound(PARAMETERS) {
  if (T != 70) return;
  unsigned* left = out + blockIdx.x;
  while (*left > 5) {
    *left /= 2;
    __syncthreads();
  }
}

__global__ void endless_if_nobody_is_left(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  if (ID >= 3 * kThreads) return;
  unsigned v = in[ID];
  for (unsigned k = blockIdx.x; k != 3; ++k) ROTATE(v);
  out[ID] = v;
}

__global__ void lambda_across_barrier(PARAMETERS) {
  extern __shared__ unsigned s[];
  unsigned sum = 0;
  auto add = [&](unsigned from) { if (from % 2) return; sum += s[from]; };
  s[T] = in[ID];
  __syncthreads();
  for (unsigned k = 0; k < 4; ++k) add((T + k) % kThreads);
  out[ID] = sum;
}

template <class Number, int kRounds>
__global__ void in_template(PARAMETERS) {
  __shared__ Number s[kThreads];
  Number v = in[ID];
  if (kRounds > 1) ROTATE(v);
  if constexpr (kRounds > 2) ROTATE(v);
  if (unsigned(__syncthreads_or(v > 750) != 0)) ROTATE(v);
  out[ID] = v;
}

__global__ void two_dimensions(PARAMETERS) {
  __shared__ alignas(alignof(uint4)) unsigned s[8][(2 + 2) * 4 + 1];
  if (threadIdx.y == 7) return;
  const unsigned own = blockIdx.x * kThreads + threadIdx.y * 16 + T;
  s[threadIdx.y][T] = in[own];
  __syncthreads();
  out[own] = s[T % 7][threadIdx.y];
}

extern "C" __global__ void with_c_linkage(PARAMETERS) {
  extern __shared__ unsigned c_words[];
  c_words[T] = in[ID];
  __syncthreads();
  out[ID] = c_words[kThreads - 1 - T];
}

__global__ void work_after_divergent_barrier(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  if (T < 64) {
    __syncthreads();
    out[ID] = s[T + 64];
  }
  s[T] = in[ID];
}

__global__ void barrier_in_switch(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  unsigned v = in[ID];
  switch (blockIdx.x % 3) {
    case 0: ROTATE(v);
    case 1: ROTATE(v);
  }
  out[ID] = v;
}

int main() {
  COMPARE(loaded_trip_count);
  COMPARE(reused_counter);
  COMPARE(counter_and_sum_start_from_one_zero);
  COMPARE(until_no_change);
  COMPARE(vote_in_condition);
  COMPARE(vote_without_those_that_left);
  COMPARE(guarded_locals);
  COMPARE(barrier_in_last_branch);
  COMPARE(threads_drop_out);
  COMPARE(barrier_in_strided_loop);
  COMPARE(only_survivor_changes_the_bound);
  COMPARE(endless_if_nobody_is_left);
  COMPARE(lambda_across_barrier);
  COMPARE(in_template<double, 3>);
  COMPARE_IN(dim3(16, 8), two_dimensions);
  COMPARE(with_c_linkage);
  COMPARE(work_after_divergent_barrier);  // refused: thread=divergent-barrier block=divergent-barrier
  COMPARE(barrier_in_switch);             // refused: thread=barrier
  return finish();
}

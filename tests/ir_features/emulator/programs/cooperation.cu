// Threads that work together: in a warp, in a block, and across blocks.
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include "scenario.h"

namespace cg = cooperative_groups;

template <class Body>
__global__ void each_thread(int* out, int* scratch, Body body) {
  out[blockIdx.x * blockDim.x + threadIdx.x] = body(int(threadIdx.x), scratch);
}

template <class Body, class Expected>
void compare(const char* text, int blocks, int threads, Body body, Expected expected) {
  int* out = managed<int>(blocks * threads);
  each_thread<<<blocks, threads>>>(out, managed<int>(256), body);
  wait();
  for (int i = 0; i < blocks * threads; ++i) {
    if (out[i] == int(expected(i))) continue;
    std::printf("%s: thread %d has %d, not %d\n", text, i, out[i], int(expected(i)));
    ++check_failures;
    return;
  }
}

#define GRID(blocks, threads, expected, ...)                                                     \
  compare(                                                                                       \
      #__VA_ARGS__, blocks, threads, [] __device__(int t, int* scratch) -> int { __VA_ARGS__; }, \
      [](int t) { return expected; })
#define BLOCK(threads, expected, ...) GRID(1, threads, expected, __VA_ARGS__)

SCENARIO(warp_operations) {
  BLOCK(64, t % 8 < 3 ? t : t - 3, return __shfl_up_sync(~0u, t, 3, 8));
  BLOCK(64, t % 16 > 10 ? t : t + 5, return __shfl_down_sync(~0u, t, 5, 16));
  BLOCK(64, t ^ 9, return __shfl_xor_sync(~0u, double(t), 9));
  BLOCK(64, t / 4 * 4 + 2, return __shfl_sync(~0u, t, 6, 4));
  BLOCK(32, t < 16 ? 3 : 19, return __shfl_sync(t < 16 ? 0xFFFFu : 0xFFFF0000u, t, 3, 16));
  BLOCK(40, t < 32 ? 0xAAAAAAAAu : 0xAAu, return __ballot_sync(~0u, t % 2));
  BLOCK(64, t < 32 ? 2 : 7, return __all_sync(~0u, t > 5) + 2 * __any_sync(~0u, t > 5) + 4 * __uni_sync(~0u, t > 5));
  BLOCK(32, 0xFFu << t / 8 * 8, return __match_any_sync(~0u, t / 8));
  BLOCK(64, t < 32 ? -1 : 0, int same; return __match_all_sync(~0u, t / 40, &same));
  BLOCK(32, 496 - 7, return __reduce_add_sync(~0u, t) + __reduce_min_sync(~0u, t - 7));
  BLOCK(32, t % 3 ? 0 : 0x49249249, return t % 3 ? 0 : __activemask());
  BLOCK(32, t < 4 ? -1 : 0xFFFFFFF0u, if (t < 4) return -1; return __ballot_sync(0xFFFFFFF0u, 1));
  BLOCK(32, t % 2 ? t / 2 : 0, return t % 2 ? cg::coalesced_threads().thread_rank() : 0);
  BLOCK(128, t / 64 * 64 + 63, return cg::tiled_partition<64>(cg::this_thread_block()).shfl(t, 63));
}

// Warp 1 produces and goes on; warp 0 waits for it; warp 2 takes no part.
__device__ int hand_over(int t) {
  __shared__ int box[32];
  if (t / 32 == 1) {
    box[t - 32] = t;
    asm volatile("bar.arrive 3, 64;" ::: "memory");
  } else if (t / 32 == 0) {
    asm volatile("bar.sync 3, 64;" ::: "memory");
    return box[t];
  }
  return 0;
}

__device__ __noinline__ void leave_if(bool condition) {
  if (condition) asm volatile("exit;");
}

__device__ int staged_copy(int t, int* global) {
  __shared__ int2 staged[32];
  global[2 * t] = global[2 * t + 1] = t + 1;
  __pipeline_memcpy_async(&staged[t], global + 2 * t, 8, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  return staged[31 - t].x + 100 * staged[t].y;
}

__device__ int bulk_copy(int t, int* global) {
  __shared__ alignas(16) int staged[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (t == 0) init(&barrier, 64);
  __syncthreads();
  global[t] = 3 * t;
  barrier.arrive_and_wait();
  if (t == 40) cuda::memcpy_async(staged, global, cuda::aligned_size_t<16>(sizeof staged), barrier);
  barrier.arrive_and_wait();
  return staged[63 - t];
}

SCENARIO(barriers) {
  BLOCK(64, 3 * (63 - t), return bulk_copy(t, scratch));
  BLOCK(96, t < 32 ? t + 32 : 0, return hand_over(t));
  BLOCK(100, 34 + 2000,
        return __syncthreads_count(t % 3 == 0) + 1000 * __syncthreads_and(t) + 2000 * __syncthreads_or(t == 99));
  BLOCK(96, t % 2 || t >= 64 ? 0 : 32, leave_if(t % 2 || t >= 64); return __syncthreads_count(1));
  BLOCK(32, 32 - t, return staged_copy(t, scratch));
}

#define AFTER_ALL(update, result) \
  update;                         \
  __syncthreads();                \
  return result

SCENARIO(atomics) {
  BLOCK(64, 2016, AFTER_ALL(atomicAdd(scratch, t), *scratch));
  BLOCK(64, 1008, AFTER_ALL(atomicAdd((double*)scratch, t * 0.5), *(double*)scratch));
  BLOCK(64, 64 + 2 * 128,
        AFTER_ALL(atomicAdd((__half2*)scratch, __floats2half2_rn(1, 2)),
                  __low2float(*(__half2*)scratch) + 2 * __high2float(*(__half2*)scratch)));
  BLOCK(64, 192,
        AFTER_ALL(atomicAdd((float2*)scratch, make_float2(1, 2)), ((float*)scratch)[0] + ((float*)scratch)[1]));
  BLOCK(64, -40, AFTER_ALL(atomicMin(scratch, t - 40), *scratch));
  BLOCK(64, -1, AFTER_ALL(atomicMax((unsigned*)scratch, unsigned(t - 40)), *scratch));
  BLOCK(64, 64 % 10, AFTER_ALL(atomicInc((unsigned*)scratch, 9), *scratch));
  BLOCK(64, 10 - 64 % 10, AFTER_ALL(atomicDec((unsigned*)scratch, 9), *scratch));
  BLOCK(40, 0xFFFFFF00u, AFTER_ALL(atomicXor(scratch, 1 << t % 32), *scratch));
  BLOCK(64, 1, return __syncthreads_count(atomicCAS(scratch, 0, t + 1) == 0));
}

// Each block waits for one neighbour, so in one of the orders all have to be resident.
__device__ int pass_along(volatile int* flags, int step) {
  const int from = int(blockIdx.x) + step;
  __shared__ int received;
  if (threadIdx.x == 0) {
    received = 0;
    while (from >= 0 && from < gridDim.x && !(received = flags[from])) {
    }
    flags[blockIdx.x] = received + 1;
  }
  __syncthreads();
  return received;
}

__device__ int count_under_lock(int* words) {
  while (atomicExch(words, 1)) __nanosleep(20);
  ((volatile int*)words)[1] += 1;
  atomicExch(words, 0);
  __syncthreads();
  return words[1];
}

__device__ int wait_while_counting(int t, int* words) {
  if (t == 63) atomicExch(words, 1);
  while (!*(volatile int*)words) atomicAdd(words + 1, 1);
  return 1;
}

__global__ void reverse_grid(int* data, int* out) {
  const cg::grid_group grid = cg::this_grid();
  data[grid.thread_rank()] = grid.thread_rank();
  grid.sync();
  out[grid.thread_rank()] = data[grid.size() - 1 - grid.thread_rank()];
}

SCENARIO(waits) {
  GRID(20, 33, t / 33, return pass_along(scratch, -1));
  GRID(20, 33, 19 - t / 33, return pass_along(scratch, 1));
  BLOCK(64, 64, return count_under_lock(scratch));
  BLOCK(64, 1, return wait_while_counting(t, scratch));

  int *data = managed<int>(640), *out = managed<int>(640);
  void* arguments[] = {&data, &out};
  CHECK(cudaLaunchCooperativeKernel((void*)reverse_grid, 10, 64, arguments));
  wait();
  for (int i = 0; i < 640; ++i) EXPECT(out[i] == 639 - i);
  EXPECT(cudaLaunchCooperativeKernel((void*)reverse_grid, 100000, 64, arguments) == cudaErrorCooperativeLaunchTooLarge);
  cudaGetLastError();
}

// A scan that relies on the lanes of a warp moving together.
__device__ int unsynchronised_scan(int t, int steps) {
  __shared__ volatile int sums[64];
  sums[t] = 1;
#pragma unroll 1
  for (int step = 1; step < steps; step *= 2)
    if (t % 32 >= step) sums[t] = sums[t] + sums[t - step];
  return sums[t / 32 * 32 + 31 - t % 32];
}

SCENARIO(warp_synchronous) { BLOCK(64, 32 - t % 32, return unsynchronised_scan(t, blockDim.x / 2)); }

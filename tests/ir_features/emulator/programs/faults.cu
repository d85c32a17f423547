// Kernels that are wrong, each in one way.
#include <cassert>

#include "scenario.h"

__global__ void copy_neighbour(int* out, int step, bool has_barrier) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  if (has_barrier) __syncthreads();
  out[threadIdx.x] = tile[min(max(int(threadIdx.x) + step, 0), 63)];
}

static void check_neighbours(int step, bool has_barrier) {
  int* out = managed<int>(64);
  copy_neighbour<<<1, 64>>>(out, step, has_barrier);
  wait();
  for (int i = 0; i < 64; ++i) EXPECT(out[i] == std::min(std::max(i + step, 0), 63));
}

SCENARIO(barrier_present) { check_neighbours(1, true), check_neighbours(-1, true); }
SCENARIO(no_barrier_reading_right) { check_neighbours(1, false); }
SCENARIO(no_barrier_reading_left) { check_neighbours(-1, false); }

__global__ void fill(float* data, int shift) { data[int(blockIdx.x * blockDim.x + threadIdx.x) + shift] = 1; }

SCENARIO(overrun) { fill<<<2, 64>>>(managed<float>(127), 0); }
SCENARIO(underrun) { fill<<<2, 64>>>(managed<float>(128), -1); }
SCENARIO(null_pointer) { fill<<<1, 1>>>(nullptr, 0); }
SCENARIO(host_pointer) { fill<<<1, 1>>>(new float, 0); }

SCENARIO(use_after_free) {
  float* data = managed<float>(64);
  CHECK(cudaFree(data));
  managed<float>(64);
  fill<<<1, 64>>>(data, 0);
}

__global__ void copy_vector(const float* in, float* out) { *(float4*)out = *(const float4*)in; }

SCENARIO(misaligned_vector) { copy_vector<<<1, 1>>>(managed<float>(8) + 1, managed<float>(4)); }
SCENARIO(vector_past_end) { copy_vector<<<1, 1>>>(managed<float>(3), managed<float>(4)); }

__global__ void read_shared(unsigned* out, int index) {
  extern __shared__ unsigned words[];
  out[blockIdx.x] = words[index];
  words[index] = 0;
}

SCENARIO(shared_overrun) { read_shared<<<1, 1, 64>>>(managed<unsigned>(1), 16); }
SCENARIO(shared_underrun) { read_shared<<<1, 1, 64>>>(managed<unsigned>(1), -1); }

SCENARIO(poisoned_shared) {
  unsigned* out = managed<unsigned>(2);
  read_shared<<<2, 1, 64>>>(out, 15);
  wait();
  EXPECT(out[0] == 0xFBFBFBFB && out[1] == 0xFBFBFBFB);
}

__global__ void index_local(int* data, int index) {
  int table[8];
  for (int i = 0; i < 8; ++i) table[i] = data[i];
  data[0] = table[index];
}

SCENARIO(local_overrun) { index_local<<<1, 1>>>(managed<int>(8), 8); }

__device__ __noinline__ int descend(volatile int* depth) { return *depth < 0 ? 0 : descend(depth) * 3 + *depth; }
__global__ void recurse(int* depth) { *depth = descend(depth); }

SCENARIO(stack_overflow) { recurse<<<1, 1>>>(managed<int>(1)); }

__global__ void require(int value) { assert(value == 1); }
__global__ void give_up() { __trap(); }
__global__ void call(void (*function)()) { function(); }
__global__ void shuffle_without_self(int* out) { *out = __shfl_sync(2, 0, 1); }

SCENARIO(failed_assert) { require<<<1, 1>>>(2); }
SCENARIO(trap) { give_up<<<1, 1>>>(); }
SCENARIO(null_function) { call<<<1, 1>>>(nullptr); }
SCENARIO(lane_outside_mask) { shuffle_without_self<<<1, 2>>>(managed<int>(1)); }

SCENARIO(error_stays_until_reset) {
  fill<<<1, 1>>>(nullptr, 0);
  float* data;
  EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  EXPECT(cudaGetLastError() == cudaErrorIllegalAddress);
  EXPECT(cudaMalloc(&data, 4) == cudaErrorIllegalAddress);
  CHECK(cudaDeviceReset());
  data = managed<float>(64);
  fill<<<1, 64>>>(data, 0);
  wait();
  EXPECT(data[63] == 1);
}

__global__ void wait_crosswise(int* out) {
  if (threadIdx.x == 0)
    *out = __shfl_sync(~0u, 1, 0);
  else
    __syncthreads();
}

__global__ void wait_for_nobody(int* flag) {
  while (atomicAdd(flag, 0) == 0) {
  }
}

__global__ void split_barrier(volatile int* out) {
  if (threadIdx.x % 2) {
    out[0] = 1;
    __syncthreads();
    out[1] = 1;
  } else {
    __syncthreads();
    atomicAdd((int*)out, 1);
  }
}

SCENARIO(barrier_deadlock) { wait_crosswise<<<1, 32>>>(managed<int>(1)); }
SCENARIO(spin_deadlock) { wait_for_nobody<<<2, 2>>>(managed<int>(1)); }
SCENARIO(divergent_barrier) { split_barrier<<<1, 32>>>(managed<int>(2)); }

__global__ void exotic(unsigned* out, bool is_reached) {
  if (is_reached) asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(*out));
}

SCENARIO(unknown_instruction) { exotic<<<1, 32>>>(managed<unsigned>(1), true); }
SCENARIO(unknown_instruction_not_reached) { exotic<<<1, 32>>>(managed<unsigned>(1), false); }

SCENARIO(unknown_function) {
  cudaIpcMemHandle_t handle;
  cudaIpcGetMemHandle(&handle, nullptr);
}

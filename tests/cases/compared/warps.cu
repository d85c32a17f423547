// Warp operations, cooperative groups and volatile code that counts on lockstep.
// order: lockstep
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_pipeline_primitives.h>

#include "compare.h"

namespace cg = cooperative_groups;

__global__ void warp_per_row(PARAMETERS) {
  const int row = int(ID) / 32;
  if (row >= n / 32) return;
  unsigned v = in[ID];
  for (int offset = 16; offset > 0; offset /= 2) v += __shfl_xor_sync(~0u, v, offset);
  out[ID] = v;
}

__global__ void shuffle_in_condition(PARAMETERS) {
  if (__shfl_xor_sync(~0u, threadIdx.x + blockIdx.x, 1) % 3) out[ID] = in[ID] + 100;
}

__global__ void under_its_own_ballot(PARAMETERS) {
  const unsigned mask = __ballot_sync(~0u, ID < n);
  if (ID < n) {
    unsigned v = in[ID];
    v += __shfl_sync(mask, v, 0);
    out[ID] = v + __shfl_sync(mask, v, 1);
  }
}

__global__ void counts_active_lanes(PARAMETERS) {
  if (in[ID] % 3) return;
  const unsigned mask = __activemask();
  if (ID % 32 == __ffs(mask) - 1) atomicAdd(out + blockIdx.x, __popc(mask));
  __syncwarp(mask);
}

__global__ void loop_until_warp_agrees(PARAMETERS) {
  unsigned v = in[ID], rounds = 0;
  while (__any_sync(~0u, v > 0)) v /= 3, ++rounds;
  out[ID] = rounds + __reduce_add_sync(~0u, in[ID]);
}

__device__ void last_steps(volatile unsigned* s, unsigned t) {
  for (unsigned width = 32; width > 0; width /= 2) s[t] += s[t + width];
}

__global__ void volatile_tail(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  s[threadIdx.x] = ID < n ? in[ID] : 0;
  __syncthreads();
  if (threadIdx.x < 64) s[threadIdx.x] += s[threadIdx.x + 64];
  __syncthreads();
  if (threadIdx.x < 32) last_steps(s, threadIdx.x);
  if (threadIdx.x == 0) out[blockIdx.x] = s[0];
}

__global__ void volatile_global(PARAMETERS) {
  volatile unsigned* v = out;
  if (ID < n && ID % 32 < 31) {
    v[ID] = in[ID] + 1;
    v[ID] += v[ID + 1];
  }
}

__device__ unsigned rank_in(const cg::thread_block& block) { return block.group_index().x * block.size() + block.thread_rank(); }

__global__ void block_handle(PARAMETERS) {
  cg::thread_block block = cg::this_thread_block();
  __shared__ unsigned s[kThreads];
  if (rank_in(block) >= n) return;
  s[block.thread_index().x] = in[rank_in(block)];
  cg::sync(block);
  out[ID] = s[block.thread_rank() / 2];
  cg::this_thread_block().sync();
}

__global__ void grid_handle(PARAMETERS) {
  const cg::grid_group grid = cg::this_grid();
  for (auto i = grid.thread_rank(); i < 3 * n; i += grid.size()) out[i] += grid.block_rank() * grid.num_blocks();
}

__global__ void copies_asynchronously(PARAMETERS) {
  __shared__ unsigned s[2][kThreads];
  __pipeline_memcpy_async(&s[0][threadIdx.x], in + ID, 4);
  __pipeline_commit();
  __pipeline_memcpy_async(&s[1][threadIdx.x], in, 4);  // never awaited
  __pipeline_commit();
  __pipeline_wait_prior(1);
  __syncthreads();
  out[ID] = s[0][threadIdx.x ^ 37];
}

__global__ void tiles(PARAMETERS) {
  const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  out[ID] = cg::reduce(tile, in[ID], cg::plus<unsigned>()) + tile.shfl_down(in[ID], 1);
}

__global__ void lanes_that_left(PARAMETERS) {
  if (ID >= n) return;
  out[ID] = __shfl_sync(~0u, in[ID], 0);
}

__global__ void ballot_of_another_condition(PARAMETERS) {
  const unsigned mask = __ballot_sync(~0u, ID < n + 9);
  if (ID < n) out[ID] = __shfl_sync(mask, in[ID], 0);
}

int main() {
  COMPARE(warp_per_row);
  COMPARE(shuffle_in_condition);
  COMPARE(under_its_own_ballot);
  COMPARE(counts_active_lanes);
  COMPARE(loop_until_warp_agrees);
  COMPARE(volatile_tail);
  COMPARE(volatile_global);
  COMPARE(block_handle);
  COMPARE(grid_handle);
  COMPARE(tiles);
  COMPARE(copies_asynchronously);        // refused: thread=unknown-instruction
  COMPARE(lanes_that_left);              // refused: thread=warp-operation block=warp-operation
  COMPARE(ballot_of_another_condition);  // refused: thread=warp-operation block=warp-operation
  return finish();
}

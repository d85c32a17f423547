// Finds the logical thread for a twin that has a launch of its own. Written as copies.cuh is.
// The hook lays the merged threads out in a box, and cuts that into blocks: see remapping.h.
namespace clangpass {

// A physical thread's place in the box, whose first axis is the one that lanes follow.
__device__ __forceinline__ uint3 place_in_box() {
  uint3 thread, block, size;
  asm("mov.u32 %0, %%tid.x; // clangpass" : "=r"(thread.x));
  asm("mov.u32 %0, %%tid.y; // clangpass" : "=r"(thread.y));
  asm("mov.u32 %0, %%tid.z; // clangpass" : "=r"(thread.z));
  asm("mov.u32 %0, %%ctaid.x; // clangpass" : "=r"(block.x));
  asm("mov.u32 %0, %%ctaid.y; // clangpass" : "=r"(block.y));
  asm("mov.u32 %0, %%ctaid.z; // clangpass" : "=r"(block.z));
  asm("mov.u32 %0, %%ntid.x; // clangpass" : "=r"(size.x));
  asm("mov.u32 %0, %%ntid.y; // clangpass" : "=r"(size.y));
  asm("mov.u32 %0, %%ntid.z; // clangpass" : "=r"(size.z));
  return uint3{block.x * size.x + thread.x, block.y * size.y + thread.y, block.z * size.z + thread.z};
}

// The place along x, y and z of the program's launch. `Lane` counts the built-ins from threadIdx.x to blockIdx.z.
template <unsigned Lane>
__device__ __forceinline__ uint3 place_in_launch() {
  const uint3 at = ::clangpass::place_in_box();
  return Lane % 3 == 0 ? at : Lane % 3 == 1 ? uint3{at.y, at.x, at.z} : uint3{at.y, at.z, at.x};
}

struct MergedLaunch {
  dim3 block_dim, grid_dim;  // as the program gave them
  uint3 threads, blocks;
};

template <class Threads, class Blocks>
__device__ __forceinline__ MergedLaunch merged_launch(Shape shape) {
  const dim3 block(shape.block_x, shape.block_y & 0xffff, shape.block_y >> 16);
  const dim3 grid(shape.grid_x, shape.grid_y & 0xffff, shape.grid_y >> 16);
  return MergedLaunch{block, grid, uint3{(block.x + Threads::x - 1) / Threads::x, (block.y + Threads::y - 1) / Threads::y, block.z},
                      uint3{(grid.x + Blocks::x - 1) / Blocks::x, (grid.y + Blocks::y - 1) / Blocks::y, grid.z}};
}

// The blocks at the box's far edges reach past it.
template <class Threads, class Blocks, unsigned Lane>
__device__ __forceinline__ bool is_past_launch(Shape shape) {
  const MergedLaunch all = ::clangpass::merged_launch<Threads, Blocks>(shape);
  const uint3 at = ::clangpass::place_in_launch<Lane>();
  return (at.x >= all.threads.x * all.blocks.x) | (at.y >= all.threads.y * all.blocks.y) | (at.z >= all.threads.z * all.blocks.z);
}

// Where the kernel only puts the two together again, the compiler drops all this.
__device__ __forceinline__ void take_apart(unsigned place, unsigned size, unsigned& slow, unsigned& fast) {
  slow = size & (size - 1) ? place / size : place >> ::__popc(size - 1);
  fast = place - slow * size;
}

template <bool BlocksFirst>
__device__ __forceinline__ void locate(unsigned place, unsigned threads, unsigned blocks, unsigned& thread, unsigned& block) {
  if (BlocksFirst) ::clangpass::take_apart(place, blocks, thread, block);
  else ::clangpass::take_apart(place, threads, block, thread);
}

template <class Threads, class Blocks, unsigned Lane>
__device__ __forceinline__ Copies first_remapped_copy(Shape shape) {
  const MergedLaunch all = ::clangpass::merged_launch<Threads, Blocks>(shape);
  const uint3 at = ::clangpass::place_in_launch<Lane>();
  uint3 thread, block;
  ::clangpass::locate<Lane == 3>(at.x, all.threads.x, all.blocks.x, thread.x, block.x);
  ::clangpass::locate<Lane == 4>(at.y, all.threads.y, all.blocks.y, thread.y, block.y);
  ::clangpass::locate<Lane == 5>(at.z, all.threads.z, all.blocks.z, thread.z, block.z);
  const uint2 threads{all.threads.x, all.threads.y}, blocks{all.blocks.x, all.blocks.y};
  return ::clangpass::at_runs<Threads, Blocks>(Copies{thread, block, all.block_dim, all.grid_dim, threads, blocks, 0});
}

}  // namespace clangpass

"""The headers and helpers that fuzzed kernels use. A program gets those that it mentions."""

import re

# Each may mention only those above it.
DEFINITIONS = {
    "assert": "#include <cassert>",
    "__half": "#include <cuda_fp16.h>",
    "__half2": "#include <cuda_fp16.h>",
    "cg": "#include <cooperative_groups.h>\nnamespace cg = cooperative_groups;",
    "FLAT": "#define FLAT(index, size) ((index.z * size.y + index.y) * size.x + index.x)",
    "COLUMN": "#define COLUMN (blockIdx.x * blockDim.x + threadIdx.x)",
    "SYNC": "#define SYNC() do { __syncthreads(); } while (0)",
    "SWAP": "#define SWAP(a, b) { unsigned &left = a, &right = b, old = left; left = right; right = old; }",
    "mix": "__device__ unsigned mix(unsigned a, unsigned b) { return a * 31 + (b >> 3); }",
    "peek": "__device__ unsigned peek(const unsigned* p, unsigned i) { return p[i % 64]; }",
    "fold": "__device__ unsigned fold(unsigned long long v) { return v ^ v >> 32; }",
    "blend": "__device__ float blend(float a, float b, float x) { return a * b + (1 - a) * x; }",
    "zero": "template <class V> __device__ V zero() { return V{}; }",
    "element_at": "template <class V, class I> __device__ V element_at(const V* p, I at) { return p[at]; }",
    "wrap_forward": "template <class I, class N> __device__ void wrap_forward(I& at, N n) { if (++at >= n) at = 0; }",
    "Rgb": "struct Rgb { unsigned char red, green, blue; };",
    "Sample": "struct Sample { short level; unsigned char tag, flags; };",
    "bump": "__device__ void bump(unsigned& v) { v += 7; }",
    "take": "__device__ unsigned take(unsigned* p) { return (*p)++; }",
    "Tally": """struct Tally {
  unsigned total;
  __device__ explicit Tally(unsigned first) : total(first) {}
  __device__ void add(unsigned v) { total = total * 3 + v; }
};""",
    "Receipt": """struct Receipt {
  unsigned* to;
  unsigned amount;
  __device__ ~Receipt() { *to = *to * 5 + amount; }
};""",
    "thread_rank": "__device__ unsigned thread_rank() { return FLAT(threadIdx, blockDim); }",
    "block_rank": "__device__ __forceinline__ unsigned block_rank() { return FLAT(blockIdx, gridDim); }",
    "block_size": "inline __device__ unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }",
    "grid_rank": "static __device__ unsigned grid_rank() { return block_rank() * block_size() + thread_rank(); }",
    "far_column": "__device__ __noinline__ unsigned far_column(unsigned a) { return a + COLUMN; }",
    "where": """namespace where {
__device__ unsigned along(unsigned a) { return a ^ threadIdx.x; }
__device__ unsigned along(Pair p) { return p.first + blockIdx.x * gridDim.x; }
}""",
    "axis": "template <int N> __device__ unsigned axis() { return N ? threadIdx.y + blockIdx.y : threadIdx.x; }",
    "plus_block": "template <class V> __device__ V plus_block(V a) { return a + blockIdx.x + gridDim.y; }",
    "Locator": """struct Locator {
  unsigned scale;
  __device__ unsigned column() const { return scale * threadIdx.x + blockIdx.x; }
  __device__ unsigned operator()(unsigned a) const { return a + scale * blockDim.x; }
  static __device__ unsigned row() { return blockIdx.y * blockDim.y + threadIdx.y; }
};""",
    "Origin": """struct Origin {
  unsigned at;
  __device__ Origin(unsigned a) : at(a + threadIdx.x) { at ^= blockIdx.x; }
};""",
    "Preset": "struct Preset { unsigned lane = threadIdx.x, group = blockIdx.x; };",
    "shifted": "__device__ unsigned shifted(unsigned a, unsigned by = threadIdx.x + blockIdx.x) { return a * 3 + by; }",
    "wait_for_all": "__device__ void wait_for_all() { __syncthreads(); }",
    "wait_far": "__device__ __noinline__ void wait_far() { __syncthreads(); }",
    "wait_times": "template <int N> __device__ void wait_times() { for (int i = 0; i < N; ++i) wait_for_all(); }",
    "Crew": "struct Crew { __device__ void wait() const { __syncthreads(); } };",
    "Fence": "struct Fence { __device__ Fence() { __syncthreads(); } };",
    "LateFence": "struct LateFence { __device__ ~LateFence() { __syncthreads(); } };",
    "count_present": "__device__ int count_present() { return __syncthreads_count(1); }",
    "Census": "struct Census { int present = count_present(); };",
    "turnout": "__device__ unsigned turnout(int present = count_present()) { return present; }",
    "common_slots": "__shared__ unsigned common_slots[256];",
    "scratch": "template <class V> __device__ V* scratch() { __shared__ V slots[256]; return slots; }",
    "dynamic_slots": "__device__ unsigned* dynamic_slots() { extern __shared__ unsigned slots[]; return slots; }",
    "rotate": """__device__ unsigned rotate(unsigned v, unsigned by) {
  __shared__ unsigned slots[256];
  slots[thread_rank()] = v;
  __syncthreads();
  return slots[(thread_rank() + by) % block_size()];
}""",
    "block_sum": """template <class V> __device__ V block_sum(V v) {
  __shared__ V slots[256];
  const unsigned me = thread_rank();
  slots[me] = v;
  for (unsigned step = 1; step < block_size(); step *= 2) {
    __syncthreads();
    if (me % (2 * step) == 0 && me + step < block_size()) slots[me] += slots[me + step];
  }
  __syncthreads();
  return slots[0];
}""",
    "warp_sum": """__device__ unsigned warp_sum(unsigned v) {
  for (int step = 16; step; step /= 2) v += __shfl_xor_sync(~0u, v, step);
  return v;
}""",
    "group_rank": "template <class G> __device__ unsigned group_rank(const G& group) { return group.thread_rank(); }",
}


def needed_by(text: str) -> list[str]:
    needed: list[str] = []
    for name, definition in reversed(DEFINITIONS.items()):
        if re.search(rf"(?<![.\w]){name}\b", text):
            needed.insert(0, definition)
            text += f"\n{definition}"
    return needed

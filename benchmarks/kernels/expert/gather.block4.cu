// Four index loads go out together, then four table loads, so four elements wait on memory twice, not eight times.
#include "benchmark.h"

// Launched with a quarter of the blocks, rounded up. Block b stands for logical blocks b + k * gridDim.x,
// of which only those below `blocks`, the original grid size, exist.
__global__ void gather_block4(const float* table, const int* index, float* out, int n, unsigned blocks) {
  int i[4];
  bool active[4];
  for (int k = 0; k < 4; ++k) {
    unsigned block = blockIdx.x + k * gridDim.x;
    i[k] = block * blockDim.x + threadIdx.x;
    active[k] = block < blocks && i[k] < n;
  }
  if (active[0] && active[1] && active[2] && active[3]) {
    // out may overlap the inputs: each load moves only above the stores of other logical threads.
    int slot[4];
    float value[4];
    for (int k = 0; k < 4; ++k) slot[k] = index[i[k]];
    for (int k = 0; k < 4; ++k) value[k] = table[slot[k]];
    for (int k = 0; k < 4; ++k) out[i[k]] = value[k];
  } else {
    for (int k = 0; k < 4; ++k)
      if (active[k]) out[i[k]] = table[index[i[k]]];
  }
}

void describe(Problem& problem) {
  const auto table = problem.next<float>();
  const auto index = problem.next<int>();
  const auto out = problem.next<float>();
  const int n = out.count, blocks = blocks_for(n, 256);
  problem.launch([=] { gather_block4<<<blocks_for(blocks, 4), 256>>>(table.data, index.data, out.data, n, blocks); });
}

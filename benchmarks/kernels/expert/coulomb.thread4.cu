// Four points of one block share one loop over the atoms, so each atom is loaded once instead of four times.
#include "benchmark.h"

__device__ __forceinline__ float term(float4 atom, float x, float y) {
  float dx = x - atom.x, dy = y - atom.y, dz = atom.z;
  return atom.w * rsqrtf(dx * dx + dy * dy + dz * dz);
}

// Launched with a quarter of the threads per block. Thread t stands for logical threads t + k * blockDim.x.
__global__ void potential_thread4(const float4* atoms, int count, const float* px, const float* py, float* out, int n) {
  int i[4];
  bool active[4];
  for (int k = 0; k < 4; ++k) {
    i[k] = (4 * blockIdx.x + k) * blockDim.x + threadIdx.x;
    active[k] = i[k] < n;
  }
  if (active[0] && active[1] && active[2] && active[3]) {
    // out may overlap the inputs: each load moves only above the stores of other logical threads.
    float x[4], y[4], sum[4] = {};
    for (int k = 0; k < 4; ++k) x[k] = px[i[k]];
    for (int k = 0; k < 4; ++k) y[k] = py[i[k]];
    for (int j = 0; j < count; ++j) {
      float4 atom = atoms[j];
      for (int k = 0; k < 4; ++k) sum[k] += term(atom, x[k], y[k]);
    }
    float old[4];
    for (int k = 0; k < 4; ++k) old[k] = out[i[k]];
    for (int k = 0; k < 4; ++k) out[i[k]] = old[k] + sum[k];
  } else {
#pragma unroll
    for (int k = 0; k < 4; ++k)
      if (active[k]) {
        float x = px[i[k]], y = py[i[k]], sum = 0.0f;
        for (int j = 0; j < count; ++j) sum += term(atoms[j], x, y);
        out[i[k]] += sum;
      }
  }
}

void describe(Problem& problem) {
  const auto atoms = problem.next<float4>();
  const auto px = problem.next<float>();
  const auto py = problem.next<float>();
  const auto out = problem.next<float>();
  const int n = out.count;
  problem.launch([=] {
    potential_thread4<<<blocks_for(n, 256), 256 / 4>>>(atoms.data, atoms.count, px.data, py.data, out.data, n);
  });
}

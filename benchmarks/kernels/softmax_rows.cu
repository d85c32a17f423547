// A block takes the softmax of a row, in three passes with two trees in shared memory.
#include "benchmark.h"

constexpr int kThreads = 256;

__global__ void softmax(const float* logits, float* out, int classes) {
  __shared__ float scratch[kThreads];
  const int t = threadIdx.x;
  logits += (size_t)blockIdx.x * classes;
  out += (size_t)blockIdx.x * classes;

  float largest = -INFINITY;
  for (int c = t; c < classes; c += blockDim.x) largest = fmaxf(largest, logits[c]);
  scratch[t] = largest;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half) scratch[t] = fmaxf(scratch[t], scratch[t + half]);
    __syncthreads();
  }
  largest = scratch[0];
  __syncthreads();

  float sum = 0.0f;
  for (int c = t; c < classes; c += blockDim.x) sum += expf(logits[c] - largest);
  scratch[t] = sum;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half) scratch[t] += scratch[t + half];
    __syncthreads();
  }

  for (int c = t; c < classes; c += blockDim.x) out[c] = expf(logits[c] - largest) / scratch[0];
}

void describe(Problem& problem) {
  const int rows = problem.size(1 << 16, 16), classes = 1000;
  const float* logits = problem.floats(rows * classes);
  float* out = problem.floats(rows * classes);
  problem.launch([=] { softmax<<<rows, kThreads>>>(logits, out, classes); });
}

// Normalises a batch of images by each channel's statistics. A division finds the channel.
#include "benchmark.h"

__global__ void batch_norm(const float* in, float* out, const float* mean, const float* variance, int channels,
                           int pixels, int total) {
  int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= total) return;
  int c = (index / pixels) % channels;
  out[index] = (in[index] - mean[c]) / sqrtf(variance[c] + 1e-5f);
}

void describe(Problem& problem) {
  const int channels = problem.size(256, 4), pixels = problem.size(56 * 56, 32 * 32);
  const int total = problem.size(64, 2) * channels * pixels;
  const float* in = problem.floats(total);
  float* out = problem.floats(total);
  const float* mean = problem.floats(channels);
  const float* variance = problem.floats(channels);
  problem.streams(2 * sizeof(float) * total);
  problem.launch([=] {
    batch_norm<<<blocks_for(total, 512), 512>>>(in, out, mean, variance, channels, pixels, total);
  });
}

// CUB's transform, of floats.
#include <cub/device/device_transform.cuh>

#include "benchmark.h"

struct LeakyRelu {
  float slope;
  __device__ float operator()(float x) const { return x > 0 ? x : slope * x; }
};

void describe(Problem& problem) {
  const auto in = problem.next<float>();
  const auto out = problem.next<float>();
  problem.launch([=] { cub::DeviceTransform::Transform(in.data, out.data, out.count, LeakyRelu{0.01f}); });
}

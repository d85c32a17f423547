// CUB's transform, in place.
#include <cub/device/device_transform.cuh>

#include "benchmark.h"

struct Saxpy {
  float a;
  __device__ float operator()(float x, float y) const { return a * x + y; }
};

void describe(Problem& problem) {
  const auto x = problem.next<float>();
  const auto y = problem.next<float>();
  problem.launch([=] {
    cub::DeviceTransform::Transform(cuda::std::make_tuple(x.data, y.data), y.data, y.count, Saxpy{2.5f});
  });
}

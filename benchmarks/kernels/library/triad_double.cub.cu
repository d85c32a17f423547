// CUB's transform, of two arrays of doubles.
#include <cub/device/device_transform.cuh>

#include "benchmark.h"

struct Triad {
  double scalar;
  __device__ double operator()(double b, double c) const { return b + scalar * c; }
};

void describe(Problem& problem) {
  const auto a = problem.next<double>();
  const auto b = problem.next<double>();
  const auto c = problem.next<double>();
  problem.launch([=] {
    cub::DeviceTransform::Transform(cuda::std::make_tuple(b.data, c.data), a.data, a.count, Triad{0.4});
  });
}

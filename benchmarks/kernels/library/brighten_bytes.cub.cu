// CUB's transform, of bytes.
#include <cub/device/device_transform.cuh>

#include "benchmark.h"

struct Brighten {
  int amount;
  __device__ unsigned char operator()(unsigned char pixel) const { return min(pixel + amount, 255); }
};

void describe(Problem& problem) {
  const auto in = problem.next<unsigned char>();
  const auto out = problem.next<unsigned char>();
  problem.launch([=] { cub::DeviceTransform::Transform(in.data, out.data, out.count, Brighten{60}); });
}

// CUB's transform, of three-byte pixels.
#include <cub/device/device_transform.cuh>

#include "benchmark.h"

struct Luminance {
  __device__ unsigned char operator()(uchar3 p) const { return (77 * p.x + 150 * p.y + 29 * p.z) >> 8; }
};

void describe(Problem& problem) {
  const auto image = problem.next<uchar3>();
  const auto grey = problem.next<unsigned char>();
  problem.launch([=] { cub::DeviceTransform::Transform(image.data, grey.data, grey.count, Luminance{}); });
}

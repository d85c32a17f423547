// CUB's transform, of two arrays of halves.
#include <cuda_fp16.h>

#include <cub/device/device_transform.cuh>

#include "benchmark.h"

struct Add {
  __device__ __half operator()(__half a, __half b) const { return __hadd(a, b); }
};

void describe(Problem& problem) {
  const auto a = problem.next<__half>();
  const auto b = problem.next<__half>();
  const auto c = problem.next<__half>();
  problem.launch([=] {
    cub::DeviceTransform::Transform(cuda::std::make_tuple(a.data, b.data), c.data, c.count, Add{});
  });
}

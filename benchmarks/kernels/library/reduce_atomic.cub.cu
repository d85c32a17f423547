// CUB's sum of a whole array. Its scratch memory is allocated once, outside the timing.
#include <cub/device/device_reduce.cuh>

#include "benchmark.h"

void describe(Problem& problem) {
  const auto in = problem.next<unsigned>();
  const auto total = problem.next<unsigned>();
  void* scratch = nullptr;
  size_t bytes = 0;
  cub::DeviceReduce::Sum(scratch, bytes, in.data, total.data, in.count);
  cudaMalloc(&scratch, bytes);
  problem.launch([=]() mutable { cub::DeviceReduce::Sum(scratch, bytes, in.data, total.data, in.count); });
}

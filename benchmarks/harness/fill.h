// Makes an array's first contents on the host's cores, and uploads them through one reused buffer.
#pragma once

#include <algorithm>
#include <thread>

#include "../kernels/benchmark.h"
#include "support.h"

// Each slice has its own seed, so the contents do not depend on the number of cores.
constexpr size_t kSliceBytes = 4 << 20, kSlicesAtOnce = 8;

// Neighbouring seeds would give related sequences.
inline Random random_for(size_t array, size_t first_element) {
  unsigned long long seed = (array + 1ull) << 40 | first_element;
  for (int round = 0; round < 2; ++round) seed = (seed ^ seed >> 31) * 0x9e3779b97f4a7c15ull;
  return Random(seed);
}

inline void fill_on_device(char* device, const Problem::Recipe& recipe, size_t array) {
  static std::vector<char> staging;
  const size_t size = recipe.element_bytes, slice = std::max<size_t>(kSliceBytes / size, 1);
  for (size_t start = 0; start < recipe.count; start += kSlicesAtOnce * slice) {
    const size_t end = std::min(start + kSlicesAtOnce * slice, recipe.count);
    staging.resize(std::max(staging.size(), (end - start) * size));
    std::vector<std::thread> fillers;
    for (size_t first = start; first < end; first += slice)
      fillers.emplace_back(recipe.fill, &staging[(first - start) * size], first, std::min(slice, end - first),
                           random_for(array, first), recipe.make);
    for (std::thread& filler : fillers) filler.join();
    require(cudaMemcpy(device + start * size, staging.data(), (end - start) * size, cudaMemcpyHostToDevice), "upload");
  }
}

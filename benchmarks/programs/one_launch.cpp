// Makes a benchmark's full-size launch once, on the emulator, whose device memory the host can write.
// If an expert's twin is linked in, with its `describe` renamed, its launch follows.
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <vector>

#include "benchmark.h"

extern "C" __attribute__((weak)) void describe_expert(Problem& problem);

namespace {

class FullSize final : public Problem {
  void streams(size_t) override {}
  bool is_small() const override { return false; }
  Span<void> next_array(size_t) override { return arrays_.at(handed_on_++); }
  void set_launch(void (*launch)()) override { launch(); }

  void* add_array(const Recipe& recipe) override {
    void* array;
    if (cudaMalloc(&array, recipe.count * recipe.element_bytes) != cudaSuccess) std::exit(1);
    recipe.fill(array, 0, recipe.count, Random(arrays_.size() + 1), recipe.make);
    arrays_.push_back({array, int(recipe.count)});
    return array;
  }

  std::vector<Span<void>> arrays_;
  size_t handed_on_ = 0;
};

}  // namespace

int main() {
  FullSize problem;
  describe(problem);
  if (describe_expert) describe_expert(problem);
  return cudaDeviceSynchronize();
}

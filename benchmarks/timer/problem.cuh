// A benchmark's library, and the arrays that all its variants share.
#pragma once

#include <dlfcn.h>

#include <memory>
#include <thread>

#include "benchmark.h"
#include "memory.cuh"

namespace clangpass_timer {

using DeviceMemory = std::shared_ptr<char>;

inline DeviceMemory allocate(size_t bytes) {
  char* memory = nullptr;
  require(cudaMalloc(&memory, bytes), "allocate " + std::to_string(bytes >> 20) + " MiB on the GPU");
  return {memory, [](char* each) { cudaFree(each); }};
}

class Arrays {
 public:
  explicit Arrays(Memory& memory) : memory_(memory) { memory.clear(); }

  // The original creates them.
  void add(const Problem::Recipe& recipe) {
    const Word bytes = recipe.count * recipe.element_bytes;
    for (int copy = 0; copy < 3; ++copy) allocations_.push_back(allocate(bytes));
    const auto own = allocations_.end() - 3;
    spans_.push_back({own[0].get(), own[1].get(), own[2].get(), bytes});
    upload(recipe, spans_.back().input);
    memory_.add(spans_.back(), true);
    memory_.add(field_of(recipe));
  }

  const Span& at(size_t index) const {
    if (index >= spans_.size()) throw Error("it asks for more arrays than the kernel has");
    return spans_[index];
  }

 private:
  // Each slice has its own seed, so the contents do not depend on the number of cores.
  static constexpr size_t kSliceBytes = 4 << 20, kSlicesAtOnce = 8;

  static Field field_of(const Problem::Recipe& recipe) {
    Field field{};
    field.kind = recipe.compare == Compare::kBits ? kInteger : kReal;
    field.bytes = field.strides[0] = field.kind == kReal ? recipe.element_bytes : 1;
    field.count = recipe.count * recipe.element_bytes / field.bytes;
    field.pattern = kKept;
    field.tolerance = recipe.compare == Compare::kDoubles ? 1e-13 : 1e-5;
    return field;
  }

  // Neighbouring seeds would give related sequences.
  Random random_for(size_t first_element) const {
    Word seed = Word(spans_.size()) << 40 | first_element;
    for (int round = 0; round < 2; ++round) seed = (seed ^ seed >> 31) * 0x9e3779b97f4a7c15ull;
    return Random(seed);
  }

  // The contents are made on the host's cores.
  void upload(const Problem::Recipe& recipe, char* device) const {
    const size_t size = recipe.element_bytes, slice = std::max<size_t>(kSliceBytes / size, 1);
    std::vector<char> staging(std::min(recipe.count, kSlicesAtOnce * slice) * size);
    for (size_t start = 0; start < recipe.count; start += kSlicesAtOnce * slice) {
      const size_t end = std::min(start + kSlicesAtOnce * slice, recipe.count);
      std::vector<std::thread> fillers;
      for (size_t first = start; first < end; first += slice)
        fillers.emplace_back(recipe.fill, &staging[(first - start) * size], first, std::min(slice, end - first),
                             random_for(first), recipe.make);
      for (std::thread& filler : fillers) filler.join();
      copy(device + start * size, staging.data(), (end - start) * size);
      finish("upload an array");
    }
  }

  Memory& memory_;
  std::vector<DeviceMemory> allocations_;
  std::vector<Span> spans_;
};

class LoadedProblem final : public Problem {
 public:
  // Without `arrays` they are null, and it only adds up their sizes, which needs no GPU.
  LoadedProblem(const std::string& library, bool is_small, Arrays* arrays = nullptr, bool creates = false)
      : is_small_(is_small), creates_(creates), arrays_(arrays) {
    void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = handle ? dlsym(handle, "describe") : nullptr;
    if (!entry) throw Error(std::string("cannot load its library: ") + dlerror());
    reinterpret_cast<decltype(&describe)>(entry)(*this);
    if (!work) throw Error("its describe() does not call launch()");
  }

  size_t bytes = 0, streamed_bytes = 0;
  void (*work)() = nullptr;

 private:
  bool is_small() const override { return is_small_; }
  void set_launch(void (*launch)()) override { work = launch; }
  void streams(size_t streamed) override { streamed_bytes = streamed; }

  void* add_array(const Recipe& recipe) override {
    bytes += recipe.count * recipe.element_bytes;
    if (!arrays_) return nullptr;
    if (creates_) arrays_->add(recipe);
    const Span& span = arrays_->at(array_count_++);
    if (span.bytes != recipe.count * recipe.element_bytes) throw Error("its builds disagree about the size of an array");
    return span.live;
  }

  ::Span<void> next_array(size_t element_bytes) override {
    if (!arrays_) throw Error("next() is only for an expert's twin or a library routine");
    const Span& span = arrays_->at(array_count_++);
    return {span.live, int(span.bytes / element_bytes)};
  }

  bool is_small_, creates_;
  Arrays* arrays_;
  size_t array_count_ = 0;
};

}  // namespace clangpass_timer

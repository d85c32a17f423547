// A benchmark's arrays. All its variants run on the same addresses, and are checked from the same contents.
// The first and the expected contents stay on the GPU too.
#pragma once

#include "compare.h"
#include "device_memory.h"
#include "fill.h"

class Arrays {
 public:
  // The first variant to ask for an array creates it.
  void* get(size_t index, const Problem::Recipe& recipe) {
    const size_t bytes = recipe.count * recipe.element_bytes;
    if (index == arrays_.size()) {
      arrays_.push_back({bytes, recipe.compare, allocate(bytes), allocate(bytes), allocate(bytes)});
      fill_on_device(arrays_.back().initial.get(), recipe, index);
    }
    if (arrays_[index].bytes != bytes) throw Error("its builds disagree about the size of an array");
    return arrays_[index].live.get();
  }

  Span<void> existing(size_t index, size_t element_bytes) const {
    if (index >= arrays_.size()) throw Error("it asks for more arrays than the kernel has");
    return {arrays_[index].live.get(), int(arrays_[index].bytes / element_bytes)};
  }

  void restore() const {
    for (const Array& array : arrays_) copy_on_device(array.live.get(), array.initial.get(), array.bytes);
  }

  void keep_as_expected() const {
    for (const Array& array : arrays_) copy_on_device(array.expected.get(), array.live.get(), array.bytes);
    if (compare_with(&Array::initial) == Match::kIdentical)
      throw Error("the original changes no array, so there is nothing to check");
  }

  Match compare_with_expected() const { return compare_with(&Array::expected); }

 private:
  struct Array {
    size_t bytes;
    Compare compare;
    DeviceMemory live, initial, expected;
  };

  Match compare_with(DeviceMemory Array::*other) const {
    Match worst = Match::kIdentical;
    for (const Array& array : arrays_)
      worst = std::max(worst, compare_on_device(array.live.get(), (array.*other).get(), array.bytes, array.compare));
    return worst;
  }

  std::vector<Array> arrays_;
};

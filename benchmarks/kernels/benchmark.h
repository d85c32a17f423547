// What a benchmark's file needs. It holds one kernel, and defines `describe`.
#pragma once

#include <stddef.h>

class Random {
 public:
  explicit Random(unsigned long long seed) : state_(seed) {}

  unsigned below(unsigned limit) {
    state_ = state_ * 6364136223846793005ull + 1442695040888963407ull;
    return unsigned((state_ >> 32) * limit >> 32);
  }

  // In [1, 2). Sums of positive values do not cancel, so outputs can be compared by their relative error.
  float positive() { return 1.0f + float(below(1 << 23)) / float(1 << 23); }

 private:
  unsigned long long state_;
};

// An expert's or a library's floats and doubles may differ in their last bits. Everything else must be equal.
enum class Compare { kBits, kFloats, kDoubles };
template <class T>
constexpr Compare kCompare = Compare::kBits;
template <>
inline constexpr Compare kCompare<float> = Compare::kFloats;
template <>
inline constexpr Compare kCompare<double> = Compare::kDoubles;

// An array that the kernel's file made.
template <class T>
struct Span {
  T* data;
  int count;
};

class Problem {
 public:
  // `full` must put the arrays beyond any GPU's L2 cache. `small` is for the emulator.
  int size(int full, int small) const { return is_small() ? small : full; }

  // A device array whose elements start as `element(index, random)`. Inputs and outputs are both checked.
  // Several threads call `element` at once.
  template <class T, class Element>
  T* indexed(size_t count, Element element) {
    const Fill fill = [](void* host, size_t first, size_t length, Random random, const void* make) {
      const Element local = *static_cast<const Element*>(make);
      for (size_t i = 0; i < length; ++i) static_cast<T*>(host)[i] = local(first + i, random);
    };
    return static_cast<T*>(add_array({count, sizeof(T), kCompare<T>, fill, &element}));
  }

  // The same, from `element(random)`.
  template <class T, class Element>
  T* array(size_t count, Element element) {
    return indexed<T>(count, [=](size_t, Random& random) { return element(random); });
  }

  float* floats(size_t count) {
    return array<float>(count, [](Random& random) { return random.positive(); });
  }

  // For an expert's twin or a library routine: the kernel's arrays, one a call, in the order in which it made them.
  template <class T>
  Span<T> next() {
    const Span<void> bytes = next_array(sizeof(T));
    return {static_cast<T*>(bytes.data), bytes.count};
  }

  // Marks a streaming kernel, whose limit is a copy that reads and writes `bytes` in all.
  virtual void streams(size_t bytes) = 0;

  // `work` launches the kernel on the default stream. It is called later, so it must capture by value.
  template <class Work>
  void launch(Work work) {
    static Work* kept;
    kept = new Work(work);
    set_launch([] { (*kept)(); });
  }

  using Fill = void (*)(void* host, size_t first, size_t length, Random random, const void* make);

  struct Recipe {
    size_t count, element_bytes;
    Compare compare;
    Fill fill;
    const void* make;
  };

 protected:
  ~Problem() = default;
  virtual bool is_small() const = 0;
  virtual void* add_array(const Recipe& recipe) = 0;
  virtual Span<void> next_array(size_t element_bytes) = 0;
  virtual void set_launch(void (*launch)()) = 0;
};

inline unsigned blocks_for(int size, unsigned block) { return (size + block - 1) / block; }

extern "C" __attribute__((visibility("default"))) void describe(Problem& problem);

// A kernel's arrays, filled and summed on the device. The contents mirror generator/harness.cuh.
#pragma once

#include <cuda_fp16.h>

#include <algorithm>

#include "support.h"

enum Contents { kValues, kUnordered, kIndices, kOffsets };

struct Array {
  void* data;
  Word length;
  unsigned limit, salt;
  Contents contents;
  bool is_output;
};

__device__ inline unsigned scramble(unsigned value) {
  value = (value ^ (value >> 15)) * 0x2c1b3c6du;
  value = (value ^ (value >> 12)) * 0x297a2d39u;
  return value ^ (value >> 15);
}

template <class T>
constexpr bool kIsReal = !std::is_integral<T>::value;

template <class T>
__device__ T element_at(const Array& array, unsigned i) {
  if constexpr (!kIsReal<T>) {
    const unsigned limit = array.limit;
    // The multiplier is a prime above any scale, so the runs are a permutation.
    if (array.contents == kIndices) return ((Word(i / 64) * 7919 + array.salt) * 64 + i * 21 % 64) % limit;
    // Rows hold from half the limit to all of it.
    if (array.contents == kOffsets) return i * (limit * 3 / 4) + scramble(i) % (limit / 4 + 1);
  }
  return T((scramble(i + array.salt) % 100 + 0.5f) * (kIsReal<T> ? 0.01f : 1.0f));
}

template <class T>
__global__ void fill(Array array) {
#pragma unroll 4
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < array.length; i += gridDim.x * blockDim.x)
    static_cast<T*>(array.data)[i] = element_at<T>(array, i);
}

template <class T>
__global__ void add_checksum(Array array, Word* checksum) {
  Word sum = 0;
#pragma unroll 8
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < array.length; i += gridDim.x * blockDim.x) {
    const T value = static_cast<const T*>(array.data)[i];
    Word bits = 0;
    // The sign and payload of a NaN depend on the order of operands.
    if (value == value) memcpy(&bits, &value, sizeof(T));
    sum += ((bits ^ bits >> 32) + 1) * (scramble(i + array.salt) | 1);
  }
  for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(checksum, sum);
}

struct ElementType {
  const char* name;
  size_t bytes;
  bool is_real;
  void (*fill)(Array);
  void (*add_checksum)(Array, Word*);
};

template <class T>
ElementType element_type(const char* name) {
  return {name, sizeof(T), kIsReal<T>, fill<T>, add_checksum<T>};
}

inline ElementType element_named(const std::string& name) {
  const ElementType known[] = {element_type<float>("float"), element_type<double>("double"),
                               element_type<__half>("__half"), element_type<int>("int"),
                               element_type<unsigned>("unsigned_int"), element_type<unsigned char>("unsigned_char"),
                               element_type<short>("short"), element_type<long long>("long_long")};
  for (const ElementType& each : known)
    if (name == each.name) return each;
  throw Error("unknown element type '" + name + "'");
}

struct TypedArray : Array {
  ElementType type;

  void fill(cudaStream_t stream) const { type.fill<<<blocks(), 256, 0, stream>>>(*this); }

  // Sums of reals by atomics depend on the order of threads, and are left out.
  void add_checksum(Word* checksum, cudaStream_t stream) const {
    if (contents != kUnordered || !type.is_real) type.add_checksum<<<blocks(), 256, 0, stream>>>(*this, checksum);
  }

 private:
  unsigned blocks() const { return std::min<Word>(length / 2048 + 1, 1024); }
};

// One allocation serves all launches, since allocating gigabytes takes longer than timing them.
class Arena {
 public:
  explicit Arena(size_t bytes) : bytes_(bytes) { require(cudaMalloc(&start_, bytes), "allocate the arrays"); }

  void clear() { used_ = 0; }

  void* take(size_t bytes) {
    char* place = start_ + used_;
    used_ += (bytes + kAlignment - 1) / kAlignment * kAlignment;
    if (used_ > bytes_) throw Error("the launch's arrays do not fit");
    return place;
  }

 private:
  static constexpr size_t kAlignment = 512;  // as cudaMalloc gives
  char* start_;
  size_t bytes_, used_ = 0;
};

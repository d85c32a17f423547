// A field is one member in every element of an array. It is filled by the formulas of clangpass/tools/harness/contents.py.
#pragma once

#include <algorithm>

#include "serving.h"

namespace clangpass_timer {

// bundle.py has both lists, in this order.
enum Kind { kInteger, kBool, kReal, kBrainFloat };
enum Pattern { kConstant, kPointer, kRandom, kRamp, kShuffle, kKept, kIndices, kOffsets };

struct Field {
  static constexpr int kMaxRank = 8;

  Word offset;  // in its span
  int kind, bytes, pattern;
  long long first;  // the index of its first number
  Word seed;
  Word base, step;  // a constant's bits, a pointer's offset and stride, a limit, or the bits of two doubles
  int rank;
  Word lengths[kMaxRank], strides[kMaxRank];  // outermost first
  Word count;
  double tolerance;  // the relative difference up to which two reals are near

  __device__ Word offset_of(Word index) const {
    Word found = offset;
#pragma unroll
    for (int axis = kMaxRank - 1; axis > 0; --axis)
      if (axis < rank) found += index % lengths[axis] * strides[axis], index /= lengths[axis];
    return found + index * strides[0];
  }
};

inline Field read_field(std::istream& line) {
  Field field{};
  line >> field.offset >> field.kind >> field.bytes >> field.pattern >> field.first >> field.seed >> field.base >> field.step;
  field.count = 1;
  for (Word length; line >> length; field.count *= length) {
    if (field.rank == Field::kMaxRank) throw Error("a field lies in too many arrays");
    field.lengths[field.rank] = length;
    field.strides[field.rank++] = next<Word>(line);
  }
  if (!field.rank) throw Error("a command is incomplete");
  field.tolerance = field.bytes == 8 ? 1e-9 : field.bytes == 4 ? 1e-3 : 3e-2;
  return field;
}

constexpr unsigned kThreads = 256;

// Each thread has four items or more.
inline unsigned blocks_for(Word items) { return std::min<Word>(items / (4 * kThreads) + 1, 4096); }

__device__ inline Word first_item() { return Word(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline Word item_step() { return Word(gridDim.x) * blockDim.x; }

// Members of packed structures may be misaligned.
__device__ inline Word load(const char* place, int bytes) {
  if (bytes == 4 && Word(place) % 4 == 0) return *reinterpret_cast<const unsigned*>(place);
  if (bytes == 8 && Word(place) % 8 == 0) return *reinterpret_cast<const Word*>(place);
  Word bits = 0;
  for (int i = 0; i < bytes; ++i) bits |= Word(static_cast<unsigned char>(place[i])) << 8 * i;
  return bits;
}

__device__ inline void store(char* place, int bytes, Word bits) {
  if (bytes == 4 && Word(place) % 4 == 0) *reinterpret_cast<unsigned*>(place) = bits;
  else if (bytes == 8 && Word(place) % 8 == 0) *reinterpret_cast<Word*>(place) = bits;
  else for (int i = 0; i < bytes; ++i) place[i] = bits >> 8 * i;
}

// SplitMix64.
__device__ inline Word scramble(long long index, Word seed) {
  Word bits = (index + (seed << 30)) * 0x9E3779B97F4A7C15ull;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
  return bits ^ bits >> 31;
}

// The intrinsics are never fused, and so round as the host does.
__device__ inline double number_at(const Field& field, long long index) {
  const Word limit = field.base;
  // These two are the contents that kernels/generator/harness.cuh gives. The prime makes the runs a permutation.
  if (field.pattern == kIndices) return ((index / 64 * 7919 + field.seed % 4096) * 64 + index * 21 % 64) % limit;
  if (field.pattern == kOffsets) return index * (limit * 3 / 4) + scramble(index, field.seed) % (limit / 4 + 1);
  const double low = __longlong_as_double(field.base), step = __longlong_as_double(field.step);
  if (field.pattern == kRandom)
    return __dadd_rn(low, __dmul_rn(__dmul_rn(step, double(scramble(index, field.seed) >> 11)), 0x1p-53));
  if (field.pattern == kShuffle) index ^= scramble(index >> 3, field.seed) % 8;
  return __dadd_rn(low, __dmul_rn(step, double(index)));
}

__device__ inline Word encode(const Field& field, double number) {
  if (field.kind == kBrainFloat) return __float_as_uint(float(number)) >> 16;
  if (field.kind != kReal) {
    const Word whole = fabs(number) < 0x1p63 ? Word(__double2ll_rd(number)) : 1ull << 63;
    return field.kind == kBool ? whole != 0 : whole;
  }
  if (field.bytes == 8) return __double_as_longlong(number);
  if (field.bytes == 4) return __float_as_uint(float(number));
  unsigned short half;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half) : "d"(number));
  return half;
}

// Pointers point into `live`.
__global__ void fill(Field field, char* span, const char* live) {
  for (Word item = first_item(); item < field.count; item += item_step()) {
    const long long index = field.first + item;
    const Word bits = field.pattern == kConstant  ? field.base
                      : field.pattern == kPointer ? Word(live) + field.base + index * field.step
                                                  : encode(field, number_at(field, index));
    store(span + field.offset_of(item), field.bytes, bits);
  }
}

__device__ inline double decode(const Field& field, Word bits) {
  if (field.kind == kBrainFloat) return __uint_as_float(bits << 16);
  if (field.bytes == 8) return __longlong_as_double(bits);
  if (field.bytes == 4) return __uint_as_float(bits);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<unsigned short>(bits)));
  return value;
}

// Reals are near if a sum in another order could explain their difference.
enum Distance { kSame, kNear, kFar };

__device__ inline Distance distance_between(const Field& field, Word one, Word other) {
  if (one == other) return kSame;
  if (field.kind != kReal && field.kind != kBrainFloat) return kFar;
  const double a = decode(field, one), b = decode(field, other);
  // The sign and payload of a NaN depend on the order of operands.
  if (a != a && b != b) return kSame;
  return fabs(a - b) <= field.tolerance * fmin(fabs(a), fabs(b)) ? kNear : kFar;
}

__global__ void compare_field(Field field, const char* one, const char* other, int* greatest) {
  int distance = kSame;
  for (Word item = first_item(); item < field.count; item += item_step()) {
    const Word offset = field.offset_of(item);
    distance = max(distance, distance_between(field, load(one + offset, field.bytes), load(other + offset, field.bytes)));
  }
  if (distance > *static_cast<volatile int*>(greatest)) atomicMax(greatest, distance);
}

}  // namespace clangpass_timer

// Counters, hashes and tables that the predictors share.
#pragma once
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>

namespace emulator::prediction {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr u64 mask_of(int bits) { return (u64{1} << bits) - 1; }
constexpr int sign_of(bool taken) { return taken ? 1 : -1; }

// Fibonacci hashing: its high bits space consecutive numbers evenly, so dense pcs seldom collide in a table with room.
constexpr u64 spread(u64 value) { return value * 0x9e3779b97f4a7c15; }

// For keys made of several fields, and for tags, which must not follow from the index.
constexpr u64 scramble(u64 value) {
  value = spread(value);
  return spread(value ^ value >> 32);
}

constexpr u32 high_bits(u64 hash, int bits) { return u32(hash >> (64 - bits)); }

// Zero is left to mean an empty entry.
constexpr u32 nonzero_tag(u32 tag) { return tag ? tag : 1; }

template <int kWidth>
constexpr int saturate(int value) {
  return std::clamp(value, -(1 << (kWidth - 1)), (1 << (kWidth - 1)) - 1);
}

// A signed saturating counter. Zero says taken, weakly.
template <int kWidth>
class Counter {
 public:
  static_assert(kWidth <= 8);
  static constexpr int kBits = kWidth;

  bool high() const { return value_ >= 0; }
  // Odd, and symmetric about zero.
  int centred() const { return 2 * value_ + 1; }
  bool weak() const { return std::abs(centred()) == 1; }
  bool saturated() const { return std::abs(centred()) == int(mask_of(kWidth)); }
  void move(bool up) { value_ = std::int8_t(saturate<kWidth>(value_ + sign_of(up))); }
  void set_weakly(bool up) { value_ = up ? 0 : -1; }

 private:
  std::int8_t value_ = 0;
};

// Entries start as zero bytes. calloc leaves a large table's fresh pages untouched until they are used.
template <class Entry, u32 kSize>
class ZeroedTable {
 public:
  static_assert(std::is_trivially_copyable_v<Entry>);
  static constexpr u64 kEntries = kSize;

  ZeroedTable() : entries_(static_cast<Entry*>(std::calloc(kSize, sizeof(Entry)))) {
    if (!entries_) throw std::bad_alloc();
  }
  Entry& operator[](u32 index) { return entries_.get()[index]; }
  Entry* begin() { return entries_.get(); }
  Entry* end() { return begin() + kSize; }

 private:
  struct Free {
    void operator()(Entry* entries) const { std::free(entries); }
  };
  std::unique_ptr<Entry, Free> entries_;
};

// A 16-bit linear-feedback shift register, so that random choices repeat from run to run.
class RandomBits {
 public:
  static constexpr int kBits = 16;

  bool next() {
    const bool bit = state_ & 1;
    state_ = state_ >> 1 ^ (bit ? 0xb400 : 0);
    return bit;
  }

 private:
  std::uint16_t state_ = 0xace1;
};

}  // namespace emulator::prediction

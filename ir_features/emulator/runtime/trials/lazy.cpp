// The values are those of clangpass/tools/harness/contents.py, bit for bit.
#include "lazy.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "trial.h"

namespace emulator {
namespace {

std::map<u64, LazyBuffer>& lazy_buffers() {
  static auto* const buffers = new std::map<u64, LazyBuffer>;
  return *buffers;
}

// SplitMix64.
u64 scramble(long index, u64 seed) {
  u64 bits = (index + (seed << 30)) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

template <class Real>
u64 bits_of(Real value) {
  u64 bits = 0;
  return std::memcpy(&bits, &value, sizeof value), bits;
}

// A significand that rounds up to the next power of two carries into the exponent by itself.
u64 half_bits(double value) {
  const u64 sign = std::signbit(value) << 15;
  if (!std::isfinite(value)) return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
  const int exponent = value ? std::max(std::ilogb(value), -14) : -14;
  const u64 significand = std::nearbyint(std::ldexp(std::abs(value), 10 - exponent));
  return sign | std::min<u64>((u64(exponent + 14) << 10) + significand, 0x7c00);
}

u64 value_at(const Recipe& recipe, long index) {
  if (recipe.pattern == Recipe::kSteps) return recipe.bits + index * recipe.stride;
  if (recipe.pattern == Recipe::kShuffle) index ^= scramble(index >> 3, recipe.bits) % 8;
  const double number = recipe.pattern == Recipe::kRandom
                            ? recipe.low + recipe.scale * long(scramble(index, recipe.bits) >> 11) * 0x1p-53
                            : recipe.low + recipe.scale * index;
  switch (recipe.encoding) {
    case Recipe::kFloat: return bits_of(float(number));
    case Recipe::kDouble: return bits_of(number);
    case Recipe::kHalf: return half_bits(number);
    case Recipe::kBrainFloat: return bits_of(float(number)) >> 16;
    case Recipe::kBool: return std::floor(number) != 0;
    default: return std::abs(number) < 0x1p63 ? u64(long(number) - (long(number) > number)) : u64{1} << 63;
  }
}

}  // namespace

LazyBuffer* LazyBuffer::at(u64 start) {
  const auto found = lazy_buffers().find(start);
  return found == lazy_buffers().end() ? nullptr : &found->second;
}

void LazyBuffer::release(u64 start) {
  lazy_buffers().erase(start);
  Arena::instance().release(*Arena::instance().find(start));
}

void LazyBuffer::define(u64 start, u64 origin, u64 element_bytes, const Recipe* recipes, u32 count) {
  LazyBuffer& buffer = lazy_buffers()[start] = {};
  buffer.origin_ = origin;
  buffer.element_bytes_ = element_bytes;
  for (const Recipe* each = recipes; each < recipes + count; ++each)
    buffer.members_.push_back({*each, {each->offsets, each->offsets + each->offset_count}});
}

void LazyBuffer::fill(u64 page) {
  if (!filled_.insert(page).second) return;
  ++pages_filled;
  constexpr long kBytes = Page::kBytes, kMargin = sizeof(u64);  // a packed member may lie across two pages
  char bytes[kBytes + 2 * kMargin] = {};
  const long begin = page - origin_, first = begin / element_bytes_ - (begin % element_bytes_ < 0);
  for (const auto& [recipe, offsets] : members_) {
    const long each = offsets.size(), skipped = begin - first * element_bytes_ - recipe.size;
    long element = first, repeat = std::upper_bound(offsets.begin(), offsets.end(), skipped) - offsets.begin();
    for (; each; ++repeat) {
      if (repeat == each) repeat = 0, ++element;
      const long place = element * element_bytes_ + offsets[repeat] - begin;
      if (place >= kBytes) break;
      const u64 value = value_at(recipe, element * each + repeat);
      char* const target = bytes + kMargin + place;
      recipe.size == 4 ? std::memcpy(target, &value, 4) : std::memcpy(target, &value, recipe.size);
    }
  }
  std::memcpy(reinterpret_cast<void*>(page), bytes + kMargin, kBytes);
}

}  // namespace emulator

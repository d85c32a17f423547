// Buffers of any size whose pages get their contents when a trial first touches them.
#pragma once
#include <map>
#include <unordered_set>
#include <vector>

#include "../device/arena.h"

namespace emulator {

// One member of a buffer's elements. rehearsal.py has the same struct, and says what the members mean.
struct Recipe {
  enum Pattern : u32 { kSteps, kRandom, kRamp, kShuffle } pattern;
  enum Encoding : u32 { kInteger, kBool, kHalf, kBrainFloat, kFloat, kDouble } encoding;
  u32 size, offset_count;
  const u32* offsets;
  u64 bits, stride;
  double low, scale;
};

class LazyBuffer {
 public:
  // Null unless the allocation that starts there is lazy.
  static LazyBuffer* at(u64 start);
  static void release(u64 start);
  // Forgets what was filled so far. `origin` is the address of element 0.
  static void define(u64 start, u64 origin, u64 element_bytes, const Recipe* recipes, u32 count);

  void fill(u64 page);

  static inline u64 pages_filled = 0;

 private:
  struct Member {
    Recipe recipe;
    std::vector<u32> offsets;
  };

  u64 origin_;
  long element_bytes_;
  std::vector<Member> members_;
  std::unordered_set<u64> filled_;
};

}  // namespace emulator

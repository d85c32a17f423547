// Warp operations. Each returns two 32-bit results in one word.
#include <algorithm>
#include <functional>

#include "block.h"

namespace emulator {
namespace {

u64 pair_of(u32 low, u32 high) { return u64{high} << 32 | low; }

u64 exchange(Thread& thread, WarpOperation operation, u32 mask, u32 site, u64 value = 0) {
  thread.value = value;
  return thread.block->warp_operation(thread, operation, mask, site);
}

void give_all(Thread* lanes, u32 members, u64 result) {
  for_each_bit(members, [&](u32 lane) { lanes[lane].result = result; });
}

enum class Shuffle { kUp, kDown, kButterfly, kIndex };

template <Shuffle mode>
void shuffle(Thread* lanes, u32 members) {
  const u32 poison = 0x01010101u * lanes->block->grid.poison;
  for_each_bit(members, [&](int lane) {
    const u32* operands = lanes[lane].operands;
    const int distance = operands[0] & 31, segment = operands[1] >> 8 & 31;
    const int bound = (lane & segment) | (operands[1] & 31 & ~segment);
    int source = mode == Shuffle::kUp          ? lane - distance
                 : mode == Shuffle::kDown      ? lane + distance
                 : mode == Shuffle::kButterfly ? lane ^ distance
                                               : (lane & segment) | (distance & ~segment);
    const bool is_valid = mode == Shuffle::kUp ? source >= bound : source <= bound;
    if (!is_valid) source = lane;
    lanes[lane].result = pair_of(members >> source & 1 ? lanes[source].value : poison, is_valid);
  });
}

void ballot(Thread* lanes, u32 members) {
  u32 votes = 0;
  for_each_bit(members, [&](u32 lane) { votes |= lanes[lane].value << lane; });
  give_all(lanes, members, pair_of(votes, members));
}

void match(Thread* lanes, u32 members) {
  for_each_bit(members, [&](u32 lane) {
    u32 equal = 0;
    for_each_bit(members, [&](u32 other) { equal |= u32{lanes[other].value == lanes[lane].value} << other; });
    lanes[lane].result = pair_of(equal, members);
  });
}

struct Minimum {
  long operator()(long a, long b) const { return std::min(a, b); }
};
struct Maximum {
  long operator()(long a, long b) const { return std::max(a, b); }
};

template <class Combine>
void reduce(Thread* lanes, u32 members) {
  long total = lanes[__builtin_ctz(members)].value;
  for_each_bit(members & (members - 1), [&](u32 lane) { total = Combine()(total, long(lanes[lane].value)); });
  give_all(lanes, members, total);
}

}  // namespace

#define DEFINE_SHUFFLE(name, mode)                                                                               \
  EXPORT u64 ptx_warp_shuffle_##name(Thread& thread, u32 mask, u32 site, u32 value, u32 distance, u32 control) { \
    thread.operands[0] = distance;                                                                               \
    thread.operands[1] = control;                                                                                \
    return exchange(thread, shuffle<mode>, mask, site, value);                                                   \
  }
DEFINE_SHUFFLE(up, Shuffle::kUp)
DEFINE_SHUFFLE(down, Shuffle::kDown)
DEFINE_SHUFFLE(bfly, Shuffle::kButterfly)
DEFINE_SHUFFLE(idx, Shuffle::kIndex)

#define DEFINE_WARP_OPERATION(name, Value, operation)                           \
  EXPORT u64 ptx_warp_##name(Thread& thread, u32 mask, u32 site, Value value) { \
    return exchange(thread, operation, mask, site, value);                      \
  }
DEFINE_WARP_OPERATION(ballot, u32, ballot)
DEFINE_WARP_OPERATION(match, u64, match)
DEFINE_WARP_OPERATION(reduce_add, u64, reduce<std::plus<long>>)
DEFINE_WARP_OPERATION(reduce_and, u64, reduce<std::bit_and<long>>)
DEFINE_WARP_OPERATION(reduce_or, u64, reduce<std::bit_or<long>>)
DEFINE_WARP_OPERATION(reduce_xor, u64, reduce<std::bit_xor<long>>)
DEFINE_WARP_OPERATION(reduce_min, u64, reduce<Minimum>)
DEFINE_WARP_OPERATION(reduce_max, u64, reduce<Maximum>)

EXPORT u64 ptx_warp_sync(Thread& thread, u32 mask, u32 site) {
  return exchange(thread, [](Thread*, u32) {}, mask, site);
}

EXPORT u32 ptx_warp_active(Thread& thread, u32 site) { return thread.block->converge(thread, site); }

}  // namespace emulator

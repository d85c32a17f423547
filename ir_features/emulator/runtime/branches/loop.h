// The loop predictor: it counts iterations, so it foresees the exit of a loop that is too long for any history.
#pragma once
#include <array>

#include "parts.h"

namespace emulator::prediction {

template <class Geometry>
class LoopPredictor {
 public:
  // Returns `fallback` unless the branch is a loop whose trip count has repeated.
  bool step(u64 pc, bool fallback, bool taken) {
    Set& set = sets_[high_bits(spread(pc), Geometry::kLoopSetBits)];
    const u32 tag = nonzero_tag(high_bits(scramble(pc), Geometry::kLoopTagBits));
    for (Loop& loop : set)
      if (loop.tag == tag) return step(loop, fallback, taken);
    if (fallback != taken) allocate(set, tag, taken);
    return fallback;
  }

  u64 storage_bits() const {
    constexpr u64 kLoopBits = Geometry::kLoopTagBits + 2 * Geometry::kTripBits + kRepeatBits + kWorthBits + 1;
    return sets_.kEntries * kWays * kLoopBits + trust_.kBits;
  }

 private:
  static constexpr int kWays = 4, kRepeatBits = 4, kWorthBits = 4;
  static constexpr u32 kMostRepeats = mask_of(kRepeatBits), kMostWorth = mask_of(kWorthBits);

  struct Loop {
    u32 tag : Geometry::kLoopTagBits;
    u32 trips : Geometry::kTripBits;
    u32 iteration : Geometry::kTripBits;
    u32 repeats : kRepeatBits;
    u32 worth : kWorthBits;
    u32 stays_if_taken : 1;

    // Short runs repeat by chance, so they need more evidence.
    bool regular() const { return repeats == kMostRepeats || (repeats >= 2 && repeats * trips >= 128); }
    bool predict() const { return (iteration != trips) == stays_if_taken; }
  };
  using Set = std::array<Loop, kWays>;

  bool step(Loop& loop, bool fallback, bool taken) {
    bool prediction = fallback;
    if (loop.regular() && loop.predict() != fallback) {
      if (trust_.high()) prediction = !fallback;
      trust_.move(fallback != taken);
      if (fallback != taken) loop.worth = kMostWorth;
    }
    count(loop, taken);
    return prediction;
  }

  static void count(Loop& loop, bool taken) {
    if (taken == loop.stays_if_taken) {
      if (loop.iteration == loop.trips) loop.repeats = 0;
      if (++loop.iteration == 0) loop = {};  // too long to count
    } else if (loop.iteration == 0) {
      // Two exits in a row: what looked like the exit is the body.
      loop.stays_if_taken = taken;
      loop.trips = loop.repeats = 0;
      loop.iteration = 2;
    } else {
      loop.repeats = loop.iteration == loop.trips ? std::min<u32>(loop.repeats + 1, kMostRepeats) : 0;
      // An irregular branch soon gives up its entry.
      if (!loop.repeats && loop.worth) --loop.worth;
      loop.trips = loop.iteration;
      loop.iteration = 0;
    }
  }

  // The misprediction is taken to be a loop's exit.
  static void allocate(Set& set, u32 tag, bool taken) {
    Loop& victim = *std::min_element(set.begin(), set.end(), [](Loop a, Loop b) { return a.worth < b.worth; });
    if (victim.worth) {
      --victim.worth;
      return;
    }
    victim = {};
    victim.tag = tag;
    victim.worth = kMostWorth / 2;
    victim.stays_if_taken = !taken;
  }

  ZeroedTable<Set, 1 << Geometry::kLoopSetBits> sets_;
  Counter<7> trust_;
};

}  // namespace emulator::prediction

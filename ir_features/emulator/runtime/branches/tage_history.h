// TAGE's global and path histories, hashed into an index and a tag for each tagged table.
#pragma once
#include <array>

#include "parts.h"

namespace emulator::prediction {

// Each table's stretch of the history, cut into pieces of kWidth bits that are XORed together.
template <class Geometry, int kWidth>
class FoldedHistories {
 public:
  static constexpr int kTables = Geometry::kTaggedHistories.size();
  static constexpr int kBits = kTables * kWidth;
  using PerTable = std::array<u32, kTables>;

  // `leaving` is all ones for the tables whose oldest outcome was taken.
  void push(bool taken, const PerTable& leaving) {
    for (int table = 0; table < kTables; ++table) {
      const u32 shifted = (folds_[table] << 1 | taken) ^ (leaving[table] & kLeavingBit[table]);
      folds_[table] = (shifted ^ shifted >> kWidth) & u32(mask_of(kWidth));
    }
  }
  u32 operator[](int table) const { return folds_[table]; }

 private:
  static constexpr PerTable kLeavingBit = [] {
    PerTable bits{};
    for (int table = 0; table < kTables; ++table) bits[table] = 1u << Geometry::kTaggedHistories[table] % kWidth;
    return bits;
  }();

  PerTable folds_{};
};

template <class Geometry>
class TageHistory {
  static constexpr auto& kLengths = Geometry::kTaggedHistories;
  static constexpr int kTables = kLengths.size(), kIndexBits = Geometry::kTaggedIndexBits;
  static constexpr int kTagBits = Geometry::kTagBits, kPathBits = 16;
  // With three different widths, histories that fold alike in one still differ in the others.
  using IndexFolds = FoldedHistories<Geometry, kIndexBits>;
  using TagFolds = FoldedHistories<Geometry, kTagBits>;
  using NarrowFolds = FoldedHistories<Geometry, kTagBits - 2>;

 public:
  static constexpr u64 kBits = kLengths.back() + kPathBits + IndexFolds::kBits + TagFolds::kBits + NarrowFolds::kBits;

  u32 index(u64 pc, int table) const {
    const u64 path = path_ & mask_of(std::min(kLengths[table], kPathBits));
    return high_bits(spread(pc ^ path << 32), kIndexBits) ^ index_folds_[table];
  }

  u32 tag(u64 pc, int table) const {
    return nonzero_tag(high_bits(scramble(pc), kTagBits) ^ tag_folds_[table] ^ narrow_folds_[table] << 1);
  }

  void push(u64 pc, bool taken) {
    outcomes_[++newest_ % kRingSize] = taken;
    std::array<u32, kTables> leaving;
    for (int table = 0; table < kTables; ++table)
      leaving[table] = -u32{outcomes_[(newest_ - kLengths[table]) % kRingSize]};
    index_folds_.push(taken, leaving);
    tag_folds_.push(taken, leaving);
    narrow_folds_.push(taken, leaving);
    path_ = (path_ << 1 | high_bits(scramble(pc), 1)) & mask_of(kPathBits);
  }

 private:
  // The ring stands for a shift register as long as the longest history. Nothing older is read.
  static constexpr u32 kRingSize = 2048;
  static_assert(kLengths.back() < kRingSize);

  std::array<bool, kRingSize> outcomes_{};
  u32 newest_ = 0, path_ = 0;
  IndexFolds index_folds_;
  TagFolds tag_folds_;
  NarrowFolds narrow_folds_;
};

}  // namespace emulator::prediction

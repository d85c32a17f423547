// The statistical corrector: a sum of counters that overturns TAGE where a branch is only biased, or follows its own
// history rather than the global one.
#pragma once
#include "tage.h"

namespace emulator::prediction {

template <class Geometry>
class StatisticalCorrector {
 public:
  bool step(u64 pc, Vote tage, bool taken) {
    std::uint16_t& local = local_histories_[high_bits(spread(pc), Geometry::kLocalIndexBits)];
    const auto weights = select(pc, tage, local);
    int sum = sign_of(tage.taken) * kVoteWeight * (tage.confidence + 1);
    for (const Weight* weight : weights) sum += weight->centred();
    const bool prediction = sum >= 0;

    if (prediction != taken || std::abs(sum) < margin_) {
      for (Weight* weight : weights) weight->move(taken);
      tune_margin(prediction != taken);
    }
    local = std::uint16_t(local << 1 | taken);
    global_history_ = (global_history_ << 1 | taken) & mask_of(kGlobalLengths.back());
    return prediction;
  }

  u64 storage_bits() const {
    return weights_.kEntries * Weight::kBits + local_histories_.kEntries * kLocalLengths.back() +
           kGlobalLengths.back() + kMarginBits + balance_.kBits;
  }

 private:
  static constexpr std::array kGlobalLengths{2, 4, 8, 14, 24, 40}, kLocalLengths{3, 6, 11, 16};
  static constexpr int kBiasTables = 2, kTables = kBiasTables + kGlobalLengths.size() + kLocalLengths.size();
  static constexpr int kIndexBits = Geometry::kCorrectorIndexBits, kMarginBits = 8;
  // Enough for TAGE to prevail while the counters are untrained.
  static constexpr int kVoteWeight = 16;
  using Weight = Counter<6>;

  std::array<Weight*, kTables> select(u64 pc, Vote tage, u64 local) {
    std::array<Weight*, kTables> weights;
    const u64 branch = scramble(pc);
    int table = 0;
    const auto add = [&](u64 context) {
      weights[table] = &weights_[table << kIndexBits | high_bits(scramble(branch ^ context), kIndexBits)];
      ++table;
    };
    add(tage.taken);
    add((tage.confidence + 1) << 1 | tage.taken);
    for (const int length : kGlobalLengths) add(global_history_ & mask_of(length));
    for (const int length : kLocalLengths) add(local & mask_of(length));
    return weights;
  }

  // Aims for as many updates after mispredictions as after narrow successes.
  void tune_margin(bool mispredicted) {
    balance_.move(mispredicted);
    if (!balance_.saturated()) return;
    margin_ = std::clamp(margin_ + sign_of(mispredicted), kTables, int(mask_of(kMarginBits)));
    balance_ = {};
  }

  ZeroedTable<Weight, kTables << kIndexBits> weights_;
  ZeroedTable<std::uint16_t, 1 << Geometry::kLocalIndexBits> local_histories_;
  u64 global_history_ = 0;
  int margin_ = 3 * kTables;
  Counter<6> balance_;
};

}  // namespace emulator::prediction

// What the perceptron and the network share: the pc picks a row of weights, which reads the global history.
#pragma once
#include <array>
#include <cstring>
#include <unordered_map>
#include <vector>

#include "parts.h"
#include "predictor.h"

namespace emulator::prediction {

// The constant 1 for the bias, then the latest outcomes as 1 or -1, newest first.
template <int kInputs>
class Inputs {
 public:
  static constexpr int kBits = kInputs - 1;

  Inputs() {
    values_.fill(-1);
    values_[0] = 1;
  }

  void push(bool taken) {
    std::memmove(&values_[2], &values_[1], (kInputs - 2) * sizeof values_[0]);
    values_[1] = std::int16_t(sign_of(taken));
  }

  template <class Weight>
  int dot(const std::array<Weight, kInputs>& weights) const {
    int sum = 0;
    for (int i = 0; i < kInputs; ++i) sum += std::int16_t(weights[i]) * values_[i];
    return sum;
  }

  // Without __restrict, the loop is not vectorised at -O2.
  template <int kWeightBits, class Weight>
  void add_to(std::array<Weight, kInputs>& __restrict weights, std::int16_t step) const __restrict {
    static_assert(kWeightBits < 16, "the sum must fit the 16-bit lanes");
    constexpr std::int16_t kMost = mask_of(kWeightBits - 1), kLeast = -kMost - 1;
    for (int i = 0; i < kInputs; ++i) {
      const auto sum = std::int16_t(weights[i] + step * values_[i]);
      weights[i] = Weight(std::min(std::max(sum, kLeast), kMost));
    }
  }

 private:
  std::array<std::int16_t, kInputs> values_;
};

// Rows have no tags, so branches that collide share weights.
template <class RowType, u32 kRows>
class HashedRows {
 public:
  using Row = RowType;

  Row& operator[](u64 pc) { return rows_[u64{high_bits(spread(pc), 32)} * kRows >> 32]; }
  u64 storage_bits() const { return kRows * Row::kBits; }

 private:
  std::vector<Row> rows_ = std::vector<Row>(kRows, Row::untrained());
};

template <class RowType>
class RowPerBranch {
 public:
  using Row = RowType;

  Row& operator[](u64 pc) { return rows_.try_emplace(pc, Row::untrained()).first->second; }
  u64 storage_bits() const { return rows_.size() * (kKeyBits + Row::kBits); }

 private:
  static constexpr int kKeyBits = 64;

  std::unordered_map<u64, Row> rows_;
};

template <class Rows>
class NeuralPredictor final : public BranchPredictor {
 public:
  bool step(u64 pc, bool taken) override {
    const bool prediction = rows_[pc].step(history_, taken);
    history_.push(taken);
    return prediction;
  }

  u64 storage_bits() const override { return rows_.storage_bits() + History::kBits; }

 private:
  using History = typename Rows::Row::History;

  Rows rows_;
  History history_;
};

}  // namespace emulator::prediction

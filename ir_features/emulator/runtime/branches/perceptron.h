// One perceptron: the sign of a weighted sum of the history.
#pragma once
#include "neural.h"

namespace emulator::prediction {

template <int kInputs, int kWeightBits>
class Perceptron {
 public:
  using History = Inputs<kInputs>;
  static constexpr u64 kBits = kInputs * kWeightBits;

  static const Perceptron& untrained() {
    static constexpr Perceptron kZero;
    return kZero;
  }

  bool step(const History& history, bool taken) {
    const int output = history.dot(weights_);
    if (sign_of(taken) * output <= kMargin) history.template add_to<kWeightBits>(weights_, sign_of(taken));
    return output >= 0;
  }

 private:
  using Weight = std::conditional_t<kWeightBits <= 8, std::int8_t, std::int16_t>;
  // Jiménez and Lin's threshold. It stays below the largest weight, or a branch that follows one input would train
  // forever and fill the other weights with noise.
  static constexpr int kMargin = std::min(193 * History::kBits / 100 + 14, (1 << (kWeightBits - 1)) * 3 / 4);

  std::array<Weight, kInputs> weights_{};
};

}  // namespace emulator::prediction

// One network with a hidden layer of rectified units and 8-bit weights, trained in integers on the hinge loss.
#pragma once
#include "neural.h"

namespace emulator::prediction {

template <int kInputs, int kHidden>
class Network {
 public:
  using History = Inputs<kInputs>;
  static constexpr int kWeightBits = 8;
  static constexpr u64 kBits = (kHidden * kInputs + kHidden + 1) * kWeightBits;

  static const Network& untrained() {
    static const Network network;
    return network;
  }

  bool step(const History& history, bool taken) {
    std::array<int, kHidden> sums;
    int output = output_bias_ * kBiasInput;
    for (int unit = 0; unit < kHidden; ++unit) {
      sums[unit] = history.dot(hidden_weights_[unit]);
      output += output_weights_[unit] * std::max(sums[unit], 0);
    }
    const bool prediction = output >= 0;
    if (sign_of(taken) * output <= kMargin) train(history, sums, sign_of(taken), prediction != taken);
    return prediction;
  }

 private:
  static constexpr int kMargin = 1024;
  // The output's bias reads this constant, which is about as large as a hidden unit's activation.
  static constexpr int kBiasInput = 32;
  // The output layer learns slowly, so that the hidden units see a steady target.
  static constexpr int kOutputRateDivisor = 64;
  static constexpr int kFirstHiddenRange = 2, kFirstOutputWeight = 24;

  // Units that started alike would stay alike, so their weights are random and their outputs alternate in sign.
  Network() {
    u64 draws = 0;
    for (int unit = 0; unit < kHidden; ++unit) {
      for (std::int8_t& weight : hidden_weights_[unit])
        weight = std::int8_t(int(high_bits(scramble(++draws), 16)) % (2 * kFirstHiddenRange + 1) - kFirstHiddenRange);
      output_weights_[unit] = std::int8_t(sign_of(unit % 2) * kFirstOutputWeight);
    }
  }

  static void add(std::int8_t& weight, int step) { weight = std::int8_t(saturate<kWeightBits>(weight + step)); }

  // A hidden weight moves by the sign of its gradient: 8 bits leave no room for a finer step.
  void train(const History& history, const std::array<int, kHidden>& sums, int target, bool mispredicted) {
    std::array<int, kHidden> steps;
    bool supported = false;
    for (int unit = 0; unit < kHidden; ++unit) {
      steps[unit] = target * sign_of(output_weights_[unit] >= 0);
      supported |= steps[unit] > 0 && sums[unit] >= 0;
    }
    // A silent unit has no gradient and could stay silent for good, so those that would have helped learn anyway.
    const bool wake = mispredicted && !supported;
    for (int unit = 0; unit < kHidden; ++unit) {
      if (sums[unit] >= 0 || (wake && steps[unit] > 0))
        history.template add_to<kWeightBits>(hidden_weights_[unit], steps[unit]);
      add(output_weights_[unit], target * (std::max(sums[unit], 0) / kOutputRateDivisor));
    }
    add(output_bias_, target);
  }

  std::array<std::array<std::int8_t, kInputs>, kHidden> hidden_weights_;
  std::array<std::int8_t, kHidden> output_weights_;
  std::int8_t output_bias_ = 0;
};

}  // namespace emulator::prediction

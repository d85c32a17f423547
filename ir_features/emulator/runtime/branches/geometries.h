// The sizes of the eight predictors. docs/studies/predictors.md gives their totals in bits.
#pragma once
#include "network.h"
#include "perceptron.h"
#include "tage_sc_l.h"

namespace emulator::prediction {

// Each has as many rows as fit beside the history. Inputs come in sixteens so that the loops over them vectorise.
using Perceptron8k = NeuralPredictor<HashedRows<Perceptron<32, 8>, 255>>;
using Perceptron32k = NeuralPredictor<HashedRows<Perceptron<64, 8>, 511>>;
using PerceptronUnbounded = NeuralPredictor<RowPerBranch<Perceptron<128, 12>>>;
using Network8k = NeuralPredictor<HashedRows<Network<16, 4>, 118>>;
using Network32k = NeuralPredictor<HashedRows<Network<32, 6>, 164>>;
using NetworkUnbounded = NeuralPredictor<RowPerBranch<Network<64, 8>>>;

struct Tage32kGeometry {
  static constexpr int kBimodalIndexBits = 13, kTaggedIndexBits = 10, kTagBits = 11;
  static constexpr std::array kTaggedHistories{4, 6, 10, 16, 25, 40, 64, 101, 160, 254, 403, 640};
  static constexpr int kCorrectorIndexBits = 9, kLocalIndexBits = 8;
  static constexpr int kLoopSetBits = 5, kLoopTagBits = 10, kTripBits = 14;
};

// Far more entries than a kernel has branches, yet few enough pages to set up for every launch.
struct TageUnboundedGeometry {
  static constexpr int kBimodalIndexBits = 17, kTaggedIndexBits = 15, kTagBits = 16;
  static constexpr std::array kTaggedHistories{4, 6, 9, 14, 21, 32, 48, 73, 110, 167, 252, 381, 577, 873, 1322, 2000};
  static constexpr int kCorrectorIndexBits = 15, kLocalIndexBits = 14;
  static constexpr int kLoopSetBits = 11, kLoopTagBits = 16, kTripBits = 24;
};

using TageScL32k = TageScL<Tage32kGeometry>;
using TageScLUnbounded = TageScL<TageUnboundedGeometry>;

}  // namespace emulator::prediction

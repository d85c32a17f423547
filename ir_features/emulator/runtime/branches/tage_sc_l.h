// TAGE-SC-L: each of three stages may overturn the one before.
#pragma once
#include "corrector.h"
#include "loop.h"
#include "predictor.h"
#include "tage.h"

namespace emulator::prediction {

template <class Geometry>
class TageScL final : public BranchPredictor {
 public:
  bool step(u64 pc, bool taken) override {
    const Vote vote = tage_.step(pc, taken);
    const bool corrected = corrector_.step(pc, vote, taken);
    return loops_.step(pc, corrected, taken);
  }

  u64 storage_bits() const override { return tage_.storage_bits() + corrector_.storage_bits() + loops_.storage_bits(); }

 private:
  Tage<Geometry> tage_;
  StatisticalCorrector<Geometry> corrector_;
  LoopPredictor<Geometry> loops_;
};

}  // namespace emulator::prediction

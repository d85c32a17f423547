// Branch predictors that run over a trace. docs/studies/predictors.md describes them.
#pragma once
#include <cstdint>
#include <memory>
#include <vector>

namespace emulator {

class BranchPredictor {
 public:
  virtual ~BranchPredictor() = default;
  // Predicts, then learns the outcome. Returns the prediction.
  virtual bool step(std::uint64_t pc, bool taken) = 0;
  virtual std::uint64_t storage_bits() const = 0;
};

struct NamedPredictor {
  const char* name;
  std::unique_ptr<BranchPredictor> predictor;
};

// perceptron-8k, perceptron-32k, perceptron-unbounded, network-8k, network-32k, network-unbounded, tage-sc-l-32k,
// tage-sc-l-unbounded
std::vector<NamedPredictor> make_branch_predictors();

}  // namespace emulator

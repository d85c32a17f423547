#include "predictor.h"

#include "geometries.h"

namespace emulator {

std::vector<NamedPredictor> make_branch_predictors() {
  using namespace prediction;
  std::vector<NamedPredictor> all;
  all.push_back({"perceptron-8k", std::make_unique<Perceptron8k>()});
  all.push_back({"perceptron-32k", std::make_unique<Perceptron32k>()});
  all.push_back({"perceptron-unbounded", std::make_unique<PerceptronUnbounded>()});
  all.push_back({"network-8k", std::make_unique<Network8k>()});
  all.push_back({"network-32k", std::make_unique<Network32k>()});
  all.push_back({"network-unbounded", std::make_unique<NetworkUnbounded>()});
  all.push_back({"tage-sc-l-32k", std::make_unique<TageScL32k>()});
  all.push_back({"tage-sc-l-unbounded", std::make_unique<TageScLUnbounded>()});
  return all;
}

}  // namespace emulator

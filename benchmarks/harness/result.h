// What was observed of each variant, and when that amounts to a speedup.
#pragma once

#include <cmath>
#include <optional>

#include "compare.h"
#include "hook_log.h"
#include "manifest.h"

inline double quantile(std::vector<double> values, double fraction) {
  std::sort(values.begin(), values.end());
  const double position = fraction * double(values.size() - 1);
  const size_t below = size_t(position), above = std::min(below + 1, values.size() - 1);
  return values[below] + (position - double(below)) * (values[above] - values[below]);
}

struct Result {
  Entry entry;
  std::optional<Match> match = {};     // none for a copy or an empty launch
  std::vector<Outcome> outcomes = {};  // of every launch, the timed ones too
  int launches_per_sample = 0;
  std::vector<double> microseconds = {};

  double median() const { return quantile(microseconds, 0.5); }
  double spread() const { return (quantile(microseconds, 0.75) - quantile(microseconds, 0.25)) / median(); }
  bool ran_twin() const { return outcomes.size() == 1 && !outcomes[0].variant.empty(); }

  std::string ran() const {
    if (entry.role == Role::kOriginal) return "the original";
    if (!entry.is_wrapped()) return entry.name;
    if (outcomes.empty()) return "the original: the launch did not pass the hook";
    if (outcomes.size() > 1) return "different code in different launches";
    return ran_twin() ? outcomes[0].variant : "the original: " + outcomes[0].why;
  }

  bool is_valid() const {
    if (match == Match::kDiffers || outcomes.size() > 1) return false;
    return !entry.names_twin() || ran() == entry.name;
  }
};

struct KernelResults {
  Benchmark benchmark;
  size_t bytes = 0, streamed_bytes = 0;
  std::string full_size_pick = {};
  std::vector<Result> results = {};  // the original's is first; none if the kernel was lost

  std::optional<double> speedup(const Result& result) const {
    if (result.microseconds.empty() || !result.is_valid()) return {};
    const double ratio = results[0].median() / result.median();
    // A default build that kept the original can lose by the hook's cost, but any gain is noise.
    return result.entry.role == Role::kDefault && !result.ran_twin() ? std::min(ratio, 1.0) : ratio;
  }

  const Result* fastest(Role role) const {
    const Result* best = nullptr;
    for (const Result& result : results)
      if (result.entry.role == role && speedup(result) && (!best || speedup(result) > speedup(*best))) best = &result;
    return best;
  }

  std::optional<double> speedup(Role role) const {
    const Result* best = fastest(role);
    return best ? speedup(*best) : std::nullopt;
  }

  // For the launch benchmark, where more is worse.
  std::optional<double> cost(const Result& result) const {
    if (result.microseconds.empty() || !result.is_valid()) return {};
    return result.median() / results[0].median();
  }

  bool has_wrong_output() const {
    const auto differs = [](const Result& result) { return result.match == Match::kDiffers; };
    return std::any_of(results.begin(), results.end(), differs);
  }
};

struct Results {
  std::optional<KernelResults> launch;
  std::vector<KernelResults> kernels;
};

inline const char* output_of(const Result& result) {
  if (!result.match) return "-";
  return result.match == Match::kIdentical ? "identical" : result.match == Match::kRounding ? "rounding" : "DIFFERS";
}

// The run on one page: a row for each kernel, and geometric means.
#pragma once

#include <functional>

#include "table.h"

using Figure = std::optional<double>;

struct Column {
  const char* heading;
  std::function<Figure(const KernelResults&)> figure;
  bool is_share = false;

  std::string text(Figure value) const {
    return value && is_share ? format("%.0f%%", 100 * *value) : ratio_text(value);
  }
};

// A kernel for which every such variant is refused runs its original, and so counts as 1.
inline Figure speedup_or_refusal(const KernelResults& kernel, Role role) {
  const auto has_role = [&](const Result& result) { return result.entry.role == role; };
  const auto is_of_role = [&](const auto& refusal) {
    return (refusal.first.find(",loop") != std::string::npos) == (role == Role::kLoop);
  };
  const Benchmark& benchmark = kernel.benchmark;
  const bool is_refused = benchmark.failed.empty() &&
                          std::none_of(kernel.results.begin(), kernel.results.end(), has_role) &&
                          std::any_of(benchmark.refused.begin(), benchmark.refused.end(), is_of_role);
  return is_refused ? 1.0 : kernel.speedup(role);
}

inline std::vector<Column> summary_columns() {
  const auto ours = [](Role role) { return [=](const KernelResults& each) { return speedup_or_refusal(each, role); }; };
  const auto fastest = [](Role role) { return [=](const KernelResults& each) { return each.speedup(role); }; };
  const auto share = [](Role role, Role limit) {
    return [=](const KernelResults& each) {
      const Figure reached = each.speedup(role), possible = each.speedup(limit);
      return reached && possible ? Figure(*reached / *possible) : std::nullopt;
    };
  };
  return {{"loop", ours(Role::kLoop)},
          {"default", fastest(Role::kDefault)},
          {"best", ours(Role::kForced)},
          {"expert", fastest(Role::kExpert)},
          {"library", fastest(Role::kLibrary)},
          {"copy", fastest(Role::kCopy)},
          {"def/copy", share(Role::kDefault, Role::kCopy), true},
          {"best/copy", share(Role::kForced, Role::kCopy), true},
          {"def/exp", share(Role::kDefault, Role::kExpert), true},
          {"best/exp", share(Role::kForced, Role::kExpert), true}};
}

inline std::vector<double> figures_of(const Column& column, const std::vector<KernelResults>& kernels) {
  std::vector<double> figures;
  for (const KernelResults& kernel : kernels)
    if (const Figure figure = column.figure(kernel)) figures.push_back(*figure);
  return figures;
}

inline Figure geometric_mean(const std::vector<double>& figures) {
  double sum = 0;
  for (const double figure : figures) sum += std::log(figure);
  return figures.empty() ? std::nullopt : Figure(std::exp(sum / double(figures.size())));
}

// One wrong output of ours leaves no means.
inline bool has_wrong_twin(const KernelResults& kernel) {
  const auto is_wrong = [](const Result& each) { return each.entry.is_wrapped() && each.match == Match::kDiffers; };
  return std::any_of(kernel.results.begin(), kernel.results.end(), is_wrong);
}

inline std::string choices_text(const KernelResults& kernel) {
  const Result *chosen = kernel.fastest(Role::kDefault), *best = kernel.fastest(Role::kForced);
  return format("  %-21s %s%s%s", !chosen ? "-" : chosen->ran_twin() ? chosen->ran().c_str() : "the original",
                best ? best->entry.name.c_str() : "-", kernel.has_wrong_output() ? "  DIFFERS" : "",
                kernel.benchmark.failed.empty() ? "" : "  FAILED");
}

inline void print_summary(const Results& results) {
  const std::vector<KernelResults>& kernels = results.kernels;
  if (kernels.empty()) return;
  const std::vector<Column> columns = summary_columns();
  const auto print_row = [&](const std::string& name, const std::string& plain, auto cell, const std::string& rest) {
    std::printf("%-18s %9s", name.c_str(), plain.c_str());
    for (const Column& column : columns) std::printf(" %9s", std::string(cell(column)).c_str());
    std::puts(rest.c_str());
  };
  std::puts("\nRates over plain nvcc's. Then the default's and the best variant's, over the copy's and the expert's.");
  print_row("kernel", "plain us", [](const Column& column) { return column.heading; },
            format("  %-21s %s", "default ran", "best variant"));
  for (const KernelResults& kernel : kernels)
    print_row(kernel.benchmark.name, kernel.results.empty() ? "-" : median_text(kernel.results[0], 1),
              [&](const Column& column) { return column.text(column.figure(kernel)); }, choices_text(kernel));
  const bool has_means = std::none_of(kernels.begin(), kernels.end(), has_wrong_twin);
  const auto mean = [&](const Column& column) {
    return has_means ? column.text(geometric_mean(figures_of(column, kernels))) : "-";
  };
  print_row("geometric mean", "", mean, "");
  print_row(format("of kernels (%zu)", kernels.size()), "",
            [&](const Column& column) { return std::to_string(figures_of(column, kernels).size()); }, "");
  if (results.launch) print_launches(*results.launch);
}

// Checks and times the variants of one kernel.
#pragma once

#include "contender.h"
#include "settings.h"

constexpr double kWarmUpMicroseconds = 100e3;  // for the GPU's clocks to rise
constexpr double kSampleMicroseconds = 3e3;
constexpr int kMaxLaunchesPerSample = 64;

inline const Entry kCopyEntry = {Role::kCopy, "copy", "", 0};

inline void check_outputs(std::vector<Contender>& contenders, const Arrays& arrays) {
  for (Contender& contender : contenders) {
    arrays.restore();
    contender.run_once();
    const bool is_original = contender.result.entry.role == Role::kOriginal;
    if (is_original) arrays.keep_as_expected();
    contender.result.match = is_original ? Match::kIdentical : arrays.compare_with_expected();
    if (contender.result.entry.is_wrapped() && contender.result.match == Match::kRounding)
      contender.result.match = Match::kDiffers;
  }
}

inline int launches_for_a_sample(Contender& contender) {
  const double least = kSampleMicroseconds / kMaxLaunchesPerSample;
  return int(std::ceil(kSampleMicroseconds / std::max(contender.microseconds_per_launch(1), least)));
}

inline void warm_up(Contender& original) {
  const int launches = launches_for_a_sample(original);
  for (double spent = 0; spent < kWarmUpMicroseconds;)
    spent += std::max(launches * original.microseconds_per_launch(launches), kSampleMicroseconds);
}

inline void time_interleaved(std::vector<Contender>& contenders, int repeats) {
  warm_up(contenders[0]);
  for (Contender& contender : contenders)
    if (contender.result.is_valid()) contender.result.launches_per_sample = launches_for_a_sample(contender);
  interleave(contenders.size(), repeats, [&](size_t index) {
    Result& result = contenders[index].result;
    if (!result.is_valid()) return;
    result.microseconds.push_back(contenders[index].microseconds_per_launch(result.launches_per_sample));
  });
}

// It reads half of the bytes and writes the other half.
inline Contender device_copy(size_t streamed_bytes, const Announce& announce) {
  announce(kCopyEntry);
  const size_t bytes = streamed_bytes / 2;
  const std::shared_ptr<char> from = allocate(bytes), to = allocate(bytes);
  Contender copy(kCopyEntry, [=] { copy_on_device(to.get(), from.get(), bytes); }, announce);
  copy.run_once();
  return copy;
}

// The launch is captured into a graph that never runs, so it needs no arrays and no time.
inline std::string full_size_pick(const Entry& default_build, const Announce& announce) {
  const LoadedProblem problem(default_build.library, false, nullptr);
  const auto capture = [&] {
    cudaGraph_t graph;
    setenv("CLANGPASS_GRAPHS", "1", 1);
    require(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed), "capture a launch");
    problem.launch()();
    require(cudaStreamEndCapture(cudaStreamPerThread, &graph), "capture a launch");
    cudaGraphDestroy(graph);
    unsetenv("CLANGPASS_GRAPHS");
  };
  Contender contender(default_build, capture, announce);
  contender.run_once();
  return contender.result.ran();
}

inline KernelResults measure_kernel(const Benchmark& benchmark, const Settings& settings, const Announce& announce) {
  KernelResults kernel{benchmark};
  Arrays arrays;
  std::vector<Contender> contenders;
  for (const Entry& entry : benchmark.entries) {
    announce(entry);
    const LoadedProblem problem(entry.library, settings.is_small, &arrays);
    contenders.emplace_back(entry, problem.launch(), announce);
    if (entry.role == Role::kOriginal) {
      kernel.bytes = problem.bytes();
      kernel.streamed_bytes = problem.streamed_bytes();
    }
    if (entry.role == Role::kDefault && settings.finds_pick) kernel.full_size_pick = full_size_pick(entry, announce);
  }
  check_outputs(contenders, arrays);
  if (!settings.checks_only) {
    if (kernel.streamed_bytes && !benchmark.has_failed(kCopyEntry.name))
      contenders.push_back(device_copy(kernel.streamed_bytes, announce));
    arrays.restore();
    time_interleaved(contenders, settings.repeats);
  }
  for (const Contender& contender : contenders) kernel.results.push_back(contender.result);
  return kernel;
}

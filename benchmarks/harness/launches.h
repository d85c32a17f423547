// Times loops of empty launches, which shows what the hook costs.
#pragma once

#include <chrono>

#include "contender.h"
#include "settings.h"

// The differences sought are a few percent, so there are many short samples.
constexpr int kLaunchesPerLoop = 1000, kSmallLaunchesPerLoop = 10;
constexpr int kLoopsPerRepeat = 20;

inline double microseconds_per_empty_launch(Launch launch, int launches) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < launches; ++i) launch();
  require(finish_launches(), "run empty launches");
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / launches;
}

inline KernelResults measure_launches(const Benchmark& benchmark, const Settings& settings, const Announce& announce) {
  KernelResults loops{benchmark};
  const int launches = settings.is_small ? kSmallLaunchesPerLoop : kLaunchesPerLoop;
  std::vector<Entry> entries = benchmark.entries;
  // A second copy of the plain build shows how much of a ratio is noise.
  if (!benchmark.has_failed("control")) entries.push_back({Role::kOriginal, "control", entries[0].library, 0});
  std::vector<Launch> timed;
  for (const Entry& entry : entries) {
    // One copy of the library tells what runs. Another is timed, with the log off as users have it.
    announce(entry);
    const auto load = [&] { return LoadedProblem(entry.library, settings.is_small, nullptr).launch(); };
    Contender witness(entry, load(), announce);
    witness.run_once();
    witness.result.launches_per_sample = launches;
    loops.results.push_back(witness.result);
    timed.push_back(load());
    select_twin(entry);
    microseconds_per_empty_launch(timed.back(), launches);
  }
  interleave(entries.size(), kLoopsPerRepeat * settings.repeats, [&](size_t index) {
    announce(entries[index]);
    loops.results[index].microseconds.push_back(microseconds_per_empty_launch(timed[index], launches));
  });
  return loops;
}

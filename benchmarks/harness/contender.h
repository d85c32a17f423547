// One variant as it runs.
#pragma once

#include <functional>

#include "library.h"
#include "result.h"

// Told which variant is about to load or run, so that a fault or a hang can be put down to it.
using Announce = std::function<void(const Entry&)>;

class Contender {
 public:
  Contender(const Entry& entry, std::function<void()> enqueue, const Announce& announce)
      : result{entry}, enqueue_(enqueue), announce_(announce) {}

  void run_once() { observe(enqueue_); }

  double microseconds_per_launch(int launches) {
    cudaEvent_t start, stop;
    require(cudaEventCreate(&start), "create an event");
    require(cudaEventCreate(&stop), "create an event");
    observe([&] {
      // While this launch runs, the host queues the timed ones. A long kernel hides the host's share anyway.
      if (launches > 1) enqueue_();
      require(cudaEventRecord(start), "record an event");
      for (int i = 0; i < launches; ++i) enqueue_();
      require(cudaEventRecord(stop), "record an event");
    });
    float milliseconds = 0;
    require(cudaEventElapsedTime(&milliseconds, start, stop), "read the events");
    cudaEventDestroy(start);
    cudaEventDestroy(stop);
    return 1e3 * milliseconds / launches;
  }

  Result result;

 private:
  template <class Work>
  void observe(Work work) {
    announce_(result.entry);
    select_twin(result.entry);
    HookLog log;
    work();
    const cudaError_t status = finish_launches();
    for (const Outcome& outcome : log.outcomes()) result.outcomes.push_back(outcome);
    require(status, "run " + result.entry.name);
  }

  std::function<void()> enqueue_;
  Announce announce_;
};

// Each round starts one variant later, so that drifting clocks favour none.
template <class Sample>
void interleave(size_t variants, int rounds, Sample sample) {
  for (int round = 0; round < rounds; ++round)
    for (size_t turn = 0; turn < variants; ++turn) sample((round + turn) % variants);
}

// Times launches that were all queued before the first one started, so that the host's speed does not count.
#pragma once

#include "contender.h"

struct Gate {
  int is_open, has_expired;
};

// It gives up after some 50 ms, in case the queue is full and the host waits for it in turn.
__global__ void wait_at(volatile Gate* gate) {
  const long long start = clock64();
  while (!gate->is_open)
    if (clock64() - start > 100000000) {
      gate->has_expired = 1;
      return;
    }
}

class Stopwatch {
 public:
  // The emulator runs a kernel at its launch, so there nothing can wait for the host.
  Stopwatch(cudaStream_t stream, bool can_queue) : stream_(stream), can_queue_(can_queue) {
    require(cudaMallocHost((void**)&gate_, sizeof(Gate)), "allocate the gate");
  }

  // Microseconds a launch, for each contender.
  std::vector<double> time(const std::vector<Contender*>& contenders, const Launch& launch, int repeats) {
    for (int attempt = 0; attempt < kAttempts; ++attempt, repeats = (repeats + 1) / 2) {
      run(contenders, launch, repeats);
      if (gate_->has_expired) continue;
      std::vector<double> times;
      for (size_t i = 0; i < contenders.size(); ++i) {
        float milliseconds;
        require(cudaEventElapsedTime(&milliseconds, events_[i], events_[i + 1]), "read the events");
        times.push_back(1e3 * milliseconds / repeats);
      }
      return times;
    }
    throw Error("the host could not queue the launches in time");
  }

 private:
  static constexpr int kAttempts = 4;

  void run(const std::vector<Contender*>& contenders, const Launch& launch, int repeats) {
    while (events_.size() <= contenders.size()) require(cudaEventCreate(&events_.emplace_back()), "create an event");
    gate_->is_open = !can_queue_;
    gate_->has_expired = 0;
    wait_at<<<1, 1, 0, stream_>>>(gate_);
    // Without it, the first contender alone would start on an idle GPU.
    contenders[0]->enqueue(launch, stream_);
    cudaEventRecord(events_[0], stream_);
    for (size_t i = 0; i < contenders.size(); ++i) {
      for (int repeat = 0; repeat < repeats; ++repeat) contenders[i]->enqueue(launch, stream_);
      cudaEventRecord(events_[i + 1], stream_);
    }
    gate_->is_open = 1;
    require(cudaStreamSynchronize(stream_), "run the kernel");
    require(cudaGetLastError(), "launch the kernel");
  }

  cudaStream_t stream_;
  bool can_queue_;
  volatile Gate* gate_;
  std::vector<cudaEvent_t> events_;
};

// Times launches that were all queued before the first one started, so that the host's speed does not count.
#pragma once

#include <vector>

#include "support.h"

namespace clangpass_timer {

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
  explicit Stopwatch(const cudaDeviceProp& gpu) : can_queue_(std::string(gpu.name).rfind("clangpass emulator", 0) != 0) {
    require(cudaMallocHost((void**)&gate_, sizeof(Gate)), "allocate the gate");
  }

  // Runs what `enqueue` launches and marks; again, if the GPU started before all was queued.
  template <class Enqueue>
  void run(Enqueue enqueue) {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      reset();
      gate_->is_open = !can_queue_;
      gate_->has_expired = 0;
      wait_at<<<1, 1>>>(gate_);
      enqueue();
      gate_->is_open = 1;
      finish("run the kernel");
      if (!gate_->has_expired) return;
    }
    throw Error("the host could not queue the launches in time, or a launch waits for the GPU");
  }

  void reset() { marks_ = 0; }

  void mark() {
    if (marks_ == events_.size()) require(cudaEventCreate(&events_.emplace_back()), "create an event");
    require(cudaEventRecord(events_[marks_++]), "record an event");
  }

  // From one mark to the next. The GPU must have finished.
  double microseconds_after(size_t mark) const {
    float milliseconds;
    require(cudaEventElapsedTime(&milliseconds, events_.at(mark), events_.at(mark + 1)), "read the events");
    return 1e3 * milliseconds;
  }

 private:
  static constexpr int kAttempts = 4;

  bool can_queue_;
  volatile Gate* gate_;
  std::vector<cudaEvent_t> events_;
  size_t marks_ = 0;
};

}  // namespace clangpass_timer

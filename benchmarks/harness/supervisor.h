// Takes the benchmarks through workers, so that a fault or a hang costs only its variant, or at worst its kernel.
#pragma once

#include "worker.h"

constexpr int kGpuHangSeconds = 15;
constexpr int kMaxFaultsPerKernel = 3;  // each costs a new process, and a new start of the kernel

class Supervisor {
 public:
  Supervisor(const std::vector<Benchmark>& benchmarks, const Settings& settings)
      : pending_(benchmarks), settings_(settings) {
    start_worker();
    if (!settings_.hang_limit && !machine_.is_emulated()) settings_.hang_limit = kGpuHangSeconds;
  }

  const Machine& machine() const { return machine_; }

  // A kernel that was lost has no results, and its failures say why.
  std::optional<KernelResults> next() {
    if (pending_.empty()) return {};
    Benchmark& benchmark = pending_.front();
    std::optional<KernelResults> kernel;
    for (int faults = 0; !kernel && benchmark.can_run(); ++faults) {
      if (is_out_of_time()) {
        worker_.reset();
        benchmark.fail("original", "the time limit had passed");
      } else if (!(kernel = attempt(benchmark)) && faults + 1 == kMaxFaultsPerKernel) {
        keep_only_baselines(benchmark);
      }
    }
    if (!kernel) kernel = KernelResults{benchmark};
    pending_.erase(pending_.begin());
    return kernel;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void start_worker() {
    worker_.emplace(pending_, settings_);
    const Message first = worker_->receive(0);
    if (first[0] == "error") throw Error(first.at(1));
    machine_ = message::machine_in(first);
  }

  bool is_out_of_time() const {
    return settings_.time_limit && Clock::now() - start_ > std::chrono::seconds(settings_.time_limit);
  }

  // After an error, the variant that was running is taken out of `benchmark`.
  std::optional<KernelResults> attempt(Benchmark& benchmark) {
    KernelResults kernel{benchmark};
    std::string running = "original";
    try {
      if (!worker_) start_worker();
      for (;;) {
        const Message received = worker_->receive(settings_.hang_limit);
        if (received[0] == "error") throw Error(received.at(1));
        if (received[0] == "running") running = received.at(1);
        if (message::add_to(kernel, received)) return kernel;
      }
    } catch (const Error& error) {
      worker_.reset();
      std::fprintf(stderr, "bench: error: %s: %s\n", benchmark.name.c_str(), error.what());
      benchmark.fail(running, error.what());
      return {};
    }
  }

  static void keep_only_baselines(Benchmark& benchmark) {
    for (const Entry& entry : std::vector<Entry>(benchmark.entries))
      if (entry.role != Role::kOriginal && entry.role != Role::kDefault)
        benchmark.fail(entry.name, "it was left out, after too many faults");
  }

  std::vector<Benchmark> pending_;
  Settings settings_;
  Machine machine_;
  std::optional<Worker> worker_;
  Clock::time_point start_ = Clock::now();
};

// A process that measures. After a fault CUDA cannot be used again in the same process, so only workers touch it.
#pragma once

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "launches.h"
#include "machine.h"
#include "measure.h"

// A line of fields parted by tabs. The first is its kind.
using Message = std::vector<std::string>;

namespace message {

inline void send(int pipe, const Message& fields) {
  std::string line;
  for (std::string field : fields) {
    std::replace_if(field.begin(), field.end(), [](char c) { return c == '\t' || c == '\n'; }, ' ');
    line += field + '\t';
  }
  if (dprintf(pipe, "%s\n", line.c_str()) < 0) _exit(2);
}

inline Message of(const Machine& machine) {
  return {"machine",           machine.gpu,          machine.architecture,           machine.driver,
          machine.driver_cuda, machine.runtime_cuda, std::to_string(machine.l2_bytes)};
}

inline Machine machine_in(const Message& m) {
  return {m.at(1), m.at(2), m.at(3), m.at(4), m.at(5), std::stoul(m.at(6))};
}

inline void send_results(int pipe, const KernelResults& kernel) {
  for (const Result& result : kernel.results) {
    send(pipe, {"result", std::to_string(int(result.entry.role)), result.entry.name,
                result.match ? std::to_string(int(*result.match)) : "", std::to_string(result.launches_per_sample)});
    for (const Outcome& outcome : result.outcomes) send(pipe, {"outcome", outcome.variant, outcome.why});
    for (const double time : result.microseconds) send(pipe, {"sample", format("%.17g", time)});
  }
  send(pipe, {"done", std::to_string(kernel.bytes), std::to_string(kernel.streamed_bytes), kernel.full_size_pick});
}

// Takes in one of those messages, and tells whether it was the last.
inline bool add_to(KernelResults& kernel, const Message& m) {
  if (m[0] == "result") {
    Result& result = kernel.results.emplace_back(Result{{Role(std::stoi(m.at(1))), m.at(2), "", 0}});
    if (!m.at(3).empty()) result.match = Match(std::stoi(m[3]));
    result.launches_per_sample = std::stoi(m.at(4));
  } else if (m[0] == "outcome") {
    kernel.results.back().outcomes.push_back({m.at(1), m.at(2)});
  } else if (m[0] == "sample") {
    kernel.results.back().microseconds.push_back(std::stod(m.at(1)));
  } else if (m[0] == "done") {
    kernel.bytes = std::stoul(m.at(1));
    kernel.streamed_bytes = std::stoul(m.at(2));
    kernel.full_size_pick = m.at(3);
  }
  return m[0] == "done";
}

}  // namespace message

// It describes the machine, and then measures each benchmark that can run, until the first error.
class Worker {
 public:
  Worker(const std::vector<Benchmark>& benchmarks, const Settings& settings) {
    int ends[2];
    std::fflush(nullptr);
    if (pipe(ends) != 0 || (process_ = fork()) < 0) throw system_error("start a process");
    if (process_ == 0) work(ends[1], benchmarks, settings);
    close(ends[1]);
    pipe_ = ends[0];
  }

  Worker(const Worker&) = delete;

  ~Worker() {
    close(pipe_);
    if (!process_) return;
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }

  // A crash, or silence for `seconds` unless that is 0, reads as an "error" message.
  Message receive(int seconds) {
    size_t end;
    while ((end = unread_.find('\n')) == unread_.npos) {
      pollfd waiting{pipe_, POLLIN, 0};
      if (poll(&waiting, 1, seconds ? 1000 * seconds : -1) == 0) return {"error", format("it hung for %d s", seconds)};
      char chunk[4096];
      const ssize_t size = read(pipe_, chunk, sizeof chunk);
      if (size <= 0) return {"error", how_it_ended()};
      unread_.append(chunk, size);
    }
    const Message fields = split(unread_.substr(0, end), '\t');
    unread_.erase(0, end + 1);
    return fields;
  }

 private:
  [[noreturn]] static void work(int pipe, const std::vector<Benchmark>& benchmarks, Settings settings) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    unsetenv("CLANGPASS_LOG");
    const Announce announce = [&](const Entry& entry) { message::send(pipe, {"running", entry.name}); };
    try {
      const Machine machine = describe_machine();
      require(cudaFree(nullptr), "start using the GPU");
      settings.is_small |= machine.is_emulated();
      message::send(pipe, message::of(machine));
      for (const Benchmark& each : benchmarks) {
        const auto measure = each.times_launches ? measure_launches : measure_kernel;
        if (each.can_run()) message::send_results(pipe, measure(each, settings, announce));
      }
    } catch (const std::exception& error) {
      message::send(pipe, {"error", error.what()});
    }
    _exit(0);
  }

  std::string how_it_ended() {
    int status = 0;
    waitpid(std::exchange(process_, 0), &status, 0);
    return WIFSIGNALED(status) ? format("its process ended: %s", strsignal(WTERMSIG(status)))
                               : format("its process ended with status %d", WEXITSTATUS(status));
  }

  pid_t process_ = 0;
  int pipe_ = -1;
  std::string unread_;
};

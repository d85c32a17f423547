// Compares and times contenders, of which the first is the original. A program adds the commands that enter them.
//
//   describe                    the GPU
//   empty                       microseconds that a kernel with no work reads as
//   expect                      runs the original: its microseconds, and how many parts of the memory it changed
//   check CONTENDER             its microseconds, and the Distance of its outputs from those expected
//   time REPEATS CONTENDER...   microseconds a launch, for each
//
// `expect` and `check` answer null where the GPU refuses the launch. Only repeats start from changed inputs.
#pragma once

#include <functional>

#include "memory.cuh"
#include "stopwatch.cuh"

namespace clangpass_timer {

__global__ void do_nothing() {}

class Timer {
 public:
  // `gpu` counts modulo their number.
  explicit Timer(unsigned gpu) : gpu_(use_gpu(gpu)), stopwatch_(gpu_) {}

  void answer(const std::string& command, std::istream& line, std::ostream& reply) {
    if (command == "describe") describe(reply);
    else if (command == "empty") reply << time_nothing();
    else if (command == "expect") expect(reply);
    else if (command == "check") check(next<size_t>(line), reply);
    else if (command == "time") time(line, reply);
    else throw Error("unknown command '" + command + "'");
  }

 private:
  static cudaDeviceProp use_gpu(unsigned wanted) {
    int count = 0;
    cudaDeviceProp gpu;
    require(cudaGetDeviceCount(&count), "find a GPU");
    require(count ? cudaSetDevice(wanted % count) : cudaErrorNoDevice, "find a GPU");
    require(cudaGetDeviceProperties(&gpu, wanted % count), "find a GPU");
    return gpu;
  }

  void describe(std::ostream& reply) const {
    int driver = 0, runtime = 0;
    require(cudaDriverGetVersion(&driver), "read the driver's version");
    require(cudaRuntimeGetVersion(&runtime), "read the runtime's version");
    reply << "{\"name\": \"" << gpu_.name << "\", \"sm\": " << 10 * gpu_.major + gpu_.minor
          << ", \"sm_count\": " << gpu_.multiProcessorCount << ", \"l2_bytes\": " << gpu_.l2CacheSize
          << ", \"driver_cuda\": " << driver << ", \"runtime_cuda\": " << runtime << ", \"uuid\": \"";
    for (const char byte : gpu_.uuid.bytes) write_hex(byte, reply);
    reply << "\"}";
  }

  // After these errors nothing has run, and the hook would launch the original.
  static bool was_refused(cudaError_t status) {
    return status == cudaErrorInvalidValue || status == cudaErrorInvalidConfiguration ||
           status == cudaErrorLaunchOutOfResources || status == cudaErrorMemoryAllocation;
  }

  cudaError_t enqueue(size_t index, int repeats) {
    stopwatch_.mark();
    cudaError_t status = cudaSuccess;
    for (int repeat = 0; repeat < repeats && !status; ++repeat) status = contenders_.at(index)();
    if (was_refused(status)) cudaGetLastError();
    else require(status, "run the kernel");
    stopwatch_.mark();
    return status;
  }

  // A first launch may wait for the GPU, as when local memory grows, so no gate holds it back. Its time is rough.
  bool run_once(size_t index) {
    stopwatch_.reset();
    const bool has_run = enqueue(index, 1) == cudaSuccess;
    finish("run the kernel");
    return has_run;
  }

  void expect(std::ostream& reply) {
    if (run_once(0)) reply << "[" << stopwatch_.microseconds_after(0) << ", " << memory_.keep_as_expected() << "]";
    else reply << "null";
  }

  void check(size_t index, std::ostream& reply) {
    if (run_once(index)) reply << "[" << stopwatch_.microseconds_after(0) << ", " << memory_.compare() << "]";
    else reply << "null";
  }

  void time(std::istream& line, std::ostream& reply) {
    const int repeats = next<int>(line);
    std::vector<size_t> picked{next<size_t>(line)};
    for (size_t index; line >> index;) picked.push_back(index);
    stopwatch_.run([&] {
      // So that the first contender, too, follows a restoring.
      memory_.restore_outputs();
      for (const size_t index : picked) {
        require(enqueue(index, repeats), "launch the kernel");
        memory_.restore_outputs();
      }
    });
    for (size_t i = 0; i < picked.size(); ++i) reply << (i ? ", " : "[") << stopwatch_.microseconds_after(2 * i) / repeats;
    reply << "]";
  }

  double time_nothing() {
    constexpr size_t kSamples = 15;
    do_nothing<<<1, 1>>>();
    finish("run an empty kernel");
    stopwatch_.run([&] {
      for (size_t i = 0; i < kSamples; ++i) {
        stopwatch_.mark();
        do_nothing<<<1, 1>>>();
        stopwatch_.mark();
      }
    });
    std::vector<double> times;
    for (size_t i = 0; i < kSamples; ++i) times.push_back(stopwatch_.microseconds_after(2 * i));
    std::sort(times.begin(), times.end());
    return times[kSamples / 2];
  }

  cudaDeviceProp gpu_;  // first, since it selects the GPU on which the others allocate
  Stopwatch stopwatch_;

 protected:
  Memory memory_;
  // Each makes one launch on the default stream.
  std::vector<std::function<cudaError_t()>> contenders_;
};

}  // namespace clangpass_timer

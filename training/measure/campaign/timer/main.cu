// Times kernels that it loads from files. Its argument picks a GPU, modulo their number. Its commands, in their order:
//
//   describe                            the GPU
//   empty                               microseconds that a kernel with no work reads as
//   load PATH                           a fat binary, in place of the last
//   resources ENTRY                     registers, and bytes of local memory
//   reserve BYTES                       begins a launch; false if the GPU lacks the memory
//   buffer|parameter OFFSET BYTES       a part of its memory
//   global|const OFFSET BYTES SYMBOL    a part that is a variable; false if there is none such
//   field ...                           fills a member of the last part; see read_field
//   enter SHARED GRID BLOCK ENTRY       adds a contender, the original first
//   expect                              runs the original: its microseconds, and how many parts it changed
//   check CONTENDER                     its microseconds, and the Distance of its outputs from those expected
//   time REPEATS CONTENDER...           microseconds a launch, for each
//   inputs OFFSET BYTES                 the address of offset 0, and what a kernel would find there, in hexadecimal
//
// `expect` and `check` answer null where the GPU refuses the launch. Only repeats start from changed inputs.
#include <cstdlib>
#include <optional>

#include "../../generated/timer/stopwatch.cuh"
#include "library.h"

__global__ void do_nothing() {}

namespace {

constexpr size_t kDefaultSharedLimit = 48 << 10;

struct Contender {
  const void* kernel;
  dim3 grid, block;
  size_t shared_bytes;
};

dim3 read_size(std::istream& line) { return {next<unsigned>(line), next<unsigned>(line), next<unsigned>(line)}; }

// After these errors nothing has run, and the hook would launch the original.
bool was_refused(cudaError_t status) {
  return status == cudaErrorInvalidValue || status == cudaErrorInvalidConfiguration ||
         status == cudaErrorLaunchOutOfResources || status == cudaErrorMemoryAllocation;
}

cudaDeviceProp use_gpu(unsigned wanted) {
  int count = 0;
  cudaDeviceProp gpu;
  require(cudaGetDeviceCount(&count), "find a GPU");
  require(count ? cudaSetDevice(wanted % count) : cudaErrorNoDevice, "find a GPU");
  require(cudaGetDeviceProperties(&gpu, wanted % count), "find a GPU");
  return gpu;
}

cudaStream_t new_stream() {
  cudaStream_t stream;
  require(cudaStreamCreate(&stream), "create a stream");
  return stream;
}

class Timer {
 public:
  explicit Timer(unsigned gpu) : gpu_(use_gpu(gpu)), stream_(new_stream()), stopwatch_(stream_, gpu_), memory_(stream_) {}

  void answer(std::istream& line, std::ostream& reply) {
    const std::string command = next<std::string>(line);
    reply << std::boolalpha;
    if (command == "describe") describe(gpu_, reply);
    else if (command == "empty") reply << time_nothing();
    else if (command == "load") library_.emplace(rest_of(line)), reply << true;
    else if (command == "resources") tell_resources(next<std::string>(line), reply);
    else if (command == "reserve") reply << reserve(next<Word>(line));
    else if (command == "buffer" || command == "parameter" || command == "global" || command == "const")
      reply << add_part(command, line);
    else if (command == "field") memory_.add(read_field(line)), reply << true;
    else if (command == "enter") enter(line), reply << true;
    else if (command == "expect") expect(reply);
    else if (command == "check") check(next<size_t>(line), reply);
    else if (command == "time") time(line, reply);
    else if (command == "inputs") tell_inputs(line, reply);
    else throw Error("unknown command '" + command + "'");
  }

 private:
  void tell_resources(const std::string& entry, std::ostream& reply) {
    const cudaFuncAttributes attributes = attributes_of(library_.value().kernel(entry));
    reply << "[" << attributes.numRegs << ", " << attributes.localSizeBytes << "]";
  }

  // It also loads the kernel, which could otherwise wait for the stopwatch's gate.
  static cudaFuncAttributes attributes_of(const void* kernel) {
    cudaFuncAttributes attributes;
    require(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
    return attributes;
  }

  bool reserve(Word bytes) {
    contenders_.clear();
    parameters_.clear();
    return memory_.reserve(bytes);
  }

  bool add_part(const std::string& kind, std::istream& line) {
    const Word offset = next<Word>(line), bytes = next<Word>(line);
    if (kind == "parameter") parameters_.push_back(memory_.add(offset, bytes, false));
    else if (kind == "buffer") memory_.add(offset, bytes, true);
    else if (const auto* variable = library_.value().variable(next<std::string>(line), bytes, memory_))
      memory_.copy(memory_.add(offset, bytes, kind == "global", variable->address).input, variable->initial.data(), bytes);
    else return false;
    return true;
  }

  void enter(std::istream& line) {
    Contender contender{nullptr, {}, {}, next<size_t>(line)};
    contender.grid = read_size(line);
    contender.block = read_size(line);
    contender.kernel = library_.value().kernel(next<std::string>(line));
    // If this fails, so does the launch.
    if (contender.shared_bytes + attributes_of(contender.kernel).sharedSizeBytes > kDefaultSharedLimit &&
        cudaFuncSetAttribute(contender.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, contender.shared_bytes))
      cudaGetLastError();
    contenders_.push_back(contender);
    if (contenders_.size() == 1) prepare(contender);
  }

  // A twin's first parameter is the launch that the original would have had.
  void prepare(const Contender& original) {
    memory_.set_inputs();
    shape_ = {original.grid.x, original.grid.y, original.block.x, original.block.y};
    values_.clear();
    for (const Span& each : parameters_) values_.push_back(memory_.read(each.input, each.bytes));
    arguments_ = {shape_.data()};
    for (std::vector<char>& each : values_) arguments_.push_back(each.data());
    arguments_.push_back(nullptr);
  }

  cudaError_t enqueue(size_t index, int repeats) {
    const Contender& each = contenders_.at(index);
    stopwatch_.mark();
    cudaError_t status = cudaSuccess;
    for (int repeat = 0; repeat < repeats && !status; ++repeat)
      status = cudaLaunchKernel(each.kernel, each.grid, each.block, &arguments_[index == 0], each.shared_bytes, stream_);
    if (was_refused(status)) cudaGetLastError();
    else require(status, "run the kernel");
    stopwatch_.mark();
    return status;
  }

  // A first launch may wait for the GPU, as when local memory grows, so no gate holds it back. Its time is rough.
  bool run_once(size_t index) {
    stopwatch_.reset();
    const bool has_run = enqueue(index, 1) == cudaSuccess;
    memory_.finish("run the kernel");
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
    run_queued([&] {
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
    do_nothing<<<1, 1, 0, stream_>>>();
    memory_.finish("run an empty kernel");
    run_queued([&] {
      for (size_t i = 0; i < kSamples; ++i) {
        stopwatch_.mark();
        do_nothing<<<1, 1, 0, stream_>>>();
        stopwatch_.mark();
      }
    });
    std::vector<double> times;
    for (size_t i = 0; i < kSamples; ++i) times.push_back(stopwatch_.microseconds_after(2 * i));
    std::sort(times.begin(), times.end());
    return times[kSamples / 2];
  }

  template <class Enqueue>
  void run_queued(Enqueue enqueue) {
    for (int attempt = 1; !stopwatch_.run(enqueue); ++attempt)
      if (attempt == Stopwatch::kAttempts) throw Error("the host could not queue the launches in time");
  }

  void tell_inputs(std::istream& line, std::ostream& reply) {
    const Word offset = next<Word>(line);
    reply << "[" << Word(memory_.live_at(0)) << ", \"";
    for (const char byte : memory_.read(memory_.live_at(offset), next<Word>(line))) write_hex(byte, reply);
    reply << "\"]";
  }

  cudaDeviceProp gpu_;
  cudaStream_t stream_;
  Stopwatch stopwatch_;
  Memory memory_;
  std::optional<Library> library_;
  std::vector<Contender> contenders_;
  std::vector<Span> parameters_;
  std::vector<unsigned> shape_;
  std::vector<std::vector<char>> values_;
  std::vector<void*> arguments_;
};

}  // namespace

int main(int count, char** words) { return serve<Timer>(count > 1 ? unsigned(std::atoi(words[1])) : 0u); }

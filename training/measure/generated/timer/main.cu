// Answers each line of its input with a line of JSON, until the input ends or a CUDA call fails.
//
//   describe                                      the GPU
//   reserve BYTES                                 memory for the arrays
//   load PICKS PATH                               a library of kernels, once for each pick
//   prepare POSITION GX GY BX BY ARGUMENT...      a launch; each is `number N` or `array TYPE CONTENTS LENGTH LIMIT OUT`
//   check PICK...                                 what each really launches, and a checksum of its outputs; it must follow prepare
//   time REPEATS PICK...                          microseconds a launch
//
// The last pick is past the twins, and so the original.
#include <deque>
#include <optional>

#include "arrays.cuh"
#include "contender.h"
#include "serving.h"
#include "stopwatch.cuh"

namespace {

constexpr size_t kMaxPicks = 64;

class Timer {
 public:
  Timer() {
    require(cudaGetDeviceProperties(&gpu_, 0), "find a GPU");
    require(cudaStreamCreate(&stream_), "create a stream");
    require(cudaMalloc(&checksums_, kMaxPicks * sizeof(Word)), "allocate the checksums");
    stopwatch_.emplace(stream_, gpu_);
  }

  void answer(std::istream& line, std::ostream& reply) {
    const std::string command = next<std::string>(line);
    if (command == "describe") return describe(gpu_, reply);
    if (command == "check") return check(picks(line), reply);
    if (command == "time") return time(line, reply);
    if (command == "reserve") arena_.emplace(next<size_t>(line));
    else if (command == "load") load(line);
    else if (command == "prepare") prepare(line);
    else throw Error("unknown command '" + command + "'");
    reply << "null";
  }

 private:
  void load(std::istream& line) {
    const int count = next<int>(line);
    const std::string path = rest_of(line);
    contenders_.clear();
    for (int pick = 0; pick < count; ++pick) contenders_.emplace_back(path, pick);
  }

  void prepare(std::istream& line) {
    launch_ = {next<unsigned>(line)};
    line >> launch_.grid.x >> launch_.grid.y >> launch_.block.x >> launch_.block.y;
    arena_.value().clear();
    outputs_.clear();
    for (std::string kind; line >> kind;) launch_.arguments.push_back(kind == "array" ? add_array(line) : next<Word>(line));
  }

  Word add_array(std::istream& line) {
    TypedArray array;
    array.type = element_named(next<std::string>(line));
    array.contents = Contents(next<int>(line));
    array.length = next<Word>(line) + (array.contents == kOffsets);
    array.limit = next<unsigned>(line);
    array.is_output = next<bool>(line);
    array.salt = 0x9e3779b9u * unsigned(launch_.arguments.size() + 1);
    array.data = arena_->take(array.length * array.type.bytes);
    array.fill(stream_);
    if (array.is_output) outputs_.push_back(array);
    return reinterpret_cast<Word>(array.data);
  }

  std::vector<Contender*> picks(std::istream& line) {
    std::vector<Contender*> picked;
    for (size_t pick; picked.size() < kMaxPicks && line >> pick;) picked.push_back(&contenders_.at(pick));
    if (picked.empty()) throw Error("a command names no pick");
    return picked;
  }

  void check(const std::vector<Contender*>& picked, std::ostream& reply) {
    cudaMemsetAsync(checksums_, 0, kMaxPicks * sizeof(Word), stream_);
    for (size_t i = 0; i < picked.size(); ++i) {
      picked[i]->enqueue(launch_, stream_);
      for (const TypedArray& output : outputs_) {
        output.add_checksum(checksums_ + i, stream_);
        output.fill(stream_);
      }
    }
    std::vector<Observed> observed;
    for (Contender* each : picked) observed.push_back(each->observe(launch_, stream_));
    Word sums[kMaxPicks];
    require(cudaStreamSynchronize(stream_), "run the kernel");
    require(cudaGetLastError(), "launch the kernel");
    require(cudaMemcpy(sums, checksums_, sizeof sums, cudaMemcpyDeviceToHost), "read the checksums");
    for (size_t i = 0; i < picked.size(); ++i) {
      const Observed& each = observed[i];
      reply << (i ? ", [" : "[[") << each.grid.x << ", " << each.grid.y << ", " << each.block.x << ", " << each.block.y
            << ", " << each.registers << ", " << each.local_bytes << ", " << sums[i] << "]";
    }
    reply << "]";
  }

  void time(std::istream& line, std::ostream& reply) {
    int repeats = next<int>(line);
    const std::vector<Contender*> picked = picks(line);
    const auto enqueue = [&] {
      // Without it, the first contender alone would start on an idle GPU.
      picked[0]->enqueue(launch_, stream_);
      stopwatch_->mark();
      for (Contender* each : picked) {
        for (int repeat = 0; repeat < repeats; ++repeat) each->enqueue(launch_, stream_);
        stopwatch_->mark();
      }
    };
    for (int attempt = 1; !stopwatch_->run(enqueue); ++attempt, repeats = (repeats + 1) / 2)
      if (attempt == Stopwatch::kAttempts) throw Error("the host could not queue the launches in time");
    for (size_t i = 0; i < picked.size(); ++i) reply << (i ? ", " : "[") << stopwatch_->microseconds_after(i) / repeats;
    reply << "]";
  }

  cudaDeviceProp gpu_;
  cudaStream_t stream_;
  Word* checksums_;
  std::optional<Arena> arena_;
  std::optional<Stopwatch> stopwatch_;
  std::deque<Contender> contenders_;
  Launch launch_;
  std::vector<TypedArray> outputs_;
};

}  // namespace

int main() { return serve<Timer>(); }

// The timer, for kernels that it loads from files. Its argument picks a GPU. The commands that it adds, in their order:
//
//   load PATH                           a fat binary, in place of the last
//   resources ENTRY                     registers, and bytes of local memory
//   reserve BYTES                       begins a launch; false if the GPU lacks the memory
//   buffer|parameter OFFSET BYTES       a part of its memory
//   global|const OFFSET BYTES SYMBOL    a part that is a variable; false if there is none such
//   field ...                           fills a member of the last part; see read_field
//   enter SHARED GRID BLOCK ENTRY       adds a contender, the original first
//   inputs OFFSET BYTES                 the address of offset 0, and what a kernel would find there, in hexadecimal
#include <cstdlib>
#include <optional>

#include "library.h"
#include "timer.cuh"

namespace clangpass_timer {

class CampaignTimer : public Timer {
 public:
  using Timer::Timer;

  void answer(const std::string& command, std::istream& line, std::ostream& reply) {
    if (command == "load") library_.emplace(rest_of(line)), reply << true;
    else if (command == "resources") tell_resources(next<std::string>(line), reply);
    else if (command == "reserve") reply << reserve(next<Word>(line));
    else if (command == "buffer" || command == "parameter" || command == "global" || command == "const")
      reply << add_part(command, line);
    else if (command == "field") memory_.add(read_field(line), start_), reply << true;
    else if (command == "enter") enter(line), reply << true;
    else if (command == "inputs") tell_inputs(line, reply);
    else Timer::answer(command, line, reply);
  }

 private:
  static constexpr size_t kDefaultSharedLimit = 48 << 10;
  static constexpr Word kPage = 2 << 20;

  static dim3 read_size(std::istream& line) { return {next<unsigned>(line), next<unsigned>(line), next<unsigned>(line)}; }

  // It also loads the kernel, which could otherwise wait for the stopwatch's gate.
  static cudaFuncAttributes attributes_of(const void* kernel) {
    cudaFuncAttributes attributes;
    require(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
    return attributes;
  }

  void tell_resources(const std::string& entry, std::ostream& reply) {
    const cudaFuncAttributes attributes = attributes_of(library_.value().kernel(entry));
    reply << "[" << attributes.numRegs << ", " << attributes.localSizeBytes << "]";
  }

  // The allocation only grows, since allocating gigabytes takes longer than timing them.
  bool reserve(Word bytes) {
    contenders_.clear();
    parameters_.clear();
    memory_.clear();
    if (bytes > room_) {
      require(cudaFree(start_), "free the buffers");
      const Word least = (bytes / kPage + 1) * kPage;
      if (!allocate(2 * least) && !allocate(least)) return false;
    }
    require(cudaMemsetAsync(start_ + room_, 0, bytes), "clear the inputs");
    return true;
  }

  bool allocate(Word room) {
    const cudaError_t status = cudaMalloc(&start_, 3 * room);
    room_ = status == cudaSuccess ? room : 0;
    if (status != cudaErrorMemoryAllocation) return require(status, "allocate the buffers"), true;
    cudaGetLastError();
    start_ = nullptr;
    return false;
  }

  bool add_part(const std::string& kind, std::istream& line) {
    const Word offset = next<Word>(line), bytes = next<Word>(line);
    if (offset + bytes > room_) throw Error("the launch's memory does not fit");
    Span span{start_ + offset, start_ + offset + room_, start_ + offset + 2 * room_, bytes};
    if (kind == "parameter") parameters_.push_back(span);
    if (kind == "global" || kind == "const") {
      const Library::Variable* variable = library_.value().variable(next<std::string>(line), bytes);
      if (!variable) return false;
      span.live = variable->address;
      copy(span.input, variable->initial.data(), bytes);
    }
    memory_.add(span, kind == "buffer" || kind == "global");
    return true;
  }

  void enter(std::istream& line) {
    const size_t shared_bytes = next<size_t>(line);
    const dim3 grid = read_size(line), block = read_size(line);
    const std::string entry = next<std::string>(line);
    const void* kernel = library_.value().kernel(entry);
    // If this fails, so does the launch.
    if (shared_bytes + attributes_of(kernel).sharedSizeBytes > kDefaultSharedLimit &&
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes))
      cudaGetLastError();
    if (contenders_.empty()) prepare(grid, block);
    const bool remaps = entry.find("_remap", entry.rfind("_clangpass_")) != std::string::npos;
    std::vector<void*> arguments(arguments_.begin() + contenders_.empty(), arguments_.end());
    if (remaps) arguments[0] = shape_with_z_.data();
    contenders_.push_back(
        [=] { return cudaLaunchKernel(kernel, grid, block, const_cast<void**>(arguments.data()), shared_bytes, nullptr); });
  }

  // A twin's first parameter is the launch that the original would have had.
  void prepare(dim3 grid, dim3 block) {
    memory_.set_inputs();
    shape_ = {grid.x, grid.y, block.x, block.y};
    shape_with_z_ = {grid.x, grid.y | grid.z << 16, block.x, block.y | block.z << 16};
    values_.clear();
    for (const Span& each : parameters_) values_.push_back(download(each.input, each.bytes));
    arguments_ = {shape_.data()};
    for (std::vector<char>& each : values_) arguments_.push_back(each.data());
    arguments_.push_back(nullptr);
  }

  void tell_inputs(std::istream& line, std::ostream& reply) {
    const Word offset = next<Word>(line);
    reply << "[" << Word(start_) << ", \"";
    for (const char byte : download(start_ + offset, next<Word>(line))) write_hex(byte, reply);
    reply << "\"]";
  }

  std::optional<Library> library_;
  char* start_ = nullptr;  // of the live memory, which the inputs and the expected outputs follow
  Word room_ = 0;
  std::vector<Span> parameters_;
  std::vector<unsigned> shape_, shape_with_z_;
  std::vector<std::vector<char>> values_;
  std::vector<void*> arguments_;
};

}  // namespace clangpass_timer

int main(int count, char** words) {
  return serve<clangpass_timer::CampaignTimer>(count > 1 ? unsigned(std::atoi(words[1])) : 0u);
}

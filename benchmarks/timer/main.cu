// `bench`. It hands its arguments to bench.pyz beside it, which starts it again as the timer. The commands that it adds:
//
//   begin                        forgets the contenders and their arrays
//   enter SMALL PICK LOG PATH    adds a library as a contender, the original first: its bytes, and those that it streams
//   copy BYTES                   adds a copy within the GPU as a contender
//   loop CONTENDER LAUNCHES      microseconds a launch, by the host's clock
//   capture PATH                 lets the hook tell what it picks at the full size, without running it
//
// The hook reads its variables once, and the loader knows a library by its path. So no PATH may come twice.
#include <chrono>
#include <filesystem>
#include <optional>

#include "problem.cuh"
#include "timer.cuh"

namespace clangpass_timer {

class BenchmarkTimer : public Timer {
 public:
  using Timer::Timer;

  void answer(const std::string& command, std::istream& line, std::ostream& reply) {
    if (command == "begin") contenders_.clear(), arrays_.emplace(memory_), reply << true;
    else if (command == "enter") enter(line, reply);
    else if (command == "copy") enter_copy(next<size_t>(line)), reply << true;
    else if (command == "loop") reply << loop(line);
    else if (command == "capture") capture(rest_of(line)), reply << true;
    else Timer::answer(command, line, reply);
  }

 private:
  static void steer_hook(const std::string& pick, bool logs, bool coarsens_graphs) {
    setenv("CLANGPASS_PICK", pick.c_str(), 1);
    setenv("CLANGPASS_LOG", logs ? "1" : "0", 1);
    setenv("CLANGPASS_GRAPHS", coarsens_graphs ? "1" : "0", 1);
  }

  // Its first launch must come before the next is entered.
  void enter(std::istream& line, std::ostream& reply) {
    const bool is_small = next<bool>(line);
    const std::string pick = next<std::string>(line);
    steer_hook(pick, next<bool>(line), false);
    const LoadedProblem problem(rest_of(line), is_small, &arrays_.value(), contenders_.empty());
    if (contenders_.empty()) memory_.set_inputs();
    contenders_.push_back([work = problem.work] { return work(), cudaGetLastError(); });
    reply << "[" << problem.bytes << ", " << problem.streamed_bytes << "]";
  }

  void enter_copy(size_t bytes) {
    contenders_.push_back([from = allocate(bytes), to = allocate(bytes), bytes] {
      return cudaMemcpyAsync(to.get(), from.get(), bytes, cudaMemcpyDeviceToDevice);
    });
  }

  double loop(std::istream& line) {
    const auto& launch = contenders_.at(next<size_t>(line));
    const int launches = next<int>(line);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; ++i)
      if (const cudaError_t status = launch()) require(status, "run empty launches");
    finish("run empty launches");
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / launches;
  }

  // The graph never runs, so the launch needs no arrays and no time.
  static void capture(const std::string& library) {
    cudaGraph_t graph;
    steer_hook("0", true, true);
    const LoadedProblem problem(library, false);
    require(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeRelaxed), "capture a launch");
    problem.work();
    require(cudaStreamEndCapture(cudaStreamPerThread, &graph), "capture a launch");
    cudaGraphDestroy(graph);
  }

  std::optional<Arrays> arrays_;
};

}  // namespace clangpass_timer

int main(int count, char** words) try {
  const std::string mode = count > 1 ? words[1] : "";
  if (mode == "--as-timer") return serve<clangpass_timer::BenchmarkTimer>(0u);
  if (mode == "--bytes-of" && count == 4)  // SMALL PATH
    return !(std::cout << clangpass_timer::LoadedProblem(words[3], *words[2] == '1').bytes);
  const std::string runner = std::filesystem::canonical("/proc/self/exe").string() + ".pyz";
  std::vector<const char*> command{"python3", runner.c_str()};
  command.insert(command.end(), words, words + count + 1);
  execvp(command[0], const_cast<char**>(command.data()));
  throw Error("it needs python3 on PATH, of version 3.11 or later");
} catch (const std::exception& error) {
  std::cerr << "bench: error: " << error.what() << "\n";
  return 2;
}

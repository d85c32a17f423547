// The program that runs a built benchmark folder. It needs a GPU and its driver, and nothing else.
#include <climits>

#include "json.h"
#include "options.h"
#include "summary.h"
#include "supervisor.h"

namespace {

std::string own_folder() {
  char path[PATH_MAX];
  if (!realpath("/proc/self/exe", path)) throw system_error("find this program's folder");
  return std::string(path, std::strrchr(path, '/'));
}

std::vector<Benchmark> select(const std::vector<Benchmark>& built, const std::vector<std::string>& names) {
  std::vector<Benchmark> selected;
  for (const std::string& name : names) {
    const auto is_named = [&](const Benchmark& each) { return each.name == name; };
    const auto found = std::find_if(built.begin(), built.end(), is_named);
    if (found == built.end()) throw Error("this folder has no kernel '" + name + "'; see --list");
    selected.push_back(*found);
  }
  return names.empty() ? built : selected;
}

int list(const std::vector<Benchmark>& benchmarks, bool is_small) {
  for (const Benchmark& each : benchmarks)
    if (each.can_run() && !each.times_launches)
      std::printf("%s %zu\n", each.name.c_str(), LoadedProblem(each.entries[0].library, is_small, nullptr).bytes());
  return 0;
}

int run(const std::vector<std::string>& command) {
  Options options = parse_options(command);
  if (options.shows_help) return std::fputs(kUsage, stdout) < 0;
  const std::string folder = own_folder();
  const Manifest manifest = read_manifest(folder);
  std::vector<Benchmark> benchmarks = select(manifest.benchmarks, options.kernels);
  if (options.lists) return list(benchmarks, options.settings.is_small);

  const bool is_timed = !options.settings.checks_only;
  const auto is_left_out = [&](const Benchmark& each) { return each.times_launches && !is_timed; };
  benchmarks.erase(std::remove_if(benchmarks.begin(), benchmarks.end(), is_left_out), benchmarks.end());
  options.settings.finds_pick = !is_timed && manifest.can_capture_default();
  Supervisor supervisor(benchmarks, options.settings);
  const Machine machine = supervisor.machine();
  const std::string kind = !is_timed ? "checks" : machine.is_emulated() ? "rehearsal" : "measured";
  const std::string path = !options.json.empty() ? options.json : folder + (is_timed ? "/times.json" : "/checks.json");
  print_machine(machine);
  Results results;
  bool has_wrong_output = false, has_failures = false;
  // The results are saved as they come, in case this program is ended.
  const auto save = [&] { write_file(path, json::report(kind, command, machine, manifest.build, results)); };
  save();
  while (const std::optional<KernelResults> kernel = supervisor.next()) {
    has_wrong_output |= kernel->has_wrong_output();
    has_failures |= !kernel->benchmark.failed.empty();
    if (kernel->benchmark.times_launches) {
      print_launches(*kernel);
      results.launch = kernel;
    } else {
      print_kernel(*kernel, machine);
      results.kernels.push_back(*kernel);
    }
    save();
  }
  if (is_timed) print_summary(results);
  std::puts("");
  print_machine(machine);
  std::printf("Wrote %s\n", path.c_str());
  return has_wrong_output ? 1 : has_failures ? 2 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run({argv, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: error: %s\n", error.what());
    return 2;
  }
}

// Launches of which only a sample runs, for the counts of whole programs at their real sizes.
#include <cstring>

#include "../trials/sample.h"
#include "work.h"

namespace emulator {
namespace {

// What the hook would launch, or nothing where the factors do not divide the block.
std::optional<KernelCall> coarsened(const KernelCall& original, Kernel& twin) {
  u32 factors[2][2] = {{1, 1}, {1, 1}};
  const size_t mark = twin.name.rfind("_clangpass_");
  const char* const strategies[] = {"_thread", "_block"};
  for (int index = 0; index < 2; ++index)
    if (const size_t at = twin.name.find(strategies[index], mark); at != std::string::npos)
      std::sscanf(&twin.name[at + std::strlen(strategies[index])], "%ux%u", &factors[index][0], &factors[index][1]);
  const auto [thread_x, thread_y] = factors[0];
  const auto [block_x, block_y] = factors[1];
  const dim3 grid = original.grid, block = original.block;
  if (block.x % thread_x || block.y % thread_y) return {};
  u32 shape[] = {grid.x, grid.y, block.x, block.y};
  std::vector<void*> arguments = {shape};
  for (const Kernel::Parameter& parameter : original.kernel->parameters)
    arguments.push_back(const_cast<char*>(&original.parameters[parameter.offset]));
  KernelCall call;
  if (call.prepare(&twin, {(grid.x - 1) / block_x + 1, (grid.y - 1) / block_y + 1, grid.z},
                   {block.x / thread_x, block.y / thread_y, block.z}, arguments.data(), original.shared_bytes))
    return {};
  return call;
}

// Launches are alike if their sizes, and their arguments that could be sizes, agree in the two leading bits.
std::vector<u64> likeness(const KernelCall& ran, const KernelCall& original) {
  const auto roughly = [](u32 number) { return number < 4 ? number : number & 3u << (30 - __builtin_clz(number)); };
  const dim3 grid = original.grid, block = original.block;
  std::vector<u64> key = {u64(ran.kernel), roughly(grid.x), roughly(grid.y), roughly(grid.z), block.x, block.y, block.z};
  for (const Kernel::Parameter& parameter : original.kernel->parameters) {
    u32 number;
    if (parameter.size != sizeof number) continue;
    std::memcpy(&number, &original.parameters[parameter.offset], sizeof number);
    key.push_back(number < 1 << 29 ? roughly(number) : 0);
  }
  return key;
}

std::vector<std::string> count_versions(const KernelCall& ran, const KernelCall& original) {
  static ParameterSpace space;
  const Sample first = take_sample(original.describe(space), 0, false);
  std::vector<std::string> versions = {first.counts};
  const Module& module = *original.kernel->module;
  for (const auto& [name, its_original] : module.originals) {
    Kernel* const twin = its_original == original.kernel->name ? kernel_named(name, &module) : nullptr;
    if (const auto call = twin == ran.kernel ? ran : twin ? coarsened(original, *twin) : std::nullopt)
      versions.push_back(take_sample(call->describe(space), first.blocks, false).counts);
  }
  take_sample(original.describe(space), first.blocks, true);
  return versions;
}

}  // namespace

void run_sampled(const KernelCall& call) {
  static ParameterSpace space;
  static auto& kinds = *new std::map<std::vector<u64>, long>;
  if (settings().sampling == Sampling::kEachLaunch)
    return append_to_file(settings().counts_path, take_sample(call.describe(space), 0, true).counts + "\n");
  Kernel* const kernel = call.kernel->original();
  const KernelCall original = kernel ? original_of(call, *kernel) : call;
  const auto [kind, is_new] = kinds.emplace(likeness(call, original), kinds.size());
  Json record;
  record.text("kernel", original.kernel->name).text("ran", call.kernel->name).number("kind", kind->second);
  record.triple("grid", &original.grid.x).triple("block", &original.block.x);
  if (is_new) record.list("versions", count_versions(call, original));
  append_to_file(settings().counts_path, record.str() + "\n");
}

}  // namespace emulator

// Launches of which only a sample runs, for the counts of whole programs at their real sizes.
#include <cstring>

#include "../trials/sample.h"
#include "work.h"

namespace emulator {
namespace {

// The rule of predictor/tiling.py, for a twin whose lanes follow the axis `first`.
void remap(dim3& grid, dim3& block, int first) {
  const u64 x = u64(grid.x) * block.x, y = u64(grid.y) * block.y, z = u64(grid.z) * block.z;
  const u64 box[] = {first == 0 ? x : first == 1 ? y : z, first == 0 ? y : x, first == 2 ? y : z};
  const auto fitted = [](u64 size, u32 most) { return u32(std::min<u64>(size > 1 ? 2ull << (63 - __builtin_clzll(size - 1)) : 1, most)); };
  u32 threads = 256;
  while (threads > 32 && double(x) * y * z < 2.0 * threads * settings().sm_count) threads /= 2;
  const u32 narrow = fitted(box[0], first > 0 || block.y * block.z > 1 ? 32 : threads);
  block.y = fitted(box[1], threads / narrow);
  block.z = fitted(box[2], std::min(threads / narrow / block.y, 64u));
  block.x = fitted(box[0], threads / block.y / block.z);
  grid = dim3((box[0] - 1) / block.x + 1, (box[1] - 1) / block.y + 1, (box[2] - 1) / block.z + 1);
}

// What the hook would launch, or nothing where the factors do not divide the block.
std::optional<KernelCall> coarsened(const KernelCall& original, Kernel& twin) {
  const size_t mark = twin.name.rfind("_clangpass_"), remaps = twin.name.find("_remap", mark);
  u32 factors[2][2] = {{1, 1}, {1, 1}};
  const char* const strategies[] = {"_thread", "_block"};
  for (int index = 0; index < 2; ++index)
    if (const size_t at = twin.name.find(strategies[index], mark); at != std::string::npos)
      std::sscanf(&twin.name[at + std::strlen(strategies[index])], "%ux%u", &factors[index][0], &factors[index][1]);
  const auto [thread_x, thread_y] = factors[0];
  const auto [block_x, block_y] = factors[1];
  dim3 grid = original.grid, block = original.block;
  if (block.x % thread_x || block.y % thread_y) return {};
  const u32 with_z = remaps == std::string::npos ? 0 : 1 << 16;
  u32 shape[] = {grid.x, grid.y + grid.z * with_z, block.x, block.y + block.z * with_z};
  std::vector<void*> arguments = {shape};
  for (const Kernel::Parameter& parameter : original.kernel->parameters)
    arguments.push_back(const_cast<char*>(&original.parameters[parameter.offset]));
  grid = dim3((grid.x - 1) / block_x + 1, (grid.y - 1) / block_y + 1, grid.z);
  block = dim3(block.x / thread_x, block.y / thread_y, block.z);
  char lane = 'x';
  if (with_z) std::sscanf(&twin.name[remaps], "_remap_%*c%c", &lane), remap(grid, block, lane - 'x');
  KernelCall call;
  if (call.prepare(&twin, grid, block, arguments.data(), original.shared_bytes)) return {};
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

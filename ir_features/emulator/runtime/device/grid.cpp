// Blocks run one at a time. More become resident only while those that are keep spinning.
#include "grid.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "block.h"

namespace emulator {
namespace {

constexpr u64 kIdleWaitsOfDeadlock = 1 << 21;
constexpr u64 kIdleRoundsOfDeadlock = 4;
constexpr u64 kPredictedLaunches = 8;

// Cooperative groups keep the grid's barrier here, and find it through two environment registers.
u64 fresh_grid_workspace() {
  constexpr u32 kBytes = 64;
  static void* const workspace = Arena::instance().allocate(kBytes, MemoryKind::kSystem);
  return u64(std::memset(workspace, 0, kBytes));
}

// The predictors take longer than all else, so they see only a kernel's first launches.
Tracing tracing_for(const Launch& launch) {
  static auto& launches = *new std::map<const char*, u64>;
  const Tracing wanted = settings().tracing;
  const bool is_late = wanted == Tracing::kWithPredictors && ++launches[launch.code.sites] > kPredictedLaunches;
  return is_late ? Tracing::kOn : wanted;
}

}  // namespace

Grid::Grid(const Launch& launch) : launch(launch) {
  static u32 launches = 0;
  std::copy_n(launch.block, 3, registers.ntid);
  std::copy_n(launch.grid, 3, registers.nctaid);
  registers.nsmid = settings().sm_count;
  registers.dynamic_smem_size = launch.dynamic_shared_bytes;
  registers.total_smem_size = launch.static_shared_bytes + launch.dynamic_shared_bytes;
  registers.gridid = ++launches;
  registers.variables = launch.variables;
  if (launch.is_cooperative) {
    const u64 workspace = fresh_grid_workspace();
    registers.envreg1 = workspace >> 32;
    registers.envreg2 = u32(workspace);
  }
}

void Grid::count(Tracing tracing) {
  counters = std::make_unique<Counters>(launch, tracing);
  tracer = counters->tracer.get();
}

Fault Grid::run() {
  Blocks blocks;
  run_blocks(blocks);
  if (observer) observer->finish();  // while the threads still exist
  return fault;
}

// The resident blocks come first.
void Grid::run_blocks(Blocks& blocks) {
  size_t resident = 0;
  u64 started = 0, idle_rounds = 0;
  const std::vector<u64>& chosen = launch.chosen_blocks;
  const u64 total = chosen.empty() ? launch.blocks() : chosen.size();
  while (resident || started < total) {
    const u64 admitted = std::min({std::max<u64>(resident, 1), launch.resident_blocks - resident, total - started});
    for (u64 count = 0; count < admitted; ++count, ++started) {
      if (resident == blocks.size()) blocks.push_back(std::make_unique<Block>(*this));
      const u64 turn = order == Order::kReverse ? total - 1 - started : started;
      blocks[resident++]->start(chosen.empty() ? turn : chosen[turn]);
    }
    if (!admitted && idle_rounds >= kIdleRoundsOfDeadlock && idle_waits >= kIdleWaitsOfDeadlock)
      return blocks[0]->report_deadlock();

    const bool was_idle = idle_waits >= kIdleWaitsOfDeadlock;
    size_t unfinished = 0;
    for (size_t index = 0; index < resident; ++index) {
      if (!blocks[index]->run()) std::swap(blocks[unfinished++], blocks[index]);
      if (fault != Fault::kNone) return;
    }
    resident = unfinished;
    idle_rounds = was_idle && idle_waits >= kIdleWaitsOfDeadlock ? idle_rounds + 1 : 0;
  }
}

const char* Launch::site_text(u32 site) const {
  const char* text = code.sites;
  while (site--) text += std::strlen(text) + 1;
  return text;
}

std::string Grid::kernel_name() const {
  // An extern "C" name such as "f" would demangle as a type.
  char* readable =
      std::strncmp(launch.name, "_Z", 2) ? nullptr : abi::__cxa_demangle(launch.name, nullptr, nullptr, nullptr);
  const std::string name = readable ? readable : launch.name;
  std::free(readable);
  return name;
}

Fault run_launch(const Launch& launch) {
  Grid grid(launch);
  if (!settings().counts_path.empty()) grid.count(tracing_for(launch));
  const Fault fault = grid.run();
  if (grid.counters) append_to_file(settings().counts_path, grid.counters->json_line());
  return fault;
}

}  // namespace emulator

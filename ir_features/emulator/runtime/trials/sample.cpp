#include "sample.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "../device/block.h"

namespace emulator {
namespace {

// A step is an access, or the start of a basic block.
constexpr u64 kStepsOfBlock = 1 << 19, kFewestStepsOfThread = 2048, kStepsOfPilot = 1 << 26, kStepsOfLightPatch = 1 << 17;
constexpr u64 kFewBlocks = 4, kManyBlocks = 32;

struct Place {
  u64 block;
  u32 thread;
};

// Ends each thread that takes too many steps, and keeps what is needed to undo the run.
class Sampler final : public Observer {
 public:
  Sampler(u64 limit, const Place* only) : limit_(limit), only_(only) {}

  void enter_block(Thread& thread) override {
    const Place place = {thread.block->index, thread.warpid * kWarpSize + thread.laneid};
    if (only_ && place.thread != only_->thread) thread.block->exit(thread);
    ++steps;
    if (++thread.steps < limit_) return;
    cut.push_back(place);
    thread.block->exit(thread);
  }

  void access(Thread& thread, Space space, u64 address, u32 size, Access kind, u32, void* pointer) override {
    ++steps, ++thread.steps;
    if (space != Space::kGlobal || kind == Access::kLoad || kind == Access::kPoll) return;
    if (address == last_stored_ || saved_.size() == kMostSaved) return;
    last_stored_ = address;
    saved_.push_back({pointer, std::min<u32>(size, sizeof(Saved::bytes))});
    std::memcpy(saved_.back().bytes, pointer, saved_.back().size);
  }

  void undo() {
    for (auto each = saved_.rbegin(); each != saved_.rend(); ++each) std::memcpy(each->pointer, each->bytes, each->size);
  }

  void report(const std::string& fault) override { message = fault; }
  void step(Thread&, u32) override {}
  void start(Block&) override {}
  void synchronised(Block&) override {}
  void synchronised(Warp&) override {}
  void finish() override {}
  void print(std::string) override {}

  u64 steps = 0;
  std::vector<Place> cut;
  std::string message;

 private:
  static constexpr size_t kMostSaved = 1 << 21;
  struct Saved {
    void* pointer;
    u32 size;
    char bytes[32];
  };

  const u64 limit_;
  const Place* const only_;
  u64 last_stored_ = 0;
  std::vector<Saved> saved_;
};

// Each coordinate takes every part of its axis once, in an order of its own, so that no two go together.
std::vector<u64> spread_blocks(const Launch& launch, u64 count) {
  std::vector<u64> blocks;
  for (u64 index = 0; index < count && count < launch.blocks(); ++index) {
    const auto along = [&](int axis, u64 stride, u64 shift) {
      return (2 * ((index * stride + shift) % count) + 1) * launch.grid[axis] / (2 * count);
    };
    blocks.push_back((along(2, 7, 2) * launch.grid[1] + along(1, 13, 2)) * launch.grid[0] + along(0, 1, 0));
  }
  return blocks;
}

// One thread, run alone to its end, tells how much the cut ones left undone.
u64 steps_alone(Launch launch, const Place& place) {
  launch.chosen_blocks = {place.block};
  Sampler pilot(kStepsOfPilot, &place);
  Grid grid(launch);
  grid.observer = &pilot;
  grid.run();
  pilot.undo();
  return pilot.steps;
}

}  // namespace

Sample take_sample(Launch launch, u64 blocks, bool takes_effect) {
  const u64 limit = std::max(kStepsOfBlock / launch.threads_per_block(), kFewestStepsOfThread);
  const auto run = [&](Grid& grid, Sampler& sampler) {
    grid.observer = &sampler;
    grid.count(Tracing::kOff);
    grid.run();
  };
  launch.chosen_blocks = Reach(launch).blocks();
  Sampler of_patch(limit, nullptr);
  Grid patch(launch);
  if (!blocks) {
    run(patch, of_patch);
    of_patch.undo();
  }
  const u64 wanted = blocks ? blocks : of_patch.steps < kStepsOfLightPatch ? kManyBlocks : kFewBlocks;
  const u64 pilot_steps = of_patch.cut.empty() ? 0 : steps_alone(launch, of_patch.cut[of_patch.cut.size() / 2]);

  launch.chosen_blocks = spread_blocks(launch, wanted);
  Sampler sampler(limit, nullptr);
  Grid grid(launch);
  run(grid, sampler);
  // The pilot would overwrite the counts of basic blocks.
  const std::vector<u64> runs = launch.block_runs();
  if (!takes_effect || !sampler.cut.empty()) sampler.undo();
  const u64 length = sampler.cut.empty() ? 0 : steps_alone(launch, sampler.cut[sampler.cut.size() / 2]);
  std::copy(runs.begin(), runs.end(), launch.code.block_runs);

  const auto stretch = [&](const Sampler& of, u64 steps) {
    return of.cut.empty() ? 1 : 1 + double(of.cut.size()) * (std::max(steps, limit) - limit) / of.steps;
  };
  const std::string reach = blocks ? "null" : patch.counters->reach.json(stretch(of_patch, pilot_steps)).str();
  Json counts = grid.counters->json(stretch(sampler, length), std::min(wanted, launch.blocks()), reach);
  const std::string doubt = !sampler.message.empty() ? sampler.message
                            : length >= kStepsOfPilot ? "a thread runs too long to be counted" : "";
  return {counts.text("doubt", doubt).str(), wanted};
}

}  // namespace emulator

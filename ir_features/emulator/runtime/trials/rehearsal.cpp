#include "rehearsal.h"

#include "census.h"
#include "comparison.h"
#include "lazy.h"

namespace emulator {
namespace {

// Runs the launch again on the memory that it left.
void add_repeat(const Launch& launch, const Trial& first, const Census& census, u64 budget, Json& record) {
  for (const auto& [start, page] : first.pages) page.after.copy(reinterpret_cast<char*>(start), page.after.size());
  Census later;
  Conditions conditions{Order::kForward, 2 * first.steps + budget / 8};
  conditions.census = &later;
  const Trial second = run_trial(launch, conditions);
  for (const auto& [start, page] : first.pages) page.before.copy(reinterpret_cast<char*>(start), page.before.size());
  const bool is_alike = second.fault == Fault::kNone && second.steps == first.steps && later.trace == census.trace;
  record.flag("repeats_alike", is_alike).list("repeat_usages", later.describe());
}

}  // namespace

Json rehearse(const Launch& launch, u64 budget, u64 thread_budget, Depth depth) {
  const u64 filled_before = LazyBuffer::pages_filled;
  Census census;
  Conditions conditions{Order::kForward, budget};
  conditions.thread_budget = thread_budget;
  conditions.census = &census;
  conditions.counts = depth == Depth::kCount;
  const Trial trial = run_trial(launch, conditions);
  Json record, found = describe(launch, trial);
  record.list("usages", census.describe()).number("pages_filled", LazyBuffer::pages_filled - filled_before);
  std::vector<std::string> atomics;
  for (const u32 site : trial.atomic_sites) atomics.push_back(Json::quoted(launch.site_text(site)));
  record.list("atomics", atomics).number("busy_threads", census.busy_threads());
  if (trial.fault != Fault::kNone) return record.object("survey", found);

  if (conditions.counts) record.raw("counts", trial.counts).list("basic_block_runs", launch.block_runs());
  if (depth >= Depth::kRepeat && census.reads_what_it_writes()) add_repeat(launch, trial, census, budget, record);
  if (depth >= Depth::kRaces && add_hazards(launch, trial, budget, found) && !atomics.empty())
    record.flag("depends_on_order", !run_trial(launch, {Order::kReverse, 2 * budget}).has_same_result(trial));
  return record.object("survey", found);
}

}  // namespace emulator

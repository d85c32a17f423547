#include <algorithm>
#include <cstring>

#include "comparison.h"

namespace emulator {
namespace {

// NaNs and infinities hide differences, so a harness should make few.
void count_words(const Trial& trial, Json& record) {
  long changed = 0, non_finite = 0;
  for (const auto& [start, page] : trial.pages)
    for (size_t offset = 0; offset + 4 <= page.after.size(); offset += 4) {
      u32 word;
      std::memcpy(&word, &page.after[offset], 4);
      if (!std::memcmp(&word, &page.before[offset], 4)) continue;
      const u32 magnitude = word & 0x7fffffff;
      const bool is_double = magnitude == 0x7ff80000 || magnitude == 0x7ff00000;
      ++changed;
      non_finite += is_double ? 2 : magnitude == 0x7fc00000 || magnitude == 0x7f800000;
    }
  record.number("changed_words", changed).number("non_finite_words", std::min(non_finite, changed));
}

}  // namespace

Races find_races(const Launch& launch, const Pages& stored, u64 budget) {
  Races all;
  for (const Order order : {Order::kForward, Order::kReverse}) {
    Conditions conditions{order, budget};
    conditions.searched_for_races = &stored;
    Races found = run_trial(launch, conditions).races;
    if (found.spreads) return found;
    if (!all.example) all.example = found.example;
    all.is_warp_synchronous |= found.is_warp_synchronous;
    all.contested.merge(found.contested);
  }
  return all;
}

Json describe(const Launch& launch, const Trial& trial) {
  Json record;
  record.number("fault", int(trial.fault)).text("message", trial.message).number("steps", trial.steps);
  record.number("changed_bytes", trial.changed_bytes()).number("printed", trial.printed.size());
  record.number("active_threads", trial.active_threads).flag("several_blocks", trial.has_several_active_blocks);
  record.number("reached_sites", std::count(trial.reached_sites.begin(), trial.reached_sites.end(), true));
  count_words(trial, record);
  std::vector<std::string> extents, stores;
  for (const auto& [start, extent] : trial.extents)
    extents.push_back(format("[%lu,%lu,%lu]", start, extent.low, extent.high));
  for (const u32 site : trial.global_store_sites) stores.push_back(Json::quoted(launch.site_text(site)));
  return record.list("extents", extents).list("stores", stores);
}

bool add_hazards(const Launch& launch, const Trial& trial, u64 budget, Json& record) {
  if (trial.fault != Fault::kNone || (trial.pages.empty() && trial.printed.empty())) return false;
  const Races races = find_races(launch, trial.pages, 2 * budget);
  record.flag("race_spreads", races.spreads);
  if (races.spreads || !races.contested.empty()) return record.object("race", describe(launch, *races.example)), false;
  const Order order = races.is_warp_synchronous ? Order::kLockstep : Order::kForward;
  const Trial other = run_trial(launch, {order, 2 * budget, kOtherPoisons[0]});
  const bool is_same = other.has_same_result(order == Order::kForward ? trial : run_trial(launch, {order, 2 * budget}));
  record.flag("reads_unset", !is_same);
  return is_same && !races.is_warp_synchronous;
}

Json survey(const Launch& launch, u64 budget) {
  const Trial trial = run_trial(launch, {Order::kForward, budget, Grid::kPoison, true});
  Json record = describe(launch, trial);
  record.flag("threads_alike", trial.threads_alike);
  add_hazards(launch, trial, budget, record);
  return record;
}

}  // namespace emulator

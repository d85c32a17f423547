#include "trial.h"

#include <algorithm>
#include <cstring>

#include "recorder.h"

namespace emulator {

Trial run_trial(const Launch& launch, const Conditions& conditions) {
  Trial trial;
  Recorder recorder(launch, conditions, trial);
  Grid grid(launch);
  grid.order = conditions.order;
  grid.poison = conditions.poison;
  grid.observer = &recorder;
  if (conditions.counts) grid.count(conditions.tracing);
  trial.fault = grid.run();
  if (grid.counters) trial.counts = grid.counters->json_line();
  for (auto& [start, page] : trial.pages) {
    char* const memory = reinterpret_cast<char*>(start);
    page.after.assign(memory, page.before.size());
    page.before.copy(memory, page.before.size());
  }
  return trial;
}

char Trial::at(u64 address) const {
  auto found = pages.upper_bound(address);
  if (found != pages.begin() && (--found, address - found->first < found->second.after.size()))
    return found->second.after[address - found->first];
  return *reinterpret_cast<const char*>(address);
}

static bool agrees_where_it_stored(const Trial& trial, const Trial& other) {
  return std::all_of(trial.pages.begin(), trial.pages.end(), [&](const auto& entry) {
    const auto found = other.pages.find(entry.first);
    return entry.second.after == (found == other.pages.end() ? entry.second.before : found->second.after);
  });
}

bool Trial::has_same_result(const Trial& other) const {
  return fault == other.fault && sorted(printed) == sorted(other.printed) && agrees_where_it_stored(*this, other) &&
         agrees_where_it_stored(other, *this);
}

u64 Trial::changed_bytes() const {
  u64 count = 0;
  for (const auto& [start, page] : pages)
    for (size_t index = 0; index < page.after.size(); ++index) count += page.before[index] != page.after[index];
  return count;
}

void Trial::commit() const {
  for (const auto& [start, page] : pages) page.after.copy(reinterpret_cast<char*>(start), page.after.size());
  for (const std::string& text : printed) std::fwrite(text.data(), 1, text.size(), stdout);
}

std::vector<std::string> sorted(std::vector<std::string> texts) {
  std::sort(texts.begin(), texts.end());
  return texts;
}

Json describe(const Launch& launch, const Stamp& stamp) {
  const auto coordinates = [](u32 index, const u32* size) {
    return std::vector<u32>{index % size[0], index / size[0] % size[1], index / size[0] / size[1]};
  };
  const char* const verbs[] = {"", "load", "load", "store", "atomic"};
  return Json()
      .text("access", verbs[stamp.kind])
      .text("site", launch.site_text(stamp.site))
      .triple("block", coordinates(stamp.block, launch.grid).data())
      .triple("thread", coordinates(stamp.thread, launch.block).data());
}

Json describe(const Launch& launch, const Race& race) {
  Json record;
  if (race.address) record.object("place", describe_place(launch, race.address));
  return record.object("earlier", describe(launch, race.earlier)).object("later", describe(launch, race.later));
}

Json describe_place(const Launch& launch, u64 address) {
  const Allocation& allocation = *Arena::instance().find(address);
  Json record;
  record.number("address", address).number("start", allocation.start).number("size", allocation.size);
  record.number("kind", int(allocation.kind)).number("number", allocation.number);
  // Of the parameters that point into the allocation, the nearest below.
  u64 nearest = 0;
  u32 nearest_offset = 0;
  for (u32 offset = 0; offset + sizeof nearest <= launch.parameter_bytes; offset += sizeof nearest) {
    u64 pointer;
    std::memcpy(&pointer, launch.parameters + offset, sizeof pointer);
    if (pointer >= allocation.start && pointer <= address && pointer > nearest)
      nearest = pointer, nearest_offset = offset;
  }
  if (nearest) record.number("pointer", nearest).number("parameter_offset", nearest_offset);
  if (const char* const name = allocation.name) record.text("variable", name);
  return record;
}

}  // namespace emulator

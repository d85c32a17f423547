// A trial runs a launch, notes what it did, and puts memory back as it was.
//
// Kernels are lifted differently for trials, so that equal programs give equal bits: sums by floating-point atomics
// are exact until they are stored, and there is one NaN. Shared arrays lie apart, so that an overrun is a fault.
#pragma once
#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "../device/grid.h"

namespace emulator {

class Census;

// One access by one thread.
struct Stamp {
  u32 block, site, time;
  std::uint16_t thread;
  enum : std::uint8_t { kNone, kLoad, kVolatileLoad, kStore, kAtomic } kind;
  bool changed_value;
};

struct Race {
  Stamp earlier, later;
  u64 address;  // 0 in shared memory
};

struct Races {
  std::optional<Race> example;
  bool spreads = false;              // a thread read what a race decides, so any result may depend on it
  bool is_warp_synchronous = false;  // lanes hand each other data through volatile accesses
  std::set<u64> contested;           // global bytes to which unordered threads stored different values
};

// A piece of an allocation that was stored to.
struct Page {
  static constexpr u64 kBytes = 1024;
  std::string before, after;
};
using Pages = std::map<u64, Page>;

struct Conditions {
  Order order;
  u64 budget = ~u64{0};  // in steps: accesses, calls and turns of loops
  int poison = Grid::kPoison;
  bool compares_threads = false;
  const Pages* searched_for_races = nullptr;  // where an earlier trial stored; nowhere else can there be one
  u64 traced_address = 0;
  u64 thread_budget = ~u64{0};  // in steps that one thread takes without waiting
  Census* census = nullptr;
  bool counts = false;
  Tracing tracing = Tracing::kOff;
};

struct Extent {
  void cover(u64 address, u32 size) { low = std::min(low, address), high = std::max(high, address + size); }

  u64 low = ~u64{0}, high = 0;
};

struct Trial {
  // What an address holds after the trial.
  char at(u64 address) const;
  bool has_same_result(const Trial& other) const;
  u64 changed_bytes() const;
  // Makes its result the program's.
  void commit() const;

  Fault fault;
  std::string message, counts;
  u64 steps = 0, active_threads = 0;  // threads that touched global memory
  bool has_several_active_blocks = false;
  bool threads_alike = false;  // in what they stored and printed; it takes `compares_threads`
  Pages pages;
  std::vector<std::string> printed;
  std::map<u64, Extent> extents;  // by the start of each allocation that was touched
  std::vector<bool> reached_sites;
  std::set<u32> global_store_sites, atomic_sites;
  Races races;
  Stamp traced_store{};  // the last one to the traced address
};

Trial run_trial(const Launch& launch, const Conditions& conditions);
std::vector<std::string> sorted(std::vector<std::string> texts);
Json describe(const Launch& launch, const Stamp& stamp);
Json describe(const Launch& launch, const Race& race);
Json describe_place(const Launch& launch, u64 address);

}  // namespace emulator

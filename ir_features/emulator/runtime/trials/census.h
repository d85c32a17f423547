// How a trial used each allocation, in the terms needed to tell from some blocks what the whole grid would do.
#pragma once
#include <bitset>
#include <unordered_map>

#include "../device/block.h"
#include "trial.h"

namespace emulator {

class Census {
 public:
  void note(const Thread& thread, const Allocation& allocation, u64 address, u32 size, Access kind, u32 site);
  // A JSON object for each allocation. rehearsal.py explains the members.
  std::vector<std::string> describe() const;
  bool reads_what_it_writes() const;
  // Those that wrote, or were the first to read some place. One that only reads a bound from memory is not.
  u64 busy_threads() const;

  u64 trace = 0;  // a hash of all accesses, in order

 private:
  struct Marks {
    std::bitset<Page::kBytes> accessed, stored;  // by the first byte of each access
  };
  struct Visits {
    u64 blocks, last_block;
  };
  struct Usage {
    u64 size, places, stored_places, atomics;
    u64 first_address, differing_bits;
    bool is_read;
    Extent extent;
    std::unordered_map<u32, Visits> by_site;
  };
  struct Site {
    u64 start, page;
    Usage* usage;
    Visits* visits;
    Marks* marks;
  };

  std::map<u64, Usage> usages_;
  std::unordered_map<u64, Marks> marks_;
  std::vector<Site> sites_;
  std::unordered_map<u64, std::bitset<1024>> busy_;  // for each block
};

}  // namespace emulator

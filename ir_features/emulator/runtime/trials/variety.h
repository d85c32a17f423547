// Whether the values that a launch stores tell its threads apart. If not, a twin that mixed them up would pass.
#pragma once
#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "../device/block.h"

namespace emulator {

class Variety {
 public:
  void note(u64 block, u32 thread, std::string_view stored) {
    std::vector<Values>& threads = blocks_[block];
    if (thread >= threads.size()) threads.resize(thread + 1);
    const u32 hash = std::hash<std::string_view>()(stored);
    threads[thread] = {std::min(threads[thread].low, hash), std::max(threads[thread].high, hash)};
  }

  // Several threads stored, and each the same set of values.
  bool is_alike() const {
    const Values* first = nullptr;
    bool has_several = false;
    for (const auto& [block, threads] : blocks_)
      for (const Values& values : threads) {
        if (values.low > values.high) continue;
        if (first && (values.low != first->low || values.high != first->high)) return false;
        has_several = first;
        first = &values;
      }
    return has_several;
  }

 private:
  // The least and the greatest hash stand for the set, whatever its order and however often a value is stored.
  struct Values {
    u32 low = ~0u, high = 0;
  };

  std::unordered_map<u64, std::vector<Values>> blocks_;
};

}  // namespace emulator

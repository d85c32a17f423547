// What a warp keeps for each instruction that it reached. Clearing costs only those, and keeps their memory.
#pragma once
#include <vector>

#include "abi.h"

namespace emulator {

template <class Site>
class SiteTable {
 public:
  Site& operator[](u32 site) {
    if (site >= slot_of_site_.size()) slot_of_site_.resize(site + 1, kNone);
    if (slot_of_site_[site] == kNone) {
      slot_of_site_[site] = used_sites_.size();
      used_sites_.push_back(site);
      if (slots_.size() < used_sites_.size()) slots_.emplace_back();
    }
    return slots_[slot_of_site_[site]];
  }

  template <class Visit>
  void for_each(Visit visit) {
    for (const u32 site : used_sites_) visit(site, slots_[slot_of_site_[site]]);
  }

  void clear() {
    for (const u32 site : used_sites_) {
      slots_[slot_of_site_[site]].clear();
      slot_of_site_[site] = kNone;
    }
    used_sites_.clear();
  }

 private:
  static constexpr u32 kNone = ~0u;
  std::vector<u32> slot_of_site_, used_sites_;
  std::vector<Site> slots_;
};

}  // namespace emulator

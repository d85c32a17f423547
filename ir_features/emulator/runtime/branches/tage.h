// TAGE: tagged tables over geometrically growing histories. The longest match predicts, or else a bimodal table.
#pragma once
#include "tage_history.h"

namespace emulator::prediction {

struct Vote {
  bool taken;
  int confidence;  // 0 to 3
};

template <class Geometry>
class Tage {
 public:
  Vote step(u64 pc, bool taken) {
    Lookup lookup = look_up(pc);
    const int provider = take_longest(lookup.matches), alternate = take_longest(lookup.matches);
    Bimodal& base = bimodal_[high_bits(spread(pc), Geometry::kBimodalIndexBits)];
    Vote vote = {base.high(), base.weak() ? 0 : 3};
    bool longest_was_right = vote.taken == taken;

    if (provider == kNoTable) {
      base.move(taken);
    } else {
      Entry& entry = *lookup.entries[provider];
      Entry* const shorter = alternate == kNoTable ? nullptr : lookup.entries[alternate];
      const bool longest = entry.direction.high(), second = shorter ? shorter->direction.high() : base.high();
      // A weak entry is probably new, and then the shorter history often knows better.
      const bool is_new = entry.direction.weak();
      vote = {is_new && distrust_new_.high() ? second : longest, std::abs(entry.direction.centred()) / 2};
      longest_was_right = longest == taken;

      if (longest != second) {
        if (is_new) distrust_new_.move(!longest_was_right);
        entry.usefulness = std::clamp(entry.usefulness + sign_of(longest_was_right), 0, kMostUseful);
      }
      if (is_new && !longest_was_right) {
        if (shorter) shorter->direction.move(taken);
        else base.move(taken);
      }
      entry.direction.move(taken);
    }

    if (vote.taken != taken && !longest_was_right) allocate(lookup, provider + 1, taken);
    history_.push(pc, taken);
    return vote;
  }

  u64 storage_bits() const {
    constexpr u64 kEntryBits = Geometry::kTagBits + Direction::kBits + kUsefulnessBits;
    return bimodal_.kEntries * Bimodal::kBits + tagged_.kEntries * kEntryBits + history_.kBits + distrust_new_.kBits +
           kPressureBits + random_.kBits;
  }

 private:
  static constexpr int kTables = Geometry::kTaggedHistories.size(), kNoTable = -1;
  static constexpr int kUsefulnessBits = 2, kMostUseful = mask_of(kUsefulnessBits);
  // As wide as an index, so that a larger table is swept less often.
  static constexpr int kPressureBits = Geometry::kTaggedIndexBits;
  static constexpr int kAllocationsPerMiss = 2;
  using Bimodal = Counter<2>;
  using Direction = Counter<3>;

  struct Entry {
    std::uint16_t tag : Geometry::kTagBits;
    Direction direction;
    std::uint8_t usefulness : kUsefulnessBits;
  };
  struct Lookup {
    std::array<Entry*, kTables> entries;
    std::array<u32, kTables> tags;
    u32 matches;  // a bit for each table
  };

  Lookup look_up(u64 pc) {
    Lookup lookup;
    lookup.matches = 0;
#pragma GCC unroll 16
    for (int table = 0; table < kTables; ++table) {
      lookup.entries[table] = &tagged_[table << Geometry::kTaggedIndexBits | history_.index(pc, table)];
      lookup.tags[table] = history_.tag(pc, table);
      lookup.matches |= u32{lookup.entries[table]->tag == lookup.tags[table]} << table;
    }
    return lookup;
  }

  static int take_longest(u32& matches) {
    if (!matches) return kNoTable;
    const int table = 31 - __builtin_clz(matches);
    matches ^= 1u << table;
    return table;
  }

  void allocate(const Lookup& lookup, int first, bool taken) {
    // Starting at random keeps two branches from evicting each other in turn.
    if (first + 1 < kTables) first += random_.next();
    int allocated = 0, refused = 0;
    for (int table = first; table < kTables && allocated < kAllocationsPerMiss; ++table) {
      Entry& entry = *lookup.entries[table];
      if (entry.usefulness) {
        ++refused;
        continue;
      }
      entry.tag = lookup.tags[table];
      entry.direction.set_weakly(taken);
      ++allocated;
      ++table;  // the next history is too like this one to add much
    }
    add_pressure(refused - allocated);
  }

  // Once refusals outnumber allocations for long, entries that were useful in the past have to prove it again.
  void add_pressure(int change) {
    pressure_ = std::max(pressure_ + change, 0);
    if (pressure_ <= int(mask_of(kPressureBits))) return;
    pressure_ = 0;
    for (Entry& entry : tagged_) entry.usefulness >>= 1;
  }

  ZeroedTable<Bimodal, 1 << Geometry::kBimodalIndexBits> bimodal_;
  ZeroedTable<Entry, kTables << Geometry::kTaggedIndexBits> tagged_;
  TageHistory<Geometry> history_;
  Counter<4> distrust_new_;
  int pressure_ = 0;
  RandomBits random_;
};

}  // namespace emulator::prediction

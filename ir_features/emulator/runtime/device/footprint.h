// Which sectors of global memory a launch touches, and how that grows with its grid.
#pragma once
#include <bitset>
#include <set>
#include <unordered_map>
#include <vector>

#include "json.h"
#include "launch.h"

namespace emulator {

constexpr u64 kSectorBytes = 32, kSectorsPerLine = 4;

class SectorSet {
 public:
  // Whether it is new.
  bool add(u64 sector);
  void clear() { *this = SectorSet(); }
  u64 size() const { return size_; }

 private:
  static constexpr u64 kSectorsPerPage = 1024;
  std::unordered_map<u64, std::bitset<kSectorsPerPage>> pages_;
  u64 size_ = 0;
};

// What a patch of two by two blocks touches: in the middle of the grid, or at the first of the blocks that were chosen.
// Neighbours show what is shared along each axis.
class Reach {
 public:
  explicit Reach(const Launch& launch);
  void add(u64 block, u64 sector, bool is_written);
  std::vector<u64> blocks() const;
  Json json(double stretch) const;

 private:
  enum Part { kCorner, kRow, kColumn, kPatch, kParts };
  u64 corner_, across_, down_;  // a step is 0 where the grid has no neighbour
  SectorSet read_[kParts], written_[kParts], either_[kParts];
  std::set<u64> allocations_;
  u64 allocated_bytes_ = 0;
};

}  // namespace emulator

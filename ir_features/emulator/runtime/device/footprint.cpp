#include "footprint.h"

#include "arena.h"

namespace emulator {

bool SectorSet::add(u64 sector) {
  auto bit = pages_[sector / kSectorsPerPage][sector % kSectorsPerPage];
  if (bit) return false;
  bit = true;
  ++size_;
  return true;
}

Reach::Reach(const Launch& launch) {
  const u32* grid = launch.grid;
  const auto middle = [](u32 size) { return u64{size > 1 ? size / 2 - 1 : 0}; };
  corner_ = (middle(grid[2]) * grid[1] + middle(grid[1])) * grid[0] + middle(grid[0]);
  if (!launch.chosen_blocks.empty()) corner_ = launch.chosen_blocks[0];
  across_ = grid[0] > 1;
  down_ = grid[1] > 1 ? grid[0] : 0;
}

std::vector<u64> Reach::blocks() const {
  const std::set<u64> distinct = {corner_, corner_ + across_, corner_ + down_, corner_ + across_ + down_};
  return {distinct.begin(), distinct.end()};
}

void Reach::add(u64 block, u64 sector, bool is_written) {
  const u64 step = block - corner_;
  const bool is_in[kParts] = {!step, !step || step == across_, !step || step == down_,
                              !step || step == across_ || step == down_ || step == across_ + down_};
  for (int part = 0; part < kParts; ++part) {
    if (!is_in[part] || !(is_written ? written_ : read_)[part].add(sector)) continue;
    if (!either_[part].add(sector) || part != kPatch) continue;
    const Allocation* allocation = Arena::instance().nearest(sector * kSectorBytes);
    if (allocation && allocations_.insert(allocation->start).second) allocated_bytes_ += allocation->size;
  }
}

Json Reach::json(double stretch) const {
  const auto list = [&](const SectorSet* sets) {
    const auto bytes = [&](Part part) { return u64(sets[part].size() * kSectorBytes * stretch); };
    return std::vector{bytes(kCorner), bytes(kRow), bytes(kColumn), bytes(kPatch)};
  };
  Json record;
  record.list("read", list(read_)).list("written", list(written_)).list("either", list(either_));
  return record.number("allocated", allocated_bytes_);
}

}  // namespace emulator

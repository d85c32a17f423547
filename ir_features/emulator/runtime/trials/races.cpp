#include "races.h"

#include <cstring>

namespace emulator {

void RaceDetector::start(Block& block) { blocks_[block.index] = {++clock_, 0, 0}; }

void RaceDetector::note(const Thread& thread, Stamp stamp, const char* pointer, u32 size, bool is_shared,
                        const char* before) {
  Times& times = blocks_[stamp.block];
  own_ = &times;
  if (stamp.kind == Stamp::kAtomic || stamp.kind == Stamp::kVolatileLoad) times.atomic = clock_;
  for (u32 done = 0; done < size;) {
    const u64 address = u64(pointer) + done;
    Shadow& shadow = shadows_[address / kShadowBytes];
    if (size % 4 && shadow.cell_bytes == 4) {
      std::vector<Cell> narrow;
      for (const Cell& cell : shadow.cells) narrow.insert(narrow.end(), 4, cell);
      shadow = {1, std::move(narrow)};
    }
    Cell& cell = shadow.cells[address % kShadowBytes / shadow.cell_bytes];
    // The next block gets the same host memory as its shared memory.
    if (is_shared && (cell.write.kind ? cell.write : cell.read).block != stamp.block) cell = {};
    stamp.changed_value = before && std::memcmp(before + done, pointer + done, shadow.cell_bytes);
    const Visit visit{thread, stamp, is_shared ? 0 : address, shadow.cell_bytes};
    stamp.kind == Stamp::kStore ? write(cell, visit) : read(cell, visit);
    done += shadow.cell_bytes;
  }
}

bool RaceDetector::is_past_barrier(const Stamp& earlier, const Visit& visit) const {
  if (earlier.block != visit.stamp.block) {
    const u32 fence = blocks_.at(earlier.block).fence;
    return earlier.time < fence && fence <= own_->atomic;
  }
  return earlier.time < own_->barrier ||
         (earlier.thread / kWarpSize == visit.thread.warpid && earlier.time < visit.thread.warp->synchronised_at);
}

bool RaceDetector::is_concurrent(const Stamp& earlier, const Visit& visit) const {
  const bool is_own = earlier.block == visit.stamp.block && earlier.thread == visit.stamp.thread;
  return earlier.kind && !is_own && !is_past_barrier(earlier, visit);
}

// Atomics count as reads: they race with stores only. A load beside them is how a compare-and-swap loop begins.
void RaceDetector::read(Cell& cell, const Visit& visit) {
  found_.spreads |= cell.is_contested;
  if ((cell.write.changed_value || visit.stamp.kind == Stamp::kAtomic) && is_concurrent(cell.write, visit))
    conflict(cell.write, visit);
  // Of the earlier readers, the one that is hardest to synchronise with is kept.
  const auto distance = [&](const Stamp& other) {
    if (!is_concurrent(other, visit)) return 0;
    return other.block != visit.stamp.block ? 3 : other.thread / kWarpSize != visit.thread.warpid ? 2 : 1;
  };
  if (distance(cell.read) > distance(cell.other_read)) cell.other_read = cell.read;
  cell.read = visit.stamp;
}

// Threads that all store one value do not race.
void RaceDetector::write(Cell& cell, const Visit& visit) {
  const Stamp &last = cell.write, &stamp = visit.stamp;
  const bool is_open = last.kind && !is_past_barrier(last, visit);
  for (const Stamp& reader : {cell.read, cell.other_read})
    if ((stamp.changed_value || reader.kind == Stamp::kAtomic) && is_concurrent(reader, visit)) conflict(reader, visit);
  if (is_concurrent(last, visit) && (stamp.changed_value || cell.has_varied)) {
    // Shared memory is there to be read. Where nvcc kept the value in a register, a twin may not.
    if (!visit.address) conflict(last, visit);
    cell.is_contested = true;
    if (!found_.example) found_.example = {last, stamp, visit.address};
    for (u32 byte = 0; visit.address && byte < visit.size; ++byte) found_.contested.insert(visit.address + byte);
  }
  cell.has_varied = is_open && (cell.has_varied || stamp.changed_value);
  const bool has_changed = stamp.changed_value || (is_open && last.changed_value);
  cell.write = stamp;
  cell.write.changed_value = has_changed;
}

void RaceDetector::conflict(const Stamp& earlier, const Visit& visit) {
  const bool is_one_warp = earlier.block == visit.stamp.block && earlier.thread / kWarpSize == visit.thread.warpid;
  if (is_one_warp && (earlier.kind == Stamp::kVolatileLoad || visit.stamp.kind == Stamp::kVolatileLoad)) {
    found_.is_warp_synchronous = true;
  } else if (!found_.spreads) {
    found_.spreads = true;
    found_.example = {earlier, visit.stamp, visit.address};
  }
}

}  // namespace emulator

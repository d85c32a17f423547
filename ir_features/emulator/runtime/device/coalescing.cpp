#include "coalescing.h"

#include <algorithm>
#include <cstring>

#include "block.h"

namespace emulator {
namespace {

u64 sectors_for(u64 bytes) { return (bytes + kSectorBytes - 1) / kSectorBytes; }

// A piece is a stretch of bytes with no gap.
struct Coverage {
  u64 touched = 0, needed = 0, pieces = 0, if_aligned = 0;
};

Coverage coverage_of(const Request& request) {
  u64 sorted[kWarpSize], count = 0;
  for_each_bit(request.lanes, [&](u32 lane) { sorted[count++] = request.addresses[lane]; });
  std::sort(sorted, sorted + count);
  count = std::unique(sorted, sorted + count) - sorted;
  Coverage found;
  for (u64 index = 0, start = 0; index < count; ++index) {
    found.touched += !index || sorted[index] / kSectorBytes != sorted[index - 1] / kSectorBytes;
    if (index + 1 < count && sorted[index + 1] <= sorted[index] + request.size) continue;
    ++found.pieces;
    found.if_aligned += sectors_for((index + 1 - start) * request.size);
    start = index + 1;
  }
  found.needed = sectors_for(count * request.size);
  return found;
}

// How far the address moves from one lane to the next, where it moves at all.
struct Steps {
  u64 usual = 0;  // 0 unless half of them agree
  u32 over_idle_lanes = 0, unusual = 0;
};

Steps steps_of(const Request& request) {
  u64 steps[kWarpSize];
  u32 gaps[kWarpSize], count = 0, before = __builtin_ctz(request.lanes);
  for_each_bit(request.lanes, [&](u32 lane) {
    const auto [low, high] = std::minmax(request.addresses[before], request.addresses[lane]);
    if (const u32 gap = lane - before; high != low)
      gaps[count] = gap, steps[count++] = (high - low) % gap ? 0 : (high - low) / gap;
    before = lane;
  });
  Steps found;
  for (u32 index = 0; index < count && !found.usual; ++index)
    if (2 * u32(std::count(steps, steps + count, steps[index])) >= count) found.usual = steps[index];
  for (u32 index = 0; index < count; ++index) {
    found.unusual += steps[index] != found.usual;
    found.over_idle_lanes += steps[index] == found.usual && gaps[index] > 1;
  }
  return found;
}

}  // namespace

void Coalescing::add(Requests& pending, u32 site, u32 request, u32 weight, u32 lane, u64 address, u32 size,
                     Access kind) {
  if (site >= sites_.size()) sites_.resize(site + 1);
  ++sites_[site].accesses;
  sites_[site].weights += weight;
  if (!weight) return;
  std::vector<Request>& requests = pending[site];
  if (request >= requests.size()) requests.resize(request + 1);
  Request& own = requests[request];
  own.lanes |= 1u << lane;
  own.addresses[lane] = address;
  own.size = std::max(own.size, size), own.weight = weight, own.kind = kind;
}

void Coalescing::settle(Requests& pending) {
  pending.for_each([&](u32 site, std::vector<Request>& requests) {
    for (const Request& request : requests)
      if (request.lanes) judge(request, sites_[site]);
    // Or each warp of a block would hold on to a long loop's.
    if (requests.size() > kWarpSize) requests = std::vector<Request>();
  });
  pending.clear();
}

void Coalescing::judge(const Request& request, Site& site) {
  const auto [touched, needed, pieces, if_aligned] = coverage_of(request);
  site.size = request.size, site.kind = request.kind;
  site.touched += touched * request.weight;
  site.needed += std::min(needed, touched) * request.weight;
  if (touched <= needed) return;
  const u64 waste = touched - needed;
  const Steps steps = pieces == 1 ? Steps{request.size} : steps_of(request);
  if (!steps.usual) {
    site.wasted[kScattered] += waste * request.weight;
  } else if (steps.usual > request.size) {
    site.wasted[kStrided] += waste * request.weight;
    if (waste > site.stride_waste) site.stride = steps.usual, site.stride_waste = waste;
  } else if (steps.over_idle_lanes > steps.unusual) {
    site.wasted[kIdleLanes] += waste * request.weight;
  } else {
    const u64 aligned = std::min(if_aligned, touched);
    site.wasted[kShortPieces] += (aligned - needed) * request.weight;
    site.wasted[kMisaligned] += (touched - aligned) * request.weight;
  }
}

std::vector<std::string> Coalescing::rows(const Launch& launch) const {
  std::vector<std::string> rows;
  const char* text = launch.code.sites;
  for (const Site& site : sites_) {
    // As in Counters::unsampled.
    const auto whole = [&](u64 count) { return u64(double(count) * site.accesses / site.weights + 0.5); };
    if (site.touched)
      rows.push_back("[" + Json::quoted(text) +
                     format(",%u,%u,%lu,%lu,%lu,", u32(site.kind), site.size, whole(site.touched), whole(site.needed),
                            site.stride) +
                     Json::array(site.wasted) + "]");
    text += std::strlen(text) + 1;
  }
  return rows;
}

}  // namespace emulator

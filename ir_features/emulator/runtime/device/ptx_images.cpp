// Texture fetches and surface accesses, by the rules of the CUDA programming guide's "Texture Fetching".
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "block.h"
#include "images.h"

namespace emulator {

EXPORT void* ptx_access_global(Thread& thread, u64 address, u32 size, Access kind, u32 site);
EXPORT double ptx_widen_f16(u32 bits);

namespace {

using Texel = std::array<u32, 4>;
enum class Edge : u32 { kTrap, kClamp, kZero };

constexpr long kOutside = -1;
constexpr double kWeightSteps = 256;  // the hardware keeps eight bits of a fraction
constexpr double kFarthest = 1e9;

u32 bits_of(float value) {
  u32 bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

float float_of(u32 bits) {
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

const Image& find_image(Thread& thread, u64 handle, bool is_surface, u32 site) {
  const auto found = images().find(handle);
  if (found == images().end() || found->second.is_surface != is_surface)
    thread.block->fail(thread, Fault::kIllegalAddress,
                       format("%#lx is not a %s object", handle, is_surface ? "surface" : "texture"), site);
  return found->second;
}

u64 row_address(const Image& image, long y, long z) { return image.address + (z * image.extent[1] + y) * image.pitch; }

// Wrapping and mirroring need unit coordinates, and otherwise clamp.
long resolve(const Image& image, int axis, long index) {
  const long extent = image.extent[axis];
  const Addressing mode = image.is_linear_memory ? Addressing::kBorder : image.addressing[axis];
  if (mode == Addressing::kBorder) return index < 0 || index >= extent ? kOutside : index;
  if (mode == Addressing::kClamp || !image.has_unit_coordinates) return std::clamp(index, 0l, extent - 1);
  const long period = mode == Addressing::kWrap ? extent : 2 * extent, place = (index % period + period) % period;
  return place < extent ? place : period - 1 - place;
}

u32 decode(const Image& image, const char* channel) {
  const u32 bits = 8 * image.channel_bytes;
  u32 raw = 0;
  std::memcpy(&raw, channel, image.channel_bytes);
  if (image.kind == Channels::kFloat) return bits == 16 ? bits_of(ptx_widen_f16(raw)) : raw;
  if (image.kind == Channels::kUnsigned) return image.reads_unit_floats ? bits_of(raw / float((1u << bits) - 1)) : raw;
  const int number = int(raw << (32 - bits)) >> (32 - bits);
  return image.reads_unit_floats ? bits_of(std::max(number / float((1 << (bits - 1)) - 1), -1.f)) : number;
}

Texel fetch(Thread& thread, const Image& image, u32 axes, std::array<long, 3> at, u32 site) {
  Texel texel{};
  for (u32 axis = 0; axis < axes; ++axis)
    if ((at[axis] = resolve(image, axis, at[axis])) == kOutside) {
      std::memcpy(texel.data(), image.border, sizeof texel);
      return texel;
    }
  const u64 address = row_address(image, at[1], at[2]) + at[0] * image.texel_bytes();
  const auto* data =
      static_cast<const char*>(ptx_access_global(thread, address, image.texel_bytes(), Access::kLoad, site));
  for (u32 channel = 0; channel < image.channel_count; ++channel)
    texel[channel] = decode(image, data + channel * image.channel_bytes);
  return texel;
}

// The texel at or before each coordinate, and how far the coordinate lies towards the next.
struct Position {
  std::array<long, 3> first{};
  double fraction[3] = {};
};

Position locate(const Image& image, u32 axes, u32 layer, const double* coordinates, bool interpolates, bool scales) {
  Position position;
  position.first[2] = std::min<long>(layer, image.extent[2] - 1);
  for (u32 axis = 0; axis < axes; ++axis) {
    const double given = std::isnan(coordinates[axis]) ? 0 : coordinates[axis];
    const double scaled = std::clamp(scales ? given * image.extent[axis] : given, -kFarthest, kFarthest);
    const double place = interpolates ? std::round((scaled - 0.5) * kWeightSteps) / kWeightSteps : scaled;
    position.first[axis] = std::floor(place);
    position.fraction[axis] = place - std::floor(place);
  }
  return position;
}

// Another lane may run during a fetch, so results are put here only at the end.
const u32* hand_over(const Texel& texel) {
  static Texel result;
  return (result = texel).data();
}

}  // namespace

EXPORT const u32* ptx_texture(Thread& thread, u64 handle, u32 axes, u32 has_float_coordinates, u32 layer, double x,
                              double y, double z, u32 site) {
  const Image image = find_image(thread, handle, false, site);
  const bool interpolates = image.interpolates && has_float_coordinates;
  const double coordinates[] = {x, y, z};
  const Position position =
      locate(image, axes, layer, coordinates, interpolates, image.has_unit_coordinates && has_float_coordinates);
  if (!interpolates) return hand_over(fetch(thread, image, axes, position.first, site));
  double sums[4] = {};
  for (u32 corner = 0; corner < 1u << axes; ++corner) {
    std::array<long, 3> at = position.first;
    double weight = 1;
    for (u32 axis = 0; axis < axes; ++axis) {
      at[axis] += corner >> axis & 1;
      weight *= corner >> axis & 1 ? position.fraction[axis] : 1 - position.fraction[axis];
    }
    const Texel texel = fetch(thread, image, axes, at, site);
    for (int channel = 0; channel < 4 && weight; ++channel) sums[channel] += weight * float_of(texel[channel]);
  }
  return hand_over({bits_of(sums[0]), bits_of(sums[1]), bits_of(sums[2]), bits_of(sums[3])});
}

// One channel of the four texels that linear filtering would mix.
EXPORT const u32* ptx_texture_gather(Thread& thread, u64 handle, u32 channel, double x, double y, u32 site) {
  const Image image = find_image(thread, handle, false, site);
  const double coordinates[] = {x, y};
  const auto [i, j, layer] = locate(image, 2, 0, coordinates, true, image.has_unit_coordinates).first;
  const long corners[4][2] = {{i, j + 1}, {i + 1, j + 1}, {i + 1, j}, {i, j}};
  Texel gathered;
  for (int corner = 0; corner < 4; ++corner)
    gathered[corner] = fetch(thread, image, 2, {corners[corner][0], corners[corner][1], layer}, site)[channel];
  return hand_over(gathered);
}

// `x` is in bytes. Returns where to load from or store to.
EXPORT void* ptx_surface(Thread& thread, u64 handle, int x, int y, int z, u32 size, Access kind, Edge edge, u32 site) {
  const Image& image = find_image(thread, handle, true, site);
  const long given[] = {x, y, z};
  const long last[] = {(long(image.extent[0] * image.texel_bytes()) / size - 1) * size, long(image.extent[1]) - 1,
                       long(image.extent[2]) - 1};
  long at[3];
  for (int axis = 0; axis < 3; ++axis) at[axis] = std::max(std::min(given[axis], last[axis]), 0l);
  if (edge != Edge::kClamp && !std::equal(at, at + 3, given)) {
    if (edge == Edge::kTrap)
      thread.block->fail(thread, Fault::kIllegalAddress,
                         format("out-of-bounds surface access at byte %d of row %d, slice %d", x, y, z), site);
    static char nowhere[32];
    return std::memset(nowhere, 0, sizeof nowhere);
  }
  return ptx_access_global(thread, row_address(image, at[1], at[2]) + at[0], size, kind, site);
}

}  // namespace emulator

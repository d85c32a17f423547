// What texture and surface objects refer to. Texels lie in rows in ordinary memory, so accesses are checked as usual.
#pragma once
#include <map>

#include "abi.h"

namespace emulator {

// The values are those of CUDA's enumerations.
enum class Channels { kSigned, kUnsigned, kFloat };
enum class Addressing { kWrap, kClamp, kMirror, kBorder };

struct Image {
  u32 texel_bytes() const { return channel_bytes * channel_count; }

  u64 address, pitch;
  u64 extent[3];  // in texels, and at least 1. Layers lie along z
  Channels kind;
  u32 channel_count, channel_bytes;
  bool is_surface, is_linear_memory;
  Addressing addressing[3];
  bool interpolates, has_unit_coordinates, reads_unit_floats;
  float border[4];
};

// By handle. Never destroyed.
inline std::map<u64, Image>& images() {
  static auto* const instance = new std::map<u64, Image>;
  return *instance;
}

}  // namespace emulator

// Texture and surface objects.
#include <algorithm>

#include "../device/arena.h"
#include "../device/images.h"
#include "arrays.h"
#include "device.h"

namespace emulator {
namespace {

cudaError_t describe_resource(const cudaResourceDesc* resource, Image& image) {
  if (!resource) return cudaErrorInvalidValue;
  cudaChannelFormatDesc format;
  cudaExtent extent{};
  if (resource->resType == cudaResourceTypeArray) {
    const cudaArray* const array = resource->res.array.array;
    if (!array) return cudaErrorInvalidResourceHandle;
    format = array->format, extent = array->extent;
    image.address = u64(array->memory.ptr), image.pitch = array->memory.pitch;
  } else if (resource->resType == cudaResourceTypePitch2D) {
    const auto& rows = resource->res.pitch2D;
    format = rows.desc, extent = {rows.width, rows.height, 0};
    image.address = u64(rows.devPtr), image.pitch = rows.pitchInBytes;
    if (image.pitch % properties().texturePitchAlignment) return cudaErrorInvalidValue;
  } else if (resource->resType == cudaResourceTypeLinear) {
    format = resource->res.linear.desc;
    image.address = u64(resource->res.linear.devPtr), image.is_linear_memory = true;
  } else {
    stop("the emulator does not implement mipmaps");
  }
  if (!is_supported(format)) return cudaErrorInvalidChannelDescriptor;
  image.kind = Channels(format.f);
  image.channel_bytes = format.x / 8;
  image.channel_count = (format.x + format.y + format.z + format.w) / format.x;
  if (image.is_linear_memory) extent.width = resource->res.linear.sizeInBytes / image.texel_bytes();
  image.extent[0] = extent.width;
  image.extent[1] = std::max<size_t>(extent.height, 1);
  image.extent[2] = std::max<size_t>(extent.depth, 1);
  const bool is_placed = Arena::instance().find(image.address) && image.address % properties().textureAlignment == 0;
  return extent.width && is_placed ? cudaSuccess : cudaErrorInvalidValue;
}

// Handles are never reused, so that a use after destruction is caught.
cudaError_t add_image(unsigned long long* handle, const Image& image) {
  static u64 made = 0;
  if (!handle) return cudaErrorInvalidValue;
  images()[*handle = ++made] = image;
  return cudaSuccess;
}

cudaError_t remove_image(u64 handle) {
  return call([&] { return !handle || images().erase(handle) ? cudaSuccess : cudaErrorInvalidValue; });
}

}  // namespace

EXPORT cudaError_t cudaCreateTextureObject(cudaTextureObject_t* handle, const cudaResourceDesc* resource,
                                           const cudaTextureDesc* sampler, const cudaResourceViewDesc* view) {
  return call([&] {
    Image image{};
    if (!sampler) return cudaErrorInvalidValue;
    if (view || sampler->sRGB) stop("the emulator does not implement resource views or sRGB textures");
    if (const cudaError_t error = describe_resource(resource, image)) return error;
    const bool is_integer = image.kind != Channels::kFloat;
    image.reads_unit_floats = is_integer && sampler->readMode == cudaReadModeNormalizedFloat;
    if (image.reads_unit_floats && image.channel_bytes == 4) return cudaErrorInvalidNormSetting;
    if (!image.is_linear_memory) {
      image.interpolates = sampler->filterMode == cudaFilterModeLinear;
      if (image.interpolates && is_integer && !image.reads_unit_floats) return cudaErrorInvalidFilterSetting;
      image.has_unit_coordinates = sampler->normalizedCoords;
      for (int axis = 0; axis < 3; ++axis) image.addressing[axis] = Addressing(sampler->addressMode[axis]);
      std::copy_n(sampler->borderColor, 4, image.border);
    }
    return add_image(handle, image);
  });
}

EXPORT cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* handle, const cudaResourceDesc* resource) {
  return call([&] {
    Image image{};
    image.is_surface = true;
    if (const cudaError_t error = describe_resource(resource, image)) return error;
    return resource->resType == cudaResourceTypeArray ? add_image(handle, image) : cudaErrorInvalidValue;
  });
}

EXPORT cudaError_t cudaDestroyTextureObject(cudaTextureObject_t handle) { return remove_image(handle); }
EXPORT cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t handle) { return remove_image(handle); }

// For harnesses: an object over 32-bit channels in memory. Float textures interpolate; all clamp.
EXPORT u64 bench_image(u64 address, const u32* extent, u32 channels, bool is_float, bool is_surface) {
  Image image{address, u64{extent[0]} * channels * 4, {extent[0], extent[1], extent[2]}};
  image.kind = is_float ? Channels::kFloat : Channels::kSigned;
  image.channel_count = channels, image.channel_bytes = 4;
  image.is_surface = is_surface, image.interpolates = is_float;
  std::fill_n(image.addressing, 3, Addressing::kClamp);
  unsigned long long handle;
  add_image(&handle, image);
  return handle;
}

}  // namespace emulator

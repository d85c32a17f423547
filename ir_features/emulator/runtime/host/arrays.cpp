// Allocating CUDA arrays, and copying to and from them.
#include "arrays.h"

#include <algorithm>

namespace emulator {
namespace {

constexpr size_t kRowAlignment = 16;

cudaError_t copy_rows(cudaArray_const_t array, bool is_target, size_t x, size_t y, const void* other, size_t pitch,
                      size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  if (!array || x + width > array->memory.xsize || y + height > array->memory.ysize)
    return remember(cudaErrorInvalidValue);
  const size_t own_pitch = array->memory.pitch;
  char* const own = static_cast<char*>(array->memory.ptr) + y * own_pitch + x;
  return is_target ? cudaMemcpy2DAsync(own, own_pitch, other, pitch, width, height, kind, stream)
                   : cudaMemcpy2DAsync(const_cast<void*>(other), pitch, own, own_pitch, width, height, kind, stream);
}

// The old calls treat an array as one run of bytes.
cudaError_t copy_run(cudaArray_const_t array, bool is_target, size_t x, size_t y, const void* other, size_t count,
                     cudaMemcpyKind kind) {
  if (!array || x >= array->memory.xsize) return remember(cudaErrorInvalidValue);
  cudaError_t error = cudaSuccess;
  for (size_t done = 0, width; done < count && !error; done += width, x = 0, ++y) {
    width = std::min(count - done, array->memory.xsize - x);
    error = copy_rows(array, is_target, x, y, static_cast<const char*>(other) + done, width, width, 1, kind, nullptr);
  }
  return error;
}

}  // namespace

bool is_supported(const cudaChannelFormatDesc& format) {
  if (format.f > cudaChannelFormatKindNone) stop("the emulator does not implement packed or compressed texel formats");
  const int bits = format.x;
  const bool has_channels =
      format.z == format.w && (format.y == bits ? !format.z || format.z == bits : !format.y && !format.z);
  return format.f != cudaChannelFormatKindNone && has_channels &&
         (bits == 32 || bits == 16 || (bits == 8 && format.f != cudaChannelFormatKindFloat));
}

EXPORT cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

EXPORT cudaError_t cudaMalloc3DArray(cudaArray_t* result, const cudaChannelFormatDesc* format, cudaExtent extent,
                                     unsigned flags) {
  return call([&] {
    if (!result || !format || !extent.width) return cudaErrorInvalidValue;
    if (!is_supported(*format)) return cudaErrorInvalidChannelDescriptor;
    if (flags & cudaArrayCubemap) stop("the emulator does not implement cube maps");
    cudaArray array{*format, extent, flags};
    const size_t width = extent.width * array.texel_bytes(), height = std::max<size_t>(extent.height, 1);
    array.memory = {nullptr, (width + kRowAlignment - 1) / kRowAlignment * kRowAlignment, width, height};
    const cudaError_t error =
        cudaMalloc(&array.memory.ptr, array.memory.pitch * height * std::max<size_t>(extent.depth, 1));
    return error ? error : answer(result, new cudaArray(array));
  });
}

EXPORT cudaError_t cudaMallocArray(cudaArray_t* result, const cudaChannelFormatDesc* format, size_t width,
                                   size_t height, unsigned flags) {
  return cudaMalloc3DArray(result, format, {width, height, 0}, flags);
}

EXPORT cudaError_t cudaFreeArray(cudaArray_t array) {
  const cudaError_t error = cudaFree(array ? array->memory.ptr : nullptr);
  delete array;
  return error;
}

EXPORT cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags,
                                    cudaArray_t array) {
  return call([&] {
    if (!array) return cudaErrorInvalidResourceHandle;
    answer(format, array->format), answer(extent, array->extent), answer(flags, array->flags);
    return cudaSuccess;
  });
}

EXPORT cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* format, cudaArray_const_t array) {
  return cudaArrayGetInfo(format, nullptr, nullptr, const_cast<cudaArray_t>(array));
}

EXPORT cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t target, size_t x, size_t y, const void* source, size_t pitch,
                                            size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_rows(target, true, x, y, source, pitch, width, height, kind, stream);
}

EXPORT cudaError_t cudaMemcpy2DFromArrayAsync(void* target, size_t pitch, cudaArray_const_t source, size_t x, size_t y,
                                              size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_rows(source, false, x, y, target, pitch, width, height, kind, stream);
}

EXPORT cudaError_t cudaMemcpyToArray(cudaArray_t target, size_t x, size_t y, const void* source, size_t count,
                                     cudaMemcpyKind kind) {
  return copy_run(target, true, x, y, source, count, kind);
}

EXPORT cudaError_t cudaMemcpyFromArray(void* target, cudaArray_const_t source, size_t x, size_t y, size_t count,
                                       cudaMemcpyKind kind) {
  return copy_run(source, false, x, y, target, count, kind);
}

}  // namespace emulator

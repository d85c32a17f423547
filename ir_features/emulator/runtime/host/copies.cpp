// Copying and filling memory, device variables included.
#include <cstring>

#include "../device/arena.h"
#include "arrays.h"
#include "work.h"

namespace emulator {
namespace {

struct Box {
  size_t width, height, depth;
  bool is_empty() const { return !width || !height || !depth; }
};

struct Strided {
  char* row(size_t y, size_t z) const { return start + y * pitch + z * slice; }

  // Memory that CUDA knows must hold all of the box, and the device's side of a copy must be such memory.
  bool holds(Box box, bool is_device) const {
    const Arena& arena = Arena::instance();
    if (!start || (box.height > 1 && box.width > pitch)) return false;
    const Allocation* found = arena.find(start);
    if (!found) return !is_device && !arena.spans(u64(start));
    const u64 room = found->start + found->size - u64(start);
    return box.width <= room && u64(row(box.height - 1, box.depth - 1) - start) <= room - box.width;
  }

  char* start;
  size_t pitch, slice;
};

cudaError_t make_box_copy(Work& work, Strided target, Strided source, Box box, cudaMemcpyKind kind) {
  work = {cudaGraphNodeTypeMemcpy};
  if (unsigned(kind) > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  if (box.is_empty()) return cudaSuccess;
  const bool both = kind == cudaMemcpyDeviceToDevice;
  if (!target.holds(box, both || kind == cudaMemcpyHostToDevice) ||
      !source.holds(box, both || kind == cudaMemcpyDeviceToHost))
    return cudaErrorInvalidValue;
  work.action = [=] {
    for (size_t z = 0; z < box.depth; ++z)
      for (size_t y = 0; y < box.height; ++y) std::memmove(target.row(y, z), source.row(y, z), box.width);
  };
  return cudaSuccess;
}

Strided strided(const cudaPitchedPtr& memory, cudaPos at) {
  const Strided whole{static_cast<char*>(memory.ptr), memory.pitch, memory.pitch * memory.ysize};
  return {whole.row(at.y, at.z) + at.x, whole.pitch, whole.slice};
}

template <class Make>
cudaError_t make_and_submit(cudaStream_t stream, Make make) {
  return call([&] {
    Work work;
    const cudaError_t error = make(work);
    return error ? error : submit(stream, std::move(work));
  });
}

template <class Use>
cudaError_t with_symbol(const void* symbol, size_t offset, size_t size, Use use) {
  return call([&] {
    const Module::Variable* variable;
    if (const cudaError_t error = find_symbol(symbol, variable)) return error;
    return offset <= variable->size && size <= variable->size - offset ? use(*variable) : cudaErrorInvalidValue;
  });
}

}  // namespace

cudaError_t make_copy(Work& work, void* target, size_t target_pitch, const void* source, size_t source_pitch,
                      size_t width, size_t height, cudaMemcpyKind kind) {
  if (width > target_pitch || width > source_pitch) return cudaErrorInvalidPitchValue;
  return make_box_copy(work, {static_cast<char*>(target), target_pitch, 0},
                       {static_cast<char*>(const_cast<void*>(source)), source_pitch, 0}, {width, height, 1}, kind);
}

cudaError_t make_copy(Work& work, const cudaMemcpy3DParms* copy) {
  if (!copy) return cudaErrorInvalidValue;
  // With an array on either side, widths and that side's positions count texels.
  const cudaArray* const array = copy->dstArray ? copy->dstArray : copy->srcArray;
  const Box box{copy->extent.width * (array ? array->texel_bytes() : 1), copy->extent.height, copy->extent.depth};
  const auto side = [](const cudaArray* array, const cudaPitchedPtr& memory, cudaPos at) {
    return array ? strided(array->memory, {at.x * array->texel_bytes(), at.y, at.z}) : strided(memory, at);
  };
  return make_box_copy(work, side(copy->dstArray, copy->dstPtr, copy->dstPos),
                       side(copy->srcArray, copy->srcPtr, copy->srcPos), box, copy->kind);
}

cudaError_t make_fill(Work& work, const cudaMemsetParams& fill) {
  work = {cudaGraphNodeTypeMemset};
  const Strided target{static_cast<char*>(fill.dst), fill.pitch, 0};
  const Box box{fill.width * fill.elementSize, fill.height, 1};
  if (fill.elementSize != 1 && fill.elementSize != 2 && fill.elementSize != 4) return cudaErrorInvalidValue;
  if (box.is_empty()) return cudaSuccess;
  if (!target.holds(box, true)) return cudaErrorInvalidValue;
  work.action = [=] {
    for (size_t y = 0; y < box.height; ++y) {
      if (fill.elementSize == 1)
        std::memset(target.row(y, 0), fill.value, box.width);
      else
        for (size_t x = 0; x < box.width; x += fill.elementSize)
          std::memcpy(target.row(y, 0) + x, &fill.value, fill.elementSize);
    }
  };
  return cudaSuccess;
}

EXPORT cudaError_t cudaMemcpy2DAsync(void* target, size_t target_pitch, const void* source, size_t source_pitch,
                                     size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return make_and_submit(stream, [&](Work& work) {
    return make_copy(work, target, target_pitch, source, source_pitch, width, height, kind);
  });
}

EXPORT cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
  return make_and_submit(stream, [&](Work& work) { return make_copy(work, copy); });
}

EXPORT cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t size, cudaMemcpyKind kind,
                                   cudaStream_t stream) {
  return cudaMemcpy2DAsync(target, size, source, size, size, 1, kind, stream);
}

EXPORT cudaError_t cudaMemset2DAsync(void* target, size_t pitch, int value, size_t width, size_t height,
                                     cudaStream_t stream) {
  return make_and_submit(
      stream, [&](Work& work) { return make_fill(work, {target, pitch, unsigned(value), 1, width, height}); });
}

EXPORT cudaError_t cudaMemsetAsync(void* target, int value, size_t size, cudaStream_t stream) {
  return cudaMemset2DAsync(target, size, value, size, 1, stream);
}

EXPORT cudaError_t cudaMemset3DAsync(cudaPitchedPtr target, int value, cudaExtent extent, cudaStream_t stream) {
  cudaError_t error = cudaSuccess;
  for (size_t z = 0; z < extent.depth && !error; ++z)
    error =
        cudaMemset2DAsync(strided(target, {0, 0, z}).start, target.pitch, value, extent.width, extent.height, stream);
  return error;
}

EXPORT cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* source, size_t size, size_t offset,
                                           cudaMemcpyKind kind, cudaStream_t stream) {
  return with_symbol(symbol, offset, size, [&](auto& variable) {
    return cudaMemcpyAsync(variable.address + offset, source, size, kind, stream);
  });
}

EXPORT cudaError_t cudaMemcpyFromSymbolAsync(void* target, const void* symbol, size_t size, size_t offset,
                                             cudaMemcpyKind kind, cudaStream_t stream) {
  return with_symbol(symbol, offset, size, [&](auto& variable) {
    return cudaMemcpyAsync(target, variable.address + offset, size, kind, stream);
  });
}

EXPORT cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return with_symbol(symbol, 0, 0, [&](auto& variable) { return answer(address, variable.address); });
}

EXPORT cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return with_symbol(symbol, 0, 0, [&](auto& variable) { return answer(size, variable.size); });
}

}  // namespace emulator

// Texture and surface objects. Expected values follow from the programming guide's rules for fetching.
#include <cuda_fp16.h>

#include "scenario.h"

template <class Function>
__global__ void evaluate(Function function, float* result) {
  *result = function();
}

template <class Function>
float on_device(Function function) {
  static float* const result = managed<float>(1);
  evaluate<<<1, 1>>>(function, result);
  wait();
  return *result;
}
#define FETCH(...) on_device([=] __device__() -> float { return __VA_ARGS__; })

cudaResourceDesc resource_of(cudaArray_t array) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array;
  return resource;
}

cudaTextureObject_t texture_of(cudaResourceDesc resource, cudaTextureFilterMode filter = cudaFilterModePoint,
                               cudaTextureAddressMode mode = cudaAddressModeClamp, bool has_unit_coordinates = false,
                               cudaTextureReadMode read = cudaReadModeElementType) {
  cudaTextureDesc sampler{};
  sampler.addressMode[0] = sampler.addressMode[1] = sampler.addressMode[2] = mode;
  sampler.filterMode = filter;
  sampler.normalizedCoords = has_unit_coordinates;
  sampler.readMode = read;
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  return texture;
}

template <class T>
cudaArray_t array_of(const T* texels, cudaExtent extent, unsigned flags = 0,
                     cudaChannelFormatDesc format = cudaCreateChannelDesc<T>()) {
  cudaArray_t array;
  CHECK(cudaMalloc3DArray(&array, &format, extent, flags));
  const size_t height = extent.height ? extent.height : 1;
  cudaMemcpy3DParms copy{};
  copy.srcPtr = make_cudaPitchedPtr(const_cast<T*>(texels), extent.width * sizeof(T), extent.width, height);
  copy.dstArray = array;
  copy.extent = {extent.width, height, extent.depth ? extent.depth : 1};
  copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&copy));
  return array;
}

const float kTexels[] = {0, 1, 2, 3, 10, 11, 12, 13};

SCENARIO(linear_memory) {
  int2* pairs = managed<int2>(100);
  pairs[99] = {-5, 6};
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {pairs, cudaCreateChannelDesc<int2>(), 100 * sizeof(int2)};
  const auto texture = texture_of(resource);
  EXPECT(FETCH(tex1Dfetch<int2>(texture, 99).x * tex1Dfetch<int2>(texture, 99).y) == -30);
  EXPECT(FETCH(tex1Dfetch<int2>(texture, 100).x) == 0);
  CHECK(cudaDestroyTextureObject(texture));
}

SCENARIO(pitched_memory) {
  void* rows;
  size_t pitch;
  CHECK(cudaMallocPitch(&rows, &pitch, 16, 2));
  CHECK(cudaMemcpy2D(rows, pitch, kTexels, 16, 16, 2, cudaMemcpyHostToDevice));
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {rows, cudaCreateChannelDesc<float>(), 4, 2, pitch};
  const auto point = texture_of(resource), linear = texture_of(resource, cudaFilterModeLinear);
  EXPECT(FETCH(tex2D<float>(point, 2.9f, 1.2f)) == 12);
  EXPECT(FETCH(tex2D<float>(point, 40, -3)) == 3);
  EXPECT(FETCH(tex2D<float>(linear, 1.5f, 0.5f)) == 1);
  EXPECT(FETCH(tex2D<float>(linear, 1.75f, 1)) == 6.25f);
  EXPECT(FETCH(tex2D<float>(linear, 0.5f + 1 / 1024.f, 0.5f)) == 0);  // fractions have eight bits
}

SCENARIO(addressing) {
  const auto resource = resource_of(array_of(kTexels, {4, 2, 0}, cudaArrayTextureGather));
  const auto wrap = texture_of(resource, cudaFilterModePoint, cudaAddressModeWrap, true);
  const auto mirror = texture_of(resource, cudaFilterModePoint, cudaAddressModeMirror, true);
  const auto border = texture_of(resource, cudaFilterModeLinear, cudaAddressModeBorder);
  EXPECT(FETCH(tex2D<float>(wrap, 1.3f, -0.2f)) == 11);
  EXPECT(FETCH(tex2D<float>(mirror, 1.3f, -0.2f)) == 2);
  EXPECT(FETCH(tex2D<float>(border, 4, 1.5f)) == 6.5f);
  EXPECT(FETCH(tex2Dgather<float4>(border, 2, 1).x) == 11 && FETCH(tex2Dgather<float4>(border, 2, 1).z) == 2);
}

SCENARIO(shapes) {
  const auto line = texture_of(resource_of(array_of(kTexels, {8, 0, 0})), cudaFilterModeLinear);
  const auto volume = texture_of(resource_of(array_of(kTexels, {2, 2, 2})), cudaFilterModeLinear);
  const auto layers = texture_of(resource_of(array_of(kTexels, {2, 2, 2}, cudaArrayLayered)));
  const auto lines = texture_of(resource_of(array_of(kTexels, {4, 0, 2}, cudaArrayLayered)));
  EXPECT(FETCH(tex1D<float>(line, 4)) == 6.5f);
  EXPECT(FETCH(tex3D<float>(volume, 1, 1, 1)) == 6.5f);
  EXPECT(FETCH(tex2DLayered<float>(layers, 1, 0, 1)) == 11);
  EXPECT(FETCH(tex1DLayered<float>(lines, 3, 1)) == 13);
}

SCENARIO(formats) {
  const uchar4 colours[] = {{255, 0, 51, 7}};
  const short shorts[] = {-32768, -3};
  const __half halves[] = {__float2half(1.5f)};
  const auto colour = resource_of(array_of(colours, {1, 0, 0})), narrow = resource_of(array_of(shorts, {2, 0, 0}));
  const auto unit = [](cudaResourceDesc resource) {
    return texture_of(resource, cudaFilterModePoint, cudaAddressModeClamp, false, cudaReadModeNormalizedFloat);
  };
  const auto bytes = texture_of(colour), unit_bytes = unit(colour), words = texture_of(narrow),
             unit_words = unit(narrow);
  const auto half = texture_of(resource_of(array_of(halves, {1, 0, 0}, 0, cudaCreateChannelDescHalf())));
  EXPECT(FETCH(tex1D<uchar4>(bytes, 0).w) == 7 && FETCH(tex1D<float4>(unit_bytes, 0).z) == 0.2f);
  EXPECT(FETCH(tex1D<short>(words, 1)) == -3 && FETCH(tex1D<float>(unit_words, 0)) == -1);
  EXPECT(FETCH(tex1D<float>(half, 0)) == 1.5f);

  cudaTextureDesc filtered{};
  filtered.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t refused;
  EXPECT(cudaCreateTextureObject(&refused, &colour, &filtered, nullptr) == cudaErrorInvalidFilterSetting);
  cudaGetLastError();
}

__global__ void double_in_place(cudaSurfaceObject_t surface) {
  const float2 pair = surf2Dread<float2>(surface, 8 * threadIdx.x, threadIdx.y, cudaBoundaryModeZero);
  surf2Dwrite(make_float2(2 * pair.x, 2 * pair.y), surface, 8 * threadIdx.x, threadIdx.y, cudaBoundaryModeZero);
}

cudaSurfaceObject_t surface_of(cudaArray_t array) {
  const cudaResourceDesc resource = resource_of(array);
  cudaSurfaceObject_t surface;
  CHECK(cudaCreateSurfaceObject(&surface, &resource));
  return surface;
}

SCENARIO(surfaces) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float2>();
  cudaArray_t array;
  CHECK(cudaMallocArray(&array, &format, 2, 2, cudaArraySurfaceLoadStore));
  CHECK(cudaMemcpy2DToArray(array, 0, 0, kTexels, 16, 16, 2, cudaMemcpyHostToDevice));
  const auto surface = surface_of(array);
  double_in_place<<<1, dim3(3, 3)>>>(surface);
  float result[8];
  CHECK(cudaMemcpy2DFromArray(result, 16, array, 0, 0, 16, 2, cudaMemcpyDeviceToHost));
  for (int i = 0; i < 8; ++i) EXPECT(result[i] == 2 * kTexels[i]);
  EXPECT(FETCH(surf2Dread<float2>(surface, 80, 5, cudaBoundaryModeClamp).y) == 26);
  EXPECT(FETCH(surf2Dread<float2>(surface, 80, 1, cudaBoundaryModeZero).y) == 0);
  const auto volume = surface_of(array_of(kTexels, {2, 2, 2}, cudaArraySurfaceLoadStore));
  EXPECT(FETCH(surf3Dread<float>(volume, 4, 0, 1)) == 11);
  CHECK(cudaDestroySurfaceObject(surface));
  CHECK(cudaFreeArray(array));
}

SCENARIO(surface_overrun) {
  const auto surface = surface_of(array_of(kTexels, {4, 2, 0}, cudaArraySurfaceLoadStore));
  FETCH(surf2Dread<float>(surface, 16, 0));
}

SCENARIO(destroyed_texture) {
  const auto texture = texture_of(resource_of(array_of(kTexels, {4, 2, 0})));
  CHECK(cudaDestroyTextureObject(texture));
  FETCH(tex2D<float>(texture, 0, 0));
}

// Textures, surfaces, atomics, printf, assert, and half and vector types, each beside a barrier.
#include <cuda_fp16.h>

#include <cassert>

#include "compare.h"

__device__ cudaTextureObject_t texture;
__device__ cudaSurfaceObject_t surface;

__global__ void fetches(PARAMETERS) {
  __shared__ unsigned s[kThreads];
  s[threadIdx.x] = tex2D<unsigned>(texture, threadIdx.x, blockIdx.x) + ID;
  __syncthreads();
  out[ID] = s[threadIdx.x ^ 33];
}

__global__ void writes_surface(PARAMETERS) {
  surf2Dwrite(in[ID] + 200, surface, 4 * threadIdx.x, blockIdx.x);
  __syncthreads();
  out[ID] = surf2Dread<unsigned>(surface, 4 * (threadIdx.x ^ 33), blockIdx.x);
}

__global__ void ended_copies_fetch_nothing(PARAMETERS) {
  if (threadIdx.x >= 100) return;
  const cudaSurfaceObject_t own = surface;
  const unsigned v = surf2Dread<unsigned>(own, 4 * (threadIdx.x + 28), blockIdx.x, cudaBoundaryModeTrap);
  __syncthreads();
  out[ID] = v;
}

__global__ void calls_library(PARAMETERS) {
  __shared__ __half2 halves[kThreads];
  __shared__ uint4 totals;
  assert(in[ID] < 100);
  if (threadIdx.x == 0) totals = make_uint4(0, 0, 0, 0);
  if (in[ID] > 100) printf("%u is too large\n", in[ID]);
  halves[threadIdx.x] = __floats2half2_rn(in[ID], 0.5f);
  __syncthreads();
  const __half2 pair = halves[threadIdx.x / 2] * halves[threadIdx.x];
  atomicAdd(&totals.x, __half2uint_rn(pair.x + pair.y));
  __syncthreads();
  atomicMax(out + ID / 2, totals.x + threadIdx.x);
}

int main() {
  const std::vector<unsigned> cells(kBlocks * kThreads, 5);
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<unsigned>();
  cudaResourceDesc resource = {cudaResourceTypeArray};
  cudaTextureDesc sampling = {};
  cudaTextureObject_t reader;
  cudaSurfaceObject_t writer;
  cudaArray_t& array = resource.res.array.array;
  CHECK(cudaMallocArray(&array, &format, kThreads, kBlocks, cudaArraySurfaceLoadStore));
  CHECK(cudaMemcpy2DToArray(array, 0, 0, cells.data(), 4 * kThreads, 4 * kThreads, kBlocks, cudaMemcpyHostToDevice));
  CHECK(cudaCreateTextureObject(&reader, &resource, &sampling, nullptr));
  CHECK(cudaCreateSurfaceObject(&writer, &resource));
  CHECK(cudaMemcpyToSymbol(texture, &reader, sizeof(reader)));
  CHECK(cudaMemcpyToSymbol(surface, &writer, sizeof(writer)));
  COMPARE(writes_surface);
  COMPARE(fetches);
  COMPARE(ended_copies_fetch_nothing);
  COMPARE(calls_library);
  return finish();
}

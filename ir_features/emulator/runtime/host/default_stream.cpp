// Functions that are another one with a default stream filled in: the synchronous copies, and the _ptsz and _ptds
// forms that --default-stream per-thread compiles calls to.
#include <tuple>

#include "api.h"

namespace emulator {

EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);

namespace {

template <size_t index, class... Parameters>
std::tuple_element_t<index, std::tuple<Parameters...>> parameter_type(cudaError_t (*)(Parameters...));

template <class T>
T per_thread(T argument) {
  return argument;
}
cudaStream_t per_thread(cudaStream_t stream) { return stream ? stream : cudaStreamPerThread; }

}  // namespace

#define PARAMETER(function, index) decltype(parameter_type<index>(function)) argument##index
#define ARGUMENT(function, index) per_thread(argument##index)
#define LIST_1(item, function) item(function, 0)
#define LIST_2(item, function) LIST_1(item, function), item(function, 1)
#define LIST_3(item, function) LIST_2(item, function), item(function, 2)
#define LIST_4(item, function) LIST_3(item, function), item(function, 3)
#define LIST_5(item, function) LIST_4(item, function), item(function, 4)
#define LIST_6(item, function) LIST_5(item, function), item(function, 5)
#define LIST_7(item, function) LIST_6(item, function), item(function, 6)
#define LIST_8(item, function) LIST_7(item, function), item(function, 7)
#define LIST_9(item, function) LIST_8(item, function), item(function, 8)

#define PER_THREAD(function, count)                                       \
  EXPORT cudaError_t function##_ptsz(LIST_##count(PARAMETER, function)) { \
    return function(LIST_##count(ARGUMENT, function));                    \
  }

#define SYNCHRONOUS(function, count)                                               \
  EXPORT cudaError_t function(LIST_##count(PARAMETER, function##Async)) {          \
    return function##Async(LIST_##count(ARGUMENT, function), cudaStreamLegacy);    \
  }                                                                                \
  EXPORT cudaError_t function##_ptds(LIST_##count(PARAMETER, function##Async)) {   \
    return function##Async(LIST_##count(ARGUMENT, function), cudaStreamPerThread); \
  }

SYNCHRONOUS(cudaMemcpy, 4)
SYNCHRONOUS(cudaMemcpy2D, 7)
SYNCHRONOUS(cudaMemcpy2DFromArray, 8)
SYNCHRONOUS(cudaMemcpy2DToArray, 8)
SYNCHRONOUS(cudaMemcpy3D, 1)
SYNCHRONOUS(cudaMemcpyFromSymbol, 5)
SYNCHRONOUS(cudaMemcpyToSymbol, 5)
SYNCHRONOUS(cudaMemset, 3)
SYNCHRONOUS(cudaMemset2D, 5)
SYNCHRONOUS(cudaMemset3D, 3)

PER_THREAD(__cudaLaunchKernel, 6)
PER_THREAD(cudaEventRecord, 2)
PER_THREAD(cudaEventRecordWithFlags, 3)
PER_THREAD(cudaFreeAsync, 2)
PER_THREAD(cudaGraphLaunch, 2)
PER_THREAD(cudaGraphUpload, 2)
PER_THREAD(cudaLaunchCooperativeKernel, 6)
PER_THREAD(cudaLaunchHostFunc, 3)
PER_THREAD(cudaLaunchKernel, 6)
PER_THREAD(cudaMallocAsync, 3)
PER_THREAD(cudaMemPrefetchAsync, 5)
PER_THREAD(cudaMemcpy2DAsync, 8)
PER_THREAD(cudaMemcpy2DFromArrayAsync, 9)
PER_THREAD(cudaMemcpy2DToArrayAsync, 9)
PER_THREAD(cudaMemcpy3DAsync, 2)
PER_THREAD(cudaMemcpyAsync, 5)
PER_THREAD(cudaMemcpyFromSymbolAsync, 6)
PER_THREAD(cudaMemcpyToSymbolAsync, 6)
PER_THREAD(cudaMemset2DAsync, 6)
PER_THREAD(cudaMemset3DAsync, 4)
PER_THREAD(cudaMemsetAsync, 4)
PER_THREAD(cudaStreamAddCallback, 4)
PER_THREAD(cudaStreamAttachMemAsync, 4)
PER_THREAD(cudaStreamBeginCapture, 2)
PER_THREAD(cudaStreamEndCapture, 2)
PER_THREAD(cudaStreamGetCaptureInfo, 7)
PER_THREAD(cudaStreamGetDevice, 2)
PER_THREAD(cudaStreamGetFlags, 2)
PER_THREAD(cudaStreamGetPriority, 2)
PER_THREAD(cudaStreamIsCapturing, 2)
PER_THREAD(cudaStreamQuery, 1)
PER_THREAD(cudaStreamSynchronize, 1)
PER_THREAD(cudaStreamWaitEvent, 3)

EXPORT cudaError_t cudaLaunchKernelExC_ptsz(const cudaLaunchConfig_t* config, const void* handle, void** arguments) {
  if (!config) return remember(cudaErrorInvalidValue);
  cudaLaunchConfig_t changed = *config;
  changed.stream = per_thread(config->stream);
  return cudaLaunchKernelExC(&changed, handle, arguments);
}

}  // namespace emulator

// Has what the emulator's runtime lacks: several devices, lazy loading, twins that fail, and calls that take no time.
#include "runtime.h"

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <utility>

namespace mock {
bool records = true, has_waiting_kernel = false, has_context = true;
int twin_error = 0;
std::string failing_call;
size_t twin_local_bytes = 0;
int launched_carveout = -1, launched_cache_config = 0, live_events = 0;
std::string launched_attributes;
std::function<double(dim3, dim3)> microseconds_of;
bool is_stuck = false;
}  // namespace mock

struct CUevent_st {
  double microseconds;
};

namespace {

constexpr int kMaxDevices = 8, kMaxKernels = 16;

struct OnDevice {
  bool is_loaded = false;
  int max_dynamic_shared = 48 * 1024, carveout = -1, cache_config = 0, cluster_width = 0;
};

struct Kernel {
  const void* handle = nullptr;
  const char* name = nullptr;
  bool is_twin = false;
  OnDevice on[kMaxDevices];
} kernels[kMaxKernels];

struct Configuration {
  dim3 grid, block;
  size_t shared;
  cudaStream_t stream;
} pushed;

int kernel_count, sm_counts[kMaxDevices], device_count, device, resets[kMaxDevices], driver_version;
bool is_eager;
cudaError_t last_error;
cudaStream_t captured_stream;
std::string calls;
double now;

void record(const char* name) {
  if (mock::records) (calls += calls.empty() ? "" : " ") += name;
}

cudaError_t fail(cudaError_t error) { return last_error = error; }

cudaError_t outcome_of(const char* name) {
  return !mock::failing_call.empty() && mock::failing_call == name ? fail(cudaErrorUnknown) : cudaSuccess;
}

cudaError_t call(const char* name) { return record(name), outcome_of(name); }

bool is_destroyed(cudaStream_t stream) { return stream == reinterpret_cast<cudaStream_t>(-1); }

Kernel& find(const void* handle) {
  for (Kernel& kernel : kernels)
    if (kernel.handle == handle) return kernel;
  std::abort();
}

bool loads_twin(Kernel& kernel) {
  if (is_eager || std::exchange(kernel.on[device].is_loaded, true)) return false;
  if (mock::has_waiting_kernel) record("deadlock");
  return kernel.is_twin;
}

Kernel& use(const void* handle) {
  Kernel& kernel = find(handle);
  if (loads_twin(kernel)) record("load");
  return kernel;
}

cudaError_t launch(const void* handle, dim3 grid, dim3 block, size_t shared, cudaStream_t stream, int carveout = -1) {
  if (mock::microseconds_of) now += mock::microseconds_of(grid, block);
  Kernel& kernel = use(handle);
  record(kernel.is_twin ? "twin" : "original");
  if (is_destroyed(stream)) return fail(cudaErrorInvalidResourceHandle);
  if (shared > size_t(kernel.on[device].max_dynamic_shared)) return fail(cudaErrorInvalidValue);
  if (kernel.is_twin && mock::twin_error) return fail(cudaError_t(mock::twin_error));
  mock::launched_carveout = carveout < 0 ? kernel.on[device].carveout : carveout;
  mock::launched_cache_config = kernel.on[device].cache_config;
  return cudaSuccess;
}

// A Kernel serves as the driver's kernel and function, and `kernels` as its library and module.
namespace driver {

int loading_mode(int* mode) { return *mode = is_eager ? 1 : 2, 0; }
int context_id(void*, unsigned long long* id) { return record("CtxGetId"), *id = resets[device] * kMaxDevices + device, !mock::has_context; }
int owner(void** found, void*) { return *found = kernels, !mock::has_context; }
int count(unsigned* found, void*) { return *found = kernel_count, 0; }
int is_loaded(int* state, Kernel* kernel) { return *state = kernel->on[device].is_loaded, 0; }
int name(const char** found, Kernel* kernel) { return *found = kernel->name, 0; }

int enumerate(Kernel** functions, unsigned room, void*) {
  for (unsigned i = 0; i < room; ++i) functions[i] = &kernels[i];
  return 0;
}

int address_of(const char* symbol, void** found, int version, unsigned long long, void*) {
  const struct {
    const char* symbol;
    int since;
    void* address;
  } entries[] = {{"cuGetProcAddress", 12000, (void*)address_of},   {"cuModuleGetLoadingMode", 11070, (void*)loading_mode},
                 {"cuCtxGetId", 12000, (void*)context_id},         {"cuKernelGetLibrary", 12050, (void*)owner},
                 {"cuLibraryGetModule", 12000, (void*)owner},      {"cuModuleGetFunctionCount", 12040, (void*)count},
                 {"cuFuncIsLoaded", 12040, (void*)is_loaded},      {"cuModuleEnumerateFunctions", 12040, (void*)enumerate},
                 {"cuFuncGetName", 12030, (void*)name},            {"cuKernelGetName", 12030, (void*)name}};
  *found = nullptr;
  if (version > driver_version) return 1;
  for (const auto& entry : entries)
    if (!std::strcmp(entry.symbol, symbol) && entry.since <= version) *found = entry.address;
  return 0;
}

}  // namespace driver
}  // namespace

std::string mock::take_calls() { return std::exchange(calls, ""); }

void mock::preload(const void* kernel) {
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, kernel);
}

extern "C" {

void** __cudaRegisterFatBinary(void*) {
  char* text = std::getenv("MOCK_DEVICES");
  for (device_count = 0; text && *text && device_count < kMaxDevices; text += *text == ',')
    sm_counts[device_count++] = std::strtol(text, &text, 10);
  driver_version = (text = std::getenv("MOCK_DRIVER")) ? std::atoi(text) : CUDART_VERSION;
  is_eager = (text = std::getenv("CUDA_MODULE_LOADING")) && !std::strcmp(text, "EAGER");
  static void* module;
  return &module;
}

void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void**, const char* handle, char*, const char* name, int, void*, void*, void*, void*, int*) {
  kernels[kernel_count].handle = handle;
  kernels[kernel_count].name = name;
  kernels[kernel_count++].is_twin = std::strstr(name, "_clangpass_");
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* handle) {
  record("GetKernel");
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(handle));
  return find(handle).is_twin ? outcome_of("GetTwin") : cudaSuccess;
}

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* handle) {
  return *kernel = reinterpret_cast<cudaKernel_t>(&find(handle)), outcome_of("GetKernel");
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** found, unsigned version, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
  return driver::address_of(symbol, found, version, 0, nullptr) ? fail(cudaErrorInvalidValue) : outcome_of("GetDriverEntryPoint");
}

cudaError_t cudaDeviceGetLimit(size_t*, cudaLimit) { return mock::has_context = true, call("DeviceGetLimit"); }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  record("Push");
  pushed = {grid, block, shared, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, cudaStream_t* stream) {
  record("Pop");
  *grid = pushed.grid, *block = pushed.block, *shared = pushed.shared, *stream = pushed.stream;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void**, size_t shared, cudaStream_t stream) {
  return launch(kernel, grid, block, shared, stream);
}

cudaError_t cudaLaunchKernel(const void* handle, dim3 grid, dim3 block, void**, size_t shared, cudaStream_t stream) {
  return launch(handle, grid, block, shared, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* handle, void**) {
  int carveout = -1;
  mock::launched_attributes.clear();
  for (const cudaLaunchAttribute* each = config->attrs; each != config->attrs + config->numAttrs; ++each) {
    if (each->id == cudaLaunchAttributePreferredSharedMemoryCarveout) carveout = each->val.sharedMemCarveout;
    if (mock::records) mock::launched_attributes += std::to_string(each->id) + "=" + std::to_string(each->val.priority) + " ";
  }
  return launch(handle, config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream, carveout);
}

cudaError_t cudaPeekAtLastError() { return record("PeekAtLastError"), last_error; }
cudaError_t cudaGetLastError() { return record("GetLastError"), std::exchange(last_error, cudaSuccess); }
cudaError_t cudaGetDevice(int* ordinal) { return *ordinal = device, call("GetDevice"); }
cudaError_t cudaGetDeviceCount(int* count) { return *count = device_count, call("GetDeviceCount"); }

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int ordinal) {
  if (const cudaError_t error = call("DeviceGetAttribute")) return error;
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return *value = 9, cudaSuccess;
    case cudaDevAttrComputeCapabilityMinor: return *value = 0, cudaSuccess;
    case cudaDevAttrMultiProcessorCount: return *value = sm_counts[ordinal], cudaSuccess;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return *value = 2048, cudaSuccess;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return *value = 32, cudaSuccess;
    case cudaDevAttrL2CacheSize: return *value = 50 << 20, cudaSuccess;
    case cudaDevAttrGlobalMemoryBusWidth: return *value = 5120, cudaSuccess;
    case cudaDevAttrWarpSize: return *value = 32, cudaSuccess;
    case cudaDevAttrMaxThreadsPerBlock: return *value = 1024, cudaSuccess;
    default: std::abort();
  }
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* handle) {
  Kernel& kernel = find(handle);
  if (const cudaError_t error = call(loads_twin(kernel) ? "load" : "FuncGetAttributes")) return error;
  *attributes = {};
  attributes->maxThreadsPerBlock = 1024;
  attributes->numRegs = 24;
  attributes->localSizeBytes = kernel.is_twin ? mock::twin_local_bytes : 0;
  attributes->maxDynamicSharedSizeBytes = kernel.on[device].max_dynamic_shared;
  attributes->preferredShmemCarveout = kernel.on[device].carveout;
  attributes->requiredClusterWidth = kernel.on[device].cluster_width;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* handle, cudaFuncAttribute attribute, int value) {
  OnDevice& kernel = use(handle).on[device];
  if (const cudaError_t error = call("FuncSetAttribute")) return error;
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize: return kernel.max_dynamic_shared = value, cudaSuccess;
    case cudaFuncAttributePreferredSharedMemoryCarveout: return kernel.carveout = value, cudaSuccess;
    case cudaFuncAttributeRequiredClusterWidth: return kernel.cluster_width = value, cudaSuccess;
    default: std::abort();
  }
}

cudaError_t cudaFuncSetCacheConfig(const void* handle, cudaFuncCache preference) {
  Kernel& kernel = use(handle);
  if (kernel.is_twin && mock::twin_error) return fail(cudaError_t(mock::twin_error));
  return kernel.on[device].cache_config = preference, cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  if (const cudaError_t error = call("StreamIsCapturing")) return error;
  if (is_destroyed(stream)) return fail(cudaErrorInvalidResourceHandle);
  *status = stream && stream == captured_stream ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

// Only a build for tuning calls these.
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  return std::strcpy(properties->name, "clangpass emulator with a scripted clock"), cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*) { return outcome_of("ExchangeMode"); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return ++mock::live_events, *event = new CUevent_st, cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return --mock::live_events, delete event, outcome_of("EventDestroy"); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) { return event->microseconds = now, call("Record"); }
cudaError_t cudaEventQuery(cudaEvent_t) { return mock::is_stuck ? cudaErrorNotReady : cudaSuccess; }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return *milliseconds = (end->microseconds - start->microseconds) / 1000, cudaSuccess;
}

// The hook calls none of the rest.
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) { return captured_stream = stream, cudaSuccess; }

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* handle, int, size_t, unsigned) {
  return use(handle), *blocks = 2, cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* handle, int, size_t) {
  return use(handle), *blocks = 2, cudaSuccess;
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* handle, int, int) {
  return use(handle), *bytes = 0, cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
  return ordinal < device_count ? (device = ordinal, cudaSuccess) : fail(cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceReset() {
  for (Kernel& kernel : kernels) kernel.on[device] = {};
  ++resets[device];
  return cudaSuccess;
}

}  // extern "C"

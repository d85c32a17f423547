// Follows the steps on its command line, such as `device=1 launch=4096`. Each launch prints a line.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "runtime.h"

__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

static bool is_by_address, is_configured;
static cudaLaunchAttribute attributes[32];
static unsigned attribute_count;
static size_t shared;
static cudaStream_t stream;
static float* data = reinterpret_cast<float*>(4096);

static void launch(int blocks) {
  int n = blocks * 256;
  float a = 2;
  void* arguments[] = {&n, &a, &data, &data};
  const cudaLaunchConfig_t config = {dim3(blocks), dim3(256), shared, stream, attributes, attribute_count};
  if (is_configured) cudaLaunchKernelExC(&config, (const void*)saxpy, arguments);
  else if (is_by_address) cudaLaunchKernel((const void*)saxpy, blocks, 256, arguments, shared, stream);
  else saxpy<<<blocks, 256, shared, stream>>>(n, a, data, data);
}

static void preload(int way) {
  cudaFuncAttributes read;
  int blocks, threads;
  size_t bytes;
  if (way == 0) mock::preload((const void*)saxpy);
  if (way == 1) cudaFuncGetAttributes(&read, saxpy);
  if (way == 2) cudaFuncSetAttribute(saxpy, cudaFuncAttributePreferredSharedMemoryCarveout, 50);
  if (way == 3) cudaFuncSetCacheConfig(saxpy, cudaFuncCachePreferL1);
  if (way == 4) cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, saxpy, 256, 0);
  if (way == 5) cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, (const void*)saxpy, 256, 0);
  if (way == 6) cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, saxpy, 1, 256);
  if (way == 7) cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, saxpy);
}

// The fastest of many short rounds, since others may use the processor too.
static double nanoseconds_per_launch(int blocks) {
  const int rounds = 300, launches = 2000;
  double best = 1e9;
  mock::records = false;
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; ++i) launch(blocks + i % 8);
    best = std::min(best, std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
  }
  mock::records = true;
  return best / launches;
}

int main(int count, char** words) {
  for (int i = 1; i < count; ++i) {
    const std::string word = words[i], step = word.substr(0, word.find('='));
    const long value = std::atol(word.c_str() + word.find('=') + 1);
    mock::take_calls();
    if (step == "launch") launch(value), std::puts(mock::take_calls().c_str());
    else if (step == "time") std::printf("%.1f\n", nanoseconds_per_launch(value));
    else if (step == "print_error") std::printf("error %d\n", cudaGetLastError());
    else if (step == "print_carveout") std::printf("carveout %d\n", mock::launched_carveout);
    else if (step == "by_address") is_by_address = true;
    else if (step == "configured") is_configured = true;
    else if (step == "attribute") is_configured = true, attributes[attribute_count++].id = cudaLaunchAttributeID(value);
    else if (step == "valued") attributes[attribute_count - 1].val.priority = value;
    else if (step == "print_attributes") std::puts(mock::launched_attributes.c_str());
    else if (step == "cache") cudaFuncSetCacheConfig(saxpy, cudaFuncCache(value));
    else if (step == "print_cache") std::printf("cache %d\n", mock::launched_cache_config);
    else if (step == "shared") shared = value;
    else if (step == "stream") stream = reinterpret_cast<cudaStream_t>(value);
    else if (step == "offset") data += value;
    else if (step == "capture") cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    else if (step == "device") cudaSetDevice(value);
    else if (step == "reset") cudaDeviceReset();
    else if (step == "max_shared") cudaFuncSetAttribute(saxpy, cudaFuncAttributeMaxDynamicSharedMemorySize, value);
    else if (step == "carveout") cudaFuncSetAttribute(saxpy, cudaFuncAttributePreferredSharedMemoryCarveout, value);
    else if (step == "cluster") cudaFuncSetAttribute(saxpy, cudaFuncAttributeRequiredClusterWidth, value);
    else if (step == "twin_local") mock::twin_local_bytes = value;
    else if (step == "twin_error") mock::twin_error = value;
    else if (step == "fail") mock::failing_call = word.substr(word.find('=') + 1);
    else if (step == "preload") preload(value), std::puts(mock::take_calls().c_str());
    else if (step == "wait") mock::has_waiting_kernel = true;
    else if (step == "new_thread") mock::has_context = false;
    else return std::fprintf(stderr, "unknown step '%s'\n", words[i]), 2;
  }
}

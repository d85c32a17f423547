// Prints a digest of the output after each launch, so that a run with twins can be compared with one without.
#pragma once
#include <cstdio>
#include <vector>

#define ID int(blockIdx.x * blockDim.x + threadIdx.x)
#define SHOW(...) (fill(), __VA_ARGS__, show())

const int kBlocks = 8, kThreads = 128, kSize = kBlocks * kThreads, kFloats = 8 * kSize;
static float *device_in, *device_out;
static int errors;

static void fill() {
  std::vector<float> numbers(kFloats);
  for (int i = 0; i < kFloats; ++i) numbers[i] = (i * 2654435761u >> 20) / 1000.f - 1;
  for (float** each : {&device_in, &device_out}) {
    if (!*each) cudaMalloc(each, kFloats * sizeof(float));
    cudaMemcpy(*each, numbers.data(), kFloats * sizeof(float), cudaMemcpyHostToDevice);
  }
}

static void show() {
  std::vector<unsigned> words(kFloats);
  const cudaError_t error = cudaMemcpy(words.data(), device_out, kFloats * sizeof(float), cudaMemcpyDeviceToHost);
  errors += error != cudaSuccess || cudaGetLastError() != cudaSuccess;
  unsigned long long digest = 0;
  for (unsigned each : words) digest = digest * 1000003 + each;
  std::printf("%llx\n", digest);
}

static int finish() {
  std::puts(errors ? "FAIL" : "PASS");
  return errors;
}

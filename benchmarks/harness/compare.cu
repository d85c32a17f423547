#include <algorithm>

#include "compare.h"
#include "device_memory.h"

// benchmarks/counts.py knows the harness's own launches by this namespace.
namespace bench_harness {

using Word = unsigned long long;

__device__ Match match(float actual, float expected) {
  if (__float_as_uint(actual) == __float_as_uint(expected)) return Match::kIdentical;
  return isfinite(expected) && fabsf(actual - expected) <= 1e-5f * fabsf(expected) ? Match::kRounding : Match::kDiffers;
}

__device__ Match match(double actual, double expected) {
  if (__double_as_longlong(actual) == __double_as_longlong(expected)) return Match::kIdentical;
  return isfinite(expected) && fabs(actual - expected) <= 1e-13 * fabs(expected) ? Match::kRounding : Match::kDiffers;
}

template <class Bits>
__device__ Match match(Bits actual, Bits expected) {
  return actual == expected ? Match::kIdentical : Match::kDiffers;
}

template <class T>
__global__ void find_worst(const T* actual, const T* expected, size_t count, int* worst) {
  int own = int(Match::kIdentical);
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    own = max(own, int(match(actual[i], expected[i])));
  if (own != int(Match::kIdentical)) atomicMax(worst, own);
}

template <class T>
Match compare_as(const char* actual, const char* expected, size_t bytes) {
  constexpr size_t kThreads = 256, kElementsPerThread = 32;
  static int* const worst = reinterpret_cast<int*>(allocate(sizeof(int)).release());
  const size_t count = bytes / sizeof(T);
  require(cudaMemset(worst, 0, sizeof *worst), "compare arrays");
  find_worst<<<std::min<size_t>(count / (kThreads * kElementsPerThread) + 1, 1 << 16), kThreads>>>(
      reinterpret_cast<const T*>(actual), reinterpret_cast<const T*>(expected), count, worst);
  require(cudaGetLastError(), "compare arrays");
  int found = 0;
  require(cudaMemcpy(&found, worst, sizeof found, cudaMemcpyDeviceToHost), "compare arrays");
  return Match(found);
}

}  // namespace bench_harness

Match compare_on_device(const char* actual, const char* expected, size_t bytes, Compare compare) {
  using namespace bench_harness;
  if (compare == Compare::kFloats) return compare_as<float>(actual, expected, bytes);
  if (compare == Compare::kDoubles) return compare_as<double>(actual, expected, bytes);
  return bytes % sizeof(Word) ? compare_as<char>(actual, expected, bytes) : compare_as<Word>(actual, expected, bytes);
}

// A lambda reads the indices of the thread that calls it, not of the one that made it.
// coarsens: thread block
#include <new>

#include "check.h"

struct Slot { alignas(8) char bytes[128]; };

template <class T>
__device__ T from_first_lane(T value) {
  int words[(sizeof(T) + 3) / 4];
  memcpy(words, &value, sizeof value);
  for (int& word : words) word = __shfl_sync(~0u, word, 0);
  memcpy((void*)&value, words, sizeof value);
  return value;
}

template <class F>
__device__ int twice(F f) { return f() + f(); }

__device__ auto make_task(int base) { return [base] { return base + int(threadIdx.x + blockIdx.x); }; }

__global__ void shuffled(int* p) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  p[i] = from_first_lane([i] { return i + int(threadIdx.x % 32); })();
}

__global__ void queued(Slot* slots) {
  const auto task = make_task(1000);
  new (&slots[blockIdx.x * blockDim.x + threadIdx.x]) auto(task);
}

__global__ void only_calls(int* p, Slot* slots) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  auto sample = make_task(0);
  p[i] = (*reinterpret_cast<decltype(sample)*>(&slots[511 - i]))();
}

__global__ void stays(int* p) {
  p[blockIdx.x * blockDim.x + threadIdx.x] = twice([&] { return int(threadIdx.x); }) + make_task(1)();
}

int main() {
  Array<int> a(512), b(512), c(512);
  Slot* slots;
  CHECK(cudaMalloc(&slots, 512 * sizeof(Slot)));
  shuffled<<<4, 128>>>(a.dev);
  queued<<<4, 128>>>(slots);
  only_calls<<<4, 128>>>(b.dev, slots);
  stays<<<4, 128>>>(c.dev);
  for (int i = 0; i < 512; ++i) a[i] = i, b[i] = 1000 + i % 128 + i / 128, c[i] = 3 * (i % 128) + 1 + i / 128;
  VERIFY(a);
  VERIFY(b);
  VERIFY(c);
  return finish();
}

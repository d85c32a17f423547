// Streams elements of many types. A name starts with `eight` if its widest element has eight bytes.
// coarsens: thread block
#include <cuda_bf16.h>

#include "check.h"

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define COPY(name, T) \
  __global__ void name(const T* in, T* out) { out[INDEX] = in[INDEX]; }

enum class Colour : int { kRed };
struct Mixed {
  short a;
  char b, c;
};
struct alignas(8) Pair {
  float value;
  int key;
};

COPY(flags, bool)
COPY(shorts, short)
COPY(brain_floats, __nv_bfloat16)
COPY(colours, Colour)
COPY(pixels, uchar3)
COPY(points, float3)
COPY(mixed, Mixed)
COPY(eight_pairs, Pair)
COPY(eight_doubles, double)
template <class T>
COPY(eight_generic, T)

__global__ void widen(const unsigned char* in, float* out) { out[INDEX] = in[INDEX] * 0.5f; }
__global__ void grey(const unsigned char* rgb, unsigned char* out) {
  const int i = INDEX;
  const int red = rgb[3 * i];
  out[i] = (red + rgb[3 * i + 1] + rgb[3 * i + 2]) / 3;
}

const int kCount = 1024;

template <class T>
void copy_with(void (*kernel)(const T*, T*)) {
  const int bytes = kCount * sizeof(T);
  Array<unsigned char> in(bytes, [](int i) { return noise(i, sizeof(T) == 1 ? 2 : 60); }), out(bytes);
  kernel<<<kCount / 256, 256>>>(reinterpret_cast<T*>(in.dev), reinterpret_cast<T*>(out.dev));
  for (int i = 0; i < bytes; ++i) out[i] = in[i];
  VERIFY(out);
}

int main() {
  copy_with(flags), copy_with(shorts), copy_with(brain_floats), copy_with(colours), copy_with(pixels);
  copy_with(points), copy_with(mixed), copy_with(eight_pairs), copy_with(eight_doubles);
  copy_with(eight_generic<long long>);

  Array<unsigned char> bytes(3 * kCount), greys(kCount);
  Array<float> floats(kCount);
  widen<<<kCount / 256, 256>>>(bytes.dev, floats.dev);
  grey<<<kCount / 256, 256>>>(bytes.dev, greys.dev);
  for (int i = 0; i < kCount; ++i) {
    floats[i] = bytes[i] * 0.5f;
    greys[i] = (bytes[3 * i] + bytes[3 * i + 1] + bytes[3 * i + 2]) / 3;
  }
  VERIFY(floats);
  VERIFY(greys);
  return finish();
}

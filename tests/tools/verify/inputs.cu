// Under planting.py, the twins of these kernels are wrong in ways that only varied inputs show.
#include <cuda_fp16.h>

#define EACH if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n)
#define IN_TWIN(number) (0 + number > (number))
// An odd thread of a twin reads its neighbour's element.
#define MIXED_UP(number) (i - i % 2 * IN_TWIN(number))

struct Flags {
  unsigned low : 3, middle : 9, high : 20;
};
__constant__ int table[16];
__device__ float weights[16];

__global__ void top_bytes(int* out, const unsigned* in, int n) { EACH out[i] = in[MIXED_UP(7001)] >> 24; }
__global__ void signs(int* out, const long long* in, int n) { EACH out[i] = in[MIXED_UP(7002)] >> 40; }
__global__ void bytes(char* out, const char* in, int n) { EACH out[i] = in[MIXED_UP(7003)]; }
__global__ void halves(__half* out, const __half* in, int n) { EACH out[i] = in[MIXED_UP(7004)]; }
__global__ void bit_fields(int* out, const Flags* in, int n) { EACH out[i] = in[MIXED_UP(7005)].middle; }
__global__ void constants(int* out, int n) { EACH out[i] = table[MIXED_UP(7006) % 16]; }
__global__ void variables(float* out, int n) { EACH out[i] = weights[MIXED_UP(7007) % 16]; }
__global__ void fractions(float* out, const float* levels, const float* x, int n) {
  EACH out[i] = levels[int(x[i])] + (IN_TWIN(7008) ? floorf(x[i]) : x[i]);
}

// Zeros in `a`, or a factor of zero, would hide its race.
__device__ int temporary;
__global__ void shares_a_temporary(int* out, const int* a, const int* b, int factor, int n) {
  EACH temporary = a[i] * factor, out[i] = temporary + b[i];
}

// These two are right.
__global__ void fills(float2* out, float value, int n) { EACH out[i].x = value, out[i].y = 0; }
__global__ void needs_equal_elements(int* out, const int* in, int n) { EACH out[in[i] * 0x1000000ll + i] = i; }

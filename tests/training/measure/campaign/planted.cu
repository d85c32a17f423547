// Originals, each with two handwritten twins for thread:2 and block:2. The first is always right.
#include <cstdio>

struct Shape {
  unsigned grid_x, grid_y, block_x, block_y;
};

#define KERNEL(name, right, planted)                                                                      \
  extern "C" __global__ void name(float* p, int* q) {                                                     \
    const int i = blockIdx.x * blockDim.x + threadIdx.x;                                                  \
    right;                                                                                                \
  }                                                                                                       \
  extern "C" __global__ void name##_thread(Shape shape, float* p, int* q) {                               \
    for (int copy = 0; copy < 2; ++copy) {                                                                \
      const int i = blockIdx.x * shape.block_x + copy * blockDim.x + threadIdx.x;                         \
      right;                                                                                              \
    }                                                                                                     \
  }                                                                                                       \
  extern "C" __global__ void name##_block(Shape shape, float* p, int* q) {                                \
    for (int copy = 0; copy < 2; ++copy) {                                                                \
      const int i = (2 * blockIdx.x + copy) * blockDim.x + threadIdx.x;                                   \
      planted;                                                                                            \
    }                                                                                                     \
  }

__constant__ float weights[4];
__device__ int counts[512] = {3, 1, 4};

KERNEL(prints, p[i] *= 2; if (!i) printf("error: [\n"), p[i] += p[i])
KERNEL(last_bit, p[i] *= 2, p[i] = __int_as_float(__float_as_int(2 * p[i]) ^ (i == 511)))
KERNEL(overruns, p[i] *= 2, p[i] *= 2; if (i == 511) p[512] = 1)
KERNEL(spoils_input, p[i] = q[i], p[i] = q[i]; q[i] = 0)
KERNEL(fuses, p[i] = __fmaf_rn(p[i], 1.37f, 0.11f), p[i] = __fadd_rn(__fmul_rn(p[i], 1.37f), 0.11f))
KERNEL(other_nan, p[i] = __int_as_float(0x7fffffff), p[i] = __int_as_float(0xffc00000))
KERNEL(sums, atomicAdd((float*)q, p[i]), atomicAdd((float*)q, p[511 - i]))
KERNEL(appends, p[atomicAdd(q, 1)] = i, p[atomicAdd(q, 1)] = i)
KERNEL(faults, p[i] *= 2, p[i + (1 << 30)] = 1)
KERNEL(faults_itself, p[i + (1 << 30)] = 1, p[i] = 1)
KERNEL(idles, p[i] = p[i], p[i] = p[i])
KERNEL(variables, counts[i] += 100 * weights[i % 4], counts[i] += 100 * weights[i % 2])
KERNEL(hangs, p[i] *= 2, while (atomicAdd((unsigned long long*)q, 2) != 1))

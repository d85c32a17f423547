// Kernels that are right, and whose harnesses are not obvious.
#include <cstdio>

struct Matrix {
  int width, height;
  float* data;
};
struct Particle {
  float3 position;
  unsigned char flags;
  double mass;
};
__constant__ float taps[5];
__device__ int bias;
int defined_elsewhere(int);
extern int also_elsewhere;
int host_code() { return defined_elsewhere(also_elsewhere); }

__global__ void excluded(float* x) {
  static_assert(true, "clangpass: off");
  x[threadIdx.x] = bias;
}

__global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

extern "C" __global__ void transpose(const Matrix in, Matrix out, float2 scale, short shift) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < in.width && y < in.height)
    out.data[x * out.width + y] = in.data[y * in.width + x] * scale.x + scale.y * shift;
}

namespace {
__global__ void rows(float** table, const Particle* particles, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) table[i][2] = particles[i].position.y * particles[i].mass + particles[i].flags;
}
}  // namespace
void use_rows() { rows<<<1, 1>>>(nullptr, nullptr, 0); }

__global__ void sparse(const int* starts, const int* columns, const float* x, float* y, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float sum = bias;
  for (int j = starts[row]; j < starts[row + 1]; ++j) sum += x[columns[j]] * taps[j % 5];
  y[row] = sum;
}

template <class T, int kTile>
__global__ void never_launched(T* out, const T* in) {
  out[blockIdx.x * kTile + threadIdx.x] = in[blockIdx.x * kTile + threadIdx.x] * 2;
}

template <int kTerm>
__global__ void special(int* x);
template <>
__global__ void special<1>(int* x) {
  x[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}
template <>
__global__ void special<2>(int* x) {
  x[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

__global__ void float_sum(float* sum, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(sum, x[i] * 1000.f), atomicAdd(sum, x[i]);
}

__global__ void compact(int* out, unsigned* count, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && x[i] > 0) out[atomicAdd(count, 1)] = i;
}

__global__ void greet() { printf("%d\n", blockIdx.x * blockDim.x + threadIdx.x); }

// It never ends for a step of 0 or less, and stores on one line or the other.
__global__ void counts_down(float* out, float step, int mode) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, turns = 0;
  for (float left = 3; left > 0; left -= step - 2) ++turns;
  if (mode == 2)
    out[2 * i] = turns;
  else
    atomicAdd(out + i, turns);
}

__global__ void fixed_tile(float* out, const float* in) {
  __shared__ float first[48], second[512];
  first[threadIdx.x] = second[threadIdx.x] = in[blockIdx.x * 48 + threadIdx.x];
  __syncthreads();
  out[blockIdx.x * 48 + threadIdx.x] = first[47 - threadIdx.x] - second[0];
}

__global__ void dynamic_shared(double* out, const double* in) {
  extern __shared__ double pairs[];
  pairs[2 * threadIdx.x + 1] = in[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = pairs[2 * (threadIdx.x ^ 1) + 1];
}

__global__ void resample(cudaSurfaceObject_t out, cudaTextureObject_t in, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) surf2Dwrite(tex2D<float>(in, x * 0.7f, y * 0.7f), out, 4 * x, y);
}

__global__ void writes_nothing(float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && x[i] != x[i]) x[i] = 0;
}

// Kernels with no host program, one difficulty of scaling each.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdio>

#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = X;
  if (i < n) y[i] += a * x[i];
}

// If both numbers grew, the matrix would have 2^40 elements.
__global__ void row_sums(int rows, int columns, const float* matrix, float* sums) {
  const int row = X;
  if (row >= rows) return;
  float sum = 0;
  for (int column = 0; column < columns; ++column) sum += matrix[column * rows + row];
  sums[row] = sum;
}

__global__ void stencil(int width, int height, const float* in, float* out) {
  const int x = X, y = Y;
  if (x < width && y < height) out[y * width + x] = in[(y - 1) * width + x] + in[(y + 1) * width + x];
}

// gridDim.y cannot exceed 65535.
__global__ void tall(int n, int* out) {
  const int i = Y;
  if (i < n) out[i] = i;
}

// Its index overflows from 2^21 threads on.
__global__ void overflowing(int n, int* out) {
  const int i = X;
  if (i < n) out[int(unsigned(i) << 10) >> 10] = i;
}

// Rows overlap once they are longer than the pitch.
__global__ void pitched(int* out) { out[Y * 1536 + X] = X; }

// The second half of the grid idles, so its last block touches nothing.
__global__ void half_idle(int n, const int* in, int* out) {
  const int i = X;
  if (i >= n / 2) return;
  out[8 * i] = in[i];
}

__global__ void gather(int n, const int* places, const float* in, float* out) {
  const int i = X;
  if (i < n) out[i] = in[places[i]];
}

// Only two blocks in the middle touch `marks`.
__global__ void seldom(int n, float* out, int* marks) {
  const int i = X;
  if (i < n) out[i] = i;
  if (i == 700001 || i == 900001) marks[i] = -1;
}

__global__ void compact(int n, const float* in, int* out, int* count) {
  const int i = X;
  if (i < n && in[i] > 0) out[atomicAdd(count, 1)] = i;
}

__device__ int queue[1 << 16];
__global__ void enqueue(int* out, int* length) {
  out[X] = X;
  queue[atomicAdd(length, 1)] = X;
}

// A repeat is like the first run until some age passes 5000.
__global__ void ageing(int n, int* ages, int* old) {
  const int i = X;
  if (i >= n) return;
  if (++ages[i] > 5000) old[ages[i]] = 1;
}

__global__ void histogram(int n, const float* in, float* sums) {
  const int i = X;
  if (i < n) atomicAdd(&sums[i % 4096], in[i]);
}

__global__ void in_place(float* cells) { cells[X] = cells[X + 1] + 1; }

__global__ void unset(float* out) {
  __shared__ float never[1024];
  out[X] = ((volatile float*)never)[threadIdx.x];
}

__global__ void per_block(const int* in, int* out) { out[blockIdx.x] = in[blockIdx.x] + 1; }

__global__ void one_block(float* out) { out[threadIdx.x] = 1; }

__global__ void fixed_length(float* out) {
  if (X < 5000) out[X] = 1;
}

__global__ void same_few(float* out) { out[X % 1000] = 1; }

__global__ void all_pairs(int n, const float* in, float* out) {
  const int i = X;
  if (i >= n) return;
  float sum = 0;
  for (int other = 0; other < n; ++other) sum += in[other] * in[i];
  out[i] = sum;
}

__global__ void sparse(float* out) { out[size_t(X) * 4096] = 1; }

// Some offset leads from the first buffer into the room of the second.
__global__ void stray(long long gibibytes, char* first, char* second) {
  first[(gibibytes << 30) + X] = 1;
  second[X] = 2;
}

__global__ void greeting(int* out) {
  out[X] = X;
  printf("%d\n", X);
}

__global__ void inert(const float* in) {
  if (in[X] > 1e30f) __trap();
}

#pragma pack(push, 1)
struct Mixed {
  bool flag;
  signed char tiny;
  unsigned short narrow;
  float grid[2][3];
  double wide;
  long long huge;
  unsigned word;
  const int* rows[2];
  char odd;
};
#pragma pack(pop)
struct Halves {
  __half half;
  __nv_bfloat16 brain;
};

// Touches each page from 16 KiB before `first` to 16 KiB after it.
__global__ void touch(const Mixed* mixed, const Halves* halves, long long first, char* out) {
  const long long byte = first + (int(X) - 16) * 1024;
  out[X] = ((const char*)mixed)[byte] + ((const char*)halves)[byte];
}

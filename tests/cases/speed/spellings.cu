// The speed kernels, as other people would write them. A name starts with the kind of kernel.
// coarsens: thread block
#include <cuda_fp16.h>

#include <cstdint>

#include "check.h"

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define AXPY(name) __global__ void saxpy_##name(int n, float a, const float* x, float* y)

AXPY(early_return) {
  const size_t i = INDEX;
  if (i >= n) return;
  y[i] += a * x[i];
}
AXPY(long_index) {
  int64_t i = (int64_t)blockDim.x * blockIdx.x + threadIdx.x;
  if (n > i) *(y + i) = a * *(x + i) + *(y + i);
}
AXPY(declared_first) {
  unsigned i;
  float xv, yv;
  i = threadIdx.x + blockIdx.x * 256;
  if (!(i < n)) {
    return;
  }
  xv = x[i];
  yv = y[i];
  y[i] = fmaf(a, xv, yv);
}
AXPY(one_declaration) {
  int i = INDEX;
  if (i <= n - 1) {
    float xv = __ldg(&x[i]), yv = y[i];
    y[i] = a * xv + yv;
  }
}
AXPY(own_pointers) {
  int i = INDEX;
  const float* from = x + i;
  float* to = &y[i];
  if (i < n) *to += a * from[0];
}
__device__ int global_index() { return INDEX; }
__device__ void update(int i, float a, const float* __restrict__ x, float* __restrict__ y) { y[i] += a * x[i]; }
AXPY(helpers) {
  const int i = global_index();
  if (i < n) update(i, a, x, y);
}
__device__ float element(const float* x, int i, int n) {
  if (i >= n) return 0;
  return x[i];
}
__global__ void wide_guard_in_helper(int n, float a, const float* x, float* y) { y[INDEX] += a * element(x, INDEX, n); }
__global__ void wide_conditional(int n, float a, const float* x, float* y) {
  int i = INDEX;
  y[i] += i < n ? a * x[i] : 0.0f;
}
__global__ void wide_rectified(int, float a, const float* x, float* y) {
  int i = INDEX;
  y[i] += x[i] > 0 ? a * x[i] : x[i];
}
__global__ void saxpy_grid_stride(int n, float a, const float* x, float* y) {
  for (size_t i = INDEX; i < n; i += gridDim.x * blockDim.x) y[i] += a * x[i];
}
__global__ void saxpy_moved_pointers(int, float a, const float* x, float* y) {
  x += INDEX;
  y += INDEX;
  *y += a * *x;
}
template <class T>
__global__ void saxpy_generic(int n, T a, const T* __restrict__ x, T* __restrict__ y) {
  auto i = INDEX;
  if (i < n) y[i] = a * x[i] + y[i];
}
struct View {
  const float* x;
  float* y;
  int n;
};
__global__ void saxpy_view(View view, float a) {
  int i = INDEX;
  if (i < view.n) view.y[i] += a * view.x[i];
}
__global__ void saxpy_half(const half* x, half* y, unsigned n) {
  unsigned i = INDEX;
  if (i >= n) return;
  y[i] = x[i] + y[i];
}
__global__ void brighten_in_place(uint8_t* pixels, int amount, size_t n) {
  size_t i = INDEX;
  if (i >= n) return;
  int v = pixels[i] + amount;
  if (v > 255) v = 255;
  pixels[i] = static_cast<uint8_t>(v);
}

#define STENCIL(name) __global__ void stencil_##name(const float* in, float* out, int w, int h)
#define CELL const int x = INDEX, y = blockIdx.y * blockDim.y + threadIdx.y

STENCIL(rows) {
  CELL;
  if (x == 0 || y == 0 || x >= w - 1 || y >= h - 1) return;
  out[y * w + x] += in[(y - 1) * w + x] + in[(y + 1) * w + x] + in[y * w + x - 1] + in[y * w + x + 1] + in[y * w + x];
}
STENCIL(named) {
  CELL;
  if (x < 1 || y < 1 || x > w - 2 || y > h - 2) return;
  const size_t i = (size_t)y * w + x;
  const float north = in[i - w];
  const float west = in[i - 1], centre = in[i], east = in[i + 1];
  const float south = in[i + w];
  out[i] = north + south + west + east + centre;
}
STENCIL(row_pointers) {
  CELL;
  if (x > 0 && y > 0 && x + 1 < w && y + 1 < h) {
    const float *row = in + y * w, *above = row - w, *below = row + w;
    out[x + w * y] = above[x] + below[x] + row[x - 1] + row[x + 1] + row[x];
  }
}

__global__ void pairs_skipping_itself(const float* x, float* out, int count) {
  const int i = INDEX;
  float sum = 0;
  for (int j = 0; j < count; j++) {
    if (j == i) continue;
    sum += x[j];
  }
  out[i] = sum;
}
__device__ float total(const float* x, int count, int skipped) {
  float sum = 0;
  for (int j = 0; j < count; j++) sum += x[j] * (j != skipped);
  return sum;
}
__global__ void pairs_in_helper(const float* x, float* out, int count) { out[INDEX] += total(x, count, INDEX); }
__global__ void pairs_summed_in_memory(const float* x, float* out, int count) {
  const int i = INDEX;
  for (int j = 0; j < count; j++) out[i] += x[j] * (j != i);
}
__global__ void pairs_summed_in_full(const float* x, float* out, int count) {
  const int i = INDEX;
  for (int j = 0; j < count; j++) out[i] = out[i] + x[j] * (j != i);
}

int main() {
  const int blocks = 16, n = blocks * 256, w = 64, h = 64, count = 32;
  Array<float> x(n), y(n), cells(n), sums(n);
  Array<half> hx(n), hy(n);
  Array<uint8_t> pixels(n, [](int i) { return noise(i, 256); });
  int updates = 1;
  for (auto kernel : {saxpy_early_return, saxpy_long_index, saxpy_declared_first, saxpy_one_declaration,
                      saxpy_own_pointers, saxpy_helpers, saxpy_generic<float>, wide_guard_in_helper, wide_conditional,
                      wide_rectified, saxpy_grid_stride, saxpy_moved_pointers}) {
    kernel<<<blocks, 256>>>(n, 2, x.dev, y.dev);
    ++updates;
  }
  saxpy_view<<<blocks, 256>>>(View{x.dev, y.dev, n}, 2);
  saxpy_half<<<blocks, 256>>>(hx.dev, hy.dev, n);
  saxpy_generic<half><<<blocks, 256>>>(n, 2, hx.dev, hy.dev);
  brighten_in_place<<<blocks, 256>>>(pixels.dev, 60, n);
  for (auto kernel : {stencil_named, stencil_row_pointers, stencil_rows})
    kernel<<<dim3(w / 32, h / 8), dim3(32, 8)>>>(x.dev, cells.dev, w, h);
  for (auto kernel : {pairs_skipping_itself, pairs_in_helper, pairs_summed_in_memory, pairs_summed_in_full})
    kernel<<<blocks, 256>>>(x.dev, sums.dev, count);

  for (int i = 0; i < n; ++i) {
    y[i] += updates * 2 * x[i];
    hy[i] = 3 * float(hx[i]) + float(hy[i]);
    pixels[i] = pixels[i] > 195 ? 255 : pixels[i] + 60;
    if (i % w && i / w && i % w < w - 1 && i / w < h - 1) cells[i] = 2 * (x[i - w] + x[i + w] + x[i - 1] + x[i + 1] + x[i]);
    sums[i] = 0;
    for (int j = 0; j < count; ++j) sums[i] += 4 * x[j] * (j != i);
  }
  VERIFY(y);
  VERIFY(hy);
  VERIFY(pixels);
  VERIFY(cells);
  VERIFY(sums);
  return finish();
}

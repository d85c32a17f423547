// Kernels that gain from a twin's form, each with its arrays apart and then overlapping within each thread's own part.
// coarsens: thread block
#include "check.h"

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
const int kThreads = 256, kPitch = 64, kTurns = 24;

struct Arrays {
  const unsigned* in;
  unsigned* out;
  int turns;
};
struct Point {
  unsigned x, y, z, w;
};
struct Table {
  unsigned rows, spare[3], values[kThreads];
};

// Each runs on the device and, as its reference, on the host.
#define KERNEL(name, parameters, ...)                                  \
  __global__ void name parameters { const int i = INDEX; __VA_ARGS__ } \
  void name##_on_host parameters { for (int i = 0; i < kThreads; ++i) { __VA_ARGS__ } }
#define LINES(name, ...) KERNEL(name, (unsigned* a, unsigned* b, unsigned* c, int w, int n), __VA_ARGS__)

LINES(one_sum, for (int k = 0; k < n; ++k) c[i * w] += a[i * w + k] * 3;)
LINES(two_sums, for (int k = 0; k < n; ++k) { c[i * w] += a[i * w + k]; b[i * w + 1] ^= a[i * w + k] * k; })
LINES(sum_of_a_nest, for (int y = 0; y < 4; ++y) for (int x = 0; x < n / 4; ++x) { int at = y * (n / 4) + x; c[i * w] += a[i * w + at]; })
LINES(sum_under_a_guard, c[i * w] = 1; for (int k = n - 1; k >= 0; --k) if (a[i * w + k] & 1) c[i * w] += k;)
LINES(row_mapped, for (size_t k = 0; k < n; ++k) c[i * w + k] = a[i * w + k] + b[i * w];)
LINES(bound_in_memory, for (unsigned k = 0; k < 16 + b[i * w] % 8; ++k) c[i * w] += a[i * w + k];)
LINES(index_from_data, for (int k = 0; k < n; ++k) c[i * w] += a[i * w + b[i * w + k] % 8];)
LINES(loop_that_does_not_run, unsigned* nowhere = n > 99 ? b : nullptr; for (int k = 99; k < n; ++k) nowhere[i] += a[k]; c[i * w] += 1;)
KERNEL(pointers_in_a_struct, (const Arrays* of, int w), for (int k = 0; k < of->turns; ++k) of->out[i * w] += of->in[i * w + k];)
KERNEL(members, (Point* p, const Point* v), p[i].x += v[i].y; p[i].y += v[i].x; p[i].z += v[i].w; p[i].w += v[i].z;)
KERNEL(array_in_a_struct, (const Table* table, unsigned* out), out[i] = table->values[i] + 1;)
KERNEL(index_taken_apart, (const unsigned* in, unsigned* out, int w, int shift),
       const int row = (i - shift) / w; const int column = (i - shift) % w; out[i] = in[row * 4 + column + kPitch];)

__global__ void members_before_a_barrier(const Point* p, unsigned* out) {
  __shared__ unsigned sums[kThreads / 2];
  sums[threadIdx.x] = p[INDEX].x + p[INDEX].y + p[INDEX].z + p[INDEX].w;
  __syncthreads();
  out[INDEX] = __shfl_xor_sync(~0u, sums[threadIdx.x ^ 32], 1);
}

#define RUN(name, ...)                                             \
  { unsigned* at = pool.dev; name<<<2, kThreads / 2>>>(__VA_ARGS__); } \
  CHECK(cudaDeviceSynchronize());                                  \
  { unsigned* at = &pool[0]; name##_on_host(__VA_ARGS__); }        \
  VERIFY(pool)

int main() {
  const int size = kThreads * kPitch;
  Array<unsigned> pool(3 * size);
  // Apart, as a pool gives them; the result inside the row that is read; on the other result or the bound; misaligned.
  const struct { int b, c, w; } places[] = {{size, 2 * size, kPitch}, {32, 8, kPitch}, {31, 32, kPitch}, {32, 32, kPitch}, {size + 1, 2 * size + 3, kPitch - 1}};
  for (auto each : places) {
#define RUN_LINES(name) RUN(name, at, at + each.b, at + each.c, each.w, kTurns)
    RUN_LINES(one_sum);
    RUN_LINES(two_sums);
    RUN_LINES(sum_of_a_nest);
    RUN_LINES(sum_under_a_guard);
    RUN_LINES(row_mapped);
    RUN_LINES(bound_in_memory);
    RUN_LINES(index_from_data);
    RUN_LINES(loop_that_does_not_run);
    Arrays* arrays;
    CHECK(cudaMallocManaged(&arrays, sizeof(Arrays)));
    RUN(pointers_in_a_struct, &(*arrays = Arrays{at, at + each.c, kTurns}), each.w);
    CHECK(cudaFree(arrays));
  }
  for (int apart : {size, 0, size + 1}) {
    RUN(members, (Point*)at, (Point*)(at + apart));
  }
  RUN(array_in_a_struct, (Table*)at, at + size);
  for (int w : {16, 7, -8})
    for (int shift : {0, 8}) {
      RUN(index_taken_apart, at + size, at, w, shift);
    }
  members_before_a_barrier<<<2, kThreads / 2>>>((Point*)pool.dev, pool.dev + size);
  for (int i = 0; i < kThreads; ++i) pool[size + i] = pool[4 * (i ^ 33)] + pool[4 * (i ^ 33) + 1] + pool[4 * (i ^ 33) + 2] + pool[4 * (i ^ 33) + 3];
  VERIFY(pool);
  return finish();
}

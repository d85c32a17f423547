// Runs each case's launches, and prints a checksum of all that they could have written.
// `program N S` starts at case N, and allows each S seconds. `program dump` prints every word, for diff.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct Pair { unsigned first, second; };
const int kMaxViews = 7;
struct Shapes {
  dim3 grid, block;
  // The rest is for array kernels.
  unsigned buffer_bytes[kMaxViews];
  struct { int buffer, offset; } views[kMaxViews];
  int sizes[5];  // n, w, h, shift, count
  int real_bytes[kMaxViews];
};
struct Arguments {
  unsigned *in, *out, *other, *sums, limit;
  Pair pair;
  const float* reals;
  char* views[kMaxViews];
  const int* sizes;
  float gain = 1.37f, bias = -0.613f;
  double rate = 0.7311;
};
struct Case {
  void (*launch)(dim3 grid, dim3 block, Arguments& a);
  bool aliases;
  Shapes launches[4];
  int launch_count;
};

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "error: %s\n", cudaGetErrorName(status));
  exit(1);
}

static unsigned long long checksum_with(unsigned long long checksum, unsigned word) {
  return (checksum ^ checksum >> 29 ^ word) * 0x9e3779b97f4a7c15ull + 1;
}

// Noise, in which a floating-point number of any type is less than 2. Those of `real_bytes` are also at least 1/8:
// terms must be of a like size, or it would not show how their sum was rounded.
static void fill(unsigned char* bytes, unsigned size, int real_bytes, unsigned long long& noise) {
  for (unsigned i = 0; i < size; ++i) bytes[i] = (noise = checksum_with(noise, i)) >> 40 & ~0x40;
  for (unsigned top = real_bytes - 1; real_bytes && top < size; top += real_bytes) {
    bytes[top] |= real_bytes == 2 ? 0x30 : real_bytes == 4 ? 0x3E : 0x3F;
    if (real_bytes == 8) bytes[top - 1] |= 0xC0;
  }
}

static unsigned long long run_array_launch(const Case& test, const Shapes& shapes, bool dumps) {
  char* buffers[kMaxViews] = {};
  unsigned char* bytes[kMaxViews] = {};
  unsigned long long noise = 0, checksum = 0;
  for (int n = 0; n < kMaxViews; ++n) {
    const unsigned size = shapes.buffer_bytes[n];
    if (!size) continue;
    bytes[n] = (unsigned char*)malloc(size);
    fill(bytes[n], size, shapes.real_bytes[n], noise);
    check(cudaMalloc(&buffers[n], size));
    check(cudaMemcpy(buffers[n], bytes[n], size, cudaMemcpyHostToDevice));
  }
  Arguments arguments = {};
  for (int n = 0; n < kMaxViews; ++n) arguments.views[n] = buffers[shapes.views[n].buffer] + shapes.views[n].offset;
  arguments.sizes = shapes.sizes;
  test.launch(shapes.grid, shapes.block, arguments);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  for (int n = 0; n < kMaxViews; ++n) {
    if (!buffers[n]) continue;
    check(cudaMemcpy(bytes[n], buffers[n], shapes.buffer_bytes[n], cudaMemcpyDeviceToHost));
    check(cudaFree(buffers[n]));
    for (unsigned i = 0; i < shapes.buffer_bytes[n]; ++i) {
      checksum = checksum_with(checksum, bytes[n][i]);
      if (dumps) printf("buffer %d, byte %u: %u\n", n, i, bytes[n][i]);
    }
    free(bytes[n]);
  }
  return checksum;
}

static unsigned long long run_launch(const Case& test, const Shapes& shapes, bool dumps) {
  if (shapes.buffer_bytes[0]) return run_array_launch(test, shapes, dumps);
  const dim3 grid = shapes.grid, block = shapes.block;
  const unsigned threads = grid.x * grid.y * grid.z * block.x * block.y * block.z;
  const unsigned margin = 64;  // shows stray stores on a GPU, where they need not fault
  const unsigned sizes[] = {64, 4 * threads + margin, 4 * threads + margin, 8};
  unsigned *arrays[4], *words = (unsigned*)malloc(4 * sizes[1]);
  for (int n = 0; n < 4; ++n) {
    for (unsigned i = 0; i < sizes[n]; ++i) words[i] = (i + 64 * n + 1) * 2654435761u % 997;
    check(cudaMalloc(&arrays[n], 4 * sizes[n]));
    check(cudaMemcpy(arrays[n], words, 4 * sizes[n], cudaMemcpyHostToDevice));
  }
  float* reals;
  unsigned long long noise = 0;
  fill((unsigned char*)words, 64 * sizeof(float), sizeof(float), noise);
  check(cudaMalloc(&reals, 64 * sizeof(float)));
  check(cudaMemcpy(reals, words, 64 * sizeof(float), cudaMemcpyHostToDevice));
  const unsigned limit = threads - threads / 5;
  Arguments arguments = {arrays[0], arrays[1], arrays[test.aliases ? 1 : 2], arrays[3], limit, {3, 5}, reals};
  test.launch(grid, block, arguments);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  check(cudaFree(reals));
  unsigned long long checksum = 0;
  for (int n = 0; n < 4; ++n) {
    check(cudaMemcpy(words, arrays[n], 4 * sizes[n], cudaMemcpyDeviceToHost));
    check(cudaFree(arrays[n]));
    for (unsigned i = 0; i < sizes[n]; ++i) {
      checksum = checksum_with(checksum, words[i]);
      if (dumps) printf("array %d, thread %u, word %u: %u\n", n, i / 4, i % 4, words[i]);
    }
  }
  free(words);
  return checksum;
}

static int run_cases(const Case* cases, int count, const char* argument, unsigned seconds_per_case) {
  check(cudaFree(0));
  for (int n = atoi(argument); n < count; ++n) {
    alarm(seconds_per_case);
    fprintf(stderr, "case %d\n", n);
    for (int i = 0; i < cases[n].launch_count; ++i)
      fprintf(stderr, "checksum %llx\n", run_launch(cases[n], cases[n].launches[i], *argument == 'd'));
    fprintf(stderr, "done\n");
  }
  return 0;
}

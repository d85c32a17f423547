// Runs each case's launches, and prints a checksum of all that they could have written.
// `program N S` starts at case N, and allows each S seconds. `program dump` prints every word, for diff.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct Pair { unsigned first, second; };
struct Shapes { dim3 grid, block; };
struct Arguments { unsigned *in, *out, *other, *sums, limit; Pair pair; };
struct Case {
  void (*launch)(dim3 grid, dim3 block, Arguments& a);
  bool aliases;
  Shapes launches[3];
  int launch_count;
};

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "error: %s\n", cudaGetErrorName(status));
  exit(1);
}

static unsigned long long run_launch(const Case& test, Shapes shapes, bool dumps) {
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
  Arguments arguments = {arrays[0], arrays[1], arrays[test.aliases ? 1 : 2], arrays[3], threads - threads / 5, {3, 5}};
  test.launch(grid, block, arguments);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  unsigned long long checksum = 0;
  for (int n = 0; n < 4; ++n) {
    check(cudaMemcpy(words, arrays[n], 4 * sizes[n], cudaMemcpyDeviceToHost));
    check(cudaFree(arrays[n]));
    for (unsigned i = 0; i < sizes[n]; ++i) {
      checksum = (checksum ^ checksum >> 29 ^ words[i]) * 0x9e3779b97f4a7c15ull + 1;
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

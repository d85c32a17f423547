// The host side of a file of generated kernels: their arguments, and a checksum of what they leave there.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

static unsigned long long checksum;
static unsigned buffers_made;
static unsigned long long halved;

static int size_at(int place, int size) { return halved >> place & 1 ? size / 2 : size; }

static unsigned scramble(unsigned value) {
  value = (value ^ (value >> 15)) * 0x2c1b3c6du;
  value = (value ^ (value >> 12)) * 0x297a2d39u;
  return value ^ (value >> 15);
}

// A temporary in a launch's arguments: it is freed once the launch has been made.
template <class T>
class Buffer {
 public:
  // Reals lie between 0 and 1, integers between 0 and 99.
  T* values(unsigned length) {
    const float unit = float(T(0.5f)) == 0.5f ? 0.01f : 1.0f;
    T levels[100];
    for (int level = 0; level < 100; ++level) levels[level] = T((level + 0.5f) * unit);
    T* host = start(length);
    for (unsigned i = 0; i < length; ++i) host[i] = levels[scramble(i + salt_) % 100];
    return upload();
  }

  T* unordered(unsigned length) {
    is_compared_ = false;
    return values(length);
  }

  // Clustered, as in a mesh or a sorted list: runs of 64 land anywhere, and are shuffled within themselves.
  T* indices(unsigned length, unsigned limit) {
    T* host = start(length);
    for (unsigned i = 0; i < length; ++i) host[i] = ((i / 64 * 37 + salt_) * 64 + i * 21 % 64) % limit;
    return upload();
  }

  T* offsets(unsigned rows, unsigned most_per_row) {
    T* host = start(rows + 1);
    host[0] = 0;
    for (unsigned i = 0; i < rows; ++i) host[i + 1] = host[i] + most_per_row - scramble(i) % (most_per_row / 2);
    return upload();
  }

  ~Buffer() {
    if (cudaMemcpy(host_, device_, bytes_, cudaMemcpyDeviceToHost) != cudaSuccess) exit(1);
    for (size_t i = 0; is_compared_ && i < bytes_; i += sizeof(T)) {
      unsigned long long bits = 0;
      // The sign and payload of a NaN depend on the order of operands.
      if (float(host_[i / sizeof(T)]) == float(host_[i / sizeof(T)])) memcpy(&bits, (char*)host_ + i, sizeof(T));
      checksum += (bits + 1) * (scramble(i + salt_) | 1);
    }
    cudaFree(device_);
    free(host_);
  }

 private:
  T* start(unsigned length) {
    bytes_ = length * sizeof(T);
    salt_ = scramble(++buffers_made);
    return host_ = (T*)malloc(bytes_);
  }

  T* upload() {
    if (cudaMalloc(&device_, bytes_) != cudaSuccess) exit(1);
    cudaMemcpy(device_, host_, bytes_, cudaMemcpyHostToDevice);
    return device_;
  }

  T* host_;
  T* device_;
  size_t bytes_;
  unsigned salt_;
  bool is_compared_ = true;
};

// Each argument is a launch, as "KERNEL GRID_X GRID_Y BLOCK_X BLOCK_Y HALVED". Prints a checksum for each.
static int run_launches(int argc, char** argv, void (*const kernels[])(dim3, dim3)) {
  for (int position = 1; position < argc; ++position) {
    unsigned kernel;
    dim3 grid, block;
    if (sscanf(argv[position], "%u %u %u %u %u %llu", &kernel, &grid.x, &grid.y, &block.x, &block.y, &halved) != 6)
      return 2;
    checksum = buffers_made = 0;
    kernels[kernel](grid, block);
    if (cudaGetLastError() != cudaSuccess) return 1;
    printf("%016llx\n", checksum);
    fflush(stdout);
  }
  return 0;
}

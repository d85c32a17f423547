// Kernels whose traffic has a known pattern. Each line of the standard input is a kernel's name and a Launch.
// families.py chooses the parameters. Every length and offset counts 32-byte sectors.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

constexpr unsigned kStripe = 8, kCycle = 64;  // of one partition, and of all of them
constexpr unsigned kSectors = 1 << 18;

struct Sector {
  float values[8];
};

// The same fields as in launches.py.
struct Launch {
  unsigned blocks, threads, width, height, pitch, offset, run, period, extra;
  unsigned even, scattered, stray, stray_step, doubled_percent, seed;
};

__device__ unsigned hashed(unsigned a, unsigned b) {
  unsigned x = (a * 0x9e3779b9u ^ b) * 0x85ebca6bu;
  x = (x ^ x >> 15) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

// A block's threads share out each access. Addresses wrap around, which keeps their partitions.
struct Block {
  Sector* data;
  unsigned index, seed;
  float sum;

  __device__ float* at(unsigned sector) const { return data[sector % kSectors].values; }
  __device__ unsigned random(unsigned draw) const { return hashed(seed + index, draw); }

  template <class Step>
  __device__ void share(unsigned count, Step step) {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) step(i);
  }
  __device__ void read(unsigned first, unsigned count, unsigned stride = 1) {
    share(count, [&](unsigned i) { sum += __ldcg(at(first + i * stride)); });
  }
  __device__ void write(unsigned first, unsigned count) {
    share(count, [&](unsigned i) { __stcg(at(first + i), sum); });
  }
  __device__ void read_rows(unsigned first, unsigned width, unsigned height, unsigned pitch) {
#pragma unroll 1
    for (unsigned row = 0; row < height; ++row) read(first + row * pitch, width);
  }
  __device__ void gather(unsigned first, unsigned size, unsigned count) {
    share(count, [&](unsigned i) { sum += __ldcg(at(first + random(i) % size)); });
  }
};

// Each block takes one piece of `height` arrays, the last of which is the output.
__device__ void streaming(Block& block, const Launch& l) {
  const unsigned first = l.offset + block.index * l.width;
  block.read_rows(first, l.width, l.height - 1, l.pitch);
  block.write(first + (l.height - 1) * l.pitch, l.width);
}

// A stencil on a matrix that is `period` tiles wide, with a halo of `extra` on both sides.
__device__ void tiles(Block& block, const Launch& l) {
  const unsigned corner = l.offset + block.index / l.period * l.height * l.pitch + block.index % l.period * l.width;
  block.read_rows(corner - l.extra, l.width + 2 * l.extra, l.height, l.pitch);
}

// The grid is sized for the GPU, whatever the array's length of `extra`.
__device__ void grid_stride(Block& block, const Launch& l) {
  for (unsigned first = block.index * l.width; first < l.extra; first += gridDim.x * l.width)
    block.read_rows(l.offset + first, min(l.width, l.extra - first), l.height, l.pitch);
}

// The tiles on an anti-diagonal, as in dynamic programming.
__device__ void wavefront(Block& block, const Launch& l) {
  const unsigned column = gridDim.x - 1 - block.index;
  block.read_rows(l.offset + block.index * l.height * l.pitch + column * l.width, l.width, l.height, l.pitch);
}

// Random reads of one table.
__device__ void lookup(Block& block, const Launch& l) { block.gather(l.offset, l.width, l.height); }

// Runs of blocks count into one of `period` copies of the bins. The first block then writes a report of `extra`.
__device__ void histogram(Block& block, const Launch& l) {
  const unsigned bins = l.offset + block.index / l.run % l.period * l.width;
  block.share(l.height, [&](unsigned i) { atomicAdd(block.at(bins + block.random(i) % l.width), block.sum); });
  if (block.index == 0) block.write(0, l.extra);
}

// Runs of blocks take one of the `period` fields in an array of structures.
__device__ void records(Block& block, const Launch& l) {
  const unsigned record = block.index / (l.run * l.period) * l.height, field = block.index / l.run % l.period;
  block.read_rows(l.offset + record * l.pitch + field * l.width, l.width, l.height, l.pitch);
}

// A sparse matrix's rows gather from a vector. `run` rows, `period` apart, are longer by `extra`.
__device__ void sparse_rows(Block& block, const Launch& l) {
  block.gather(l.offset, l.width, l.height + block.random(~0u) % (l.height / 2));
  if ((block.index + 1) % l.period == 0 && block.index / l.period < l.run) block.read(block.random(~1u), l.extra);
}

// Each row of blocks updates the tiles of one of `period` colours.
__device__ void colouring(Block& block, const Launch& l) {
  for (unsigned tile = 0; tile < l.height; ++tile)
    if ((tile + block.index / l.run) % l.period == 0)
      block.write(l.offset + block.index * l.pitch + tile * l.width, l.width);
}

// The grid is cut into `period` parts, and the blocks of each read the same slice `height` times.
__device__ void batches(Block& block, const Launch& l) {
  block.read_rows(l.offset + block.index * l.period / gridDim.x * l.width, l.width, l.height, 0);
}

// In each of `period` stages, a block reads the piece of another partner.
__device__ void butterfly(Block& block, const Launch& l) {
  for (unsigned stage = 0; stage < l.period; ++stage)
    block.read_rows(l.offset + (block.index ^ stage * l.run) * l.width, l.width, l.height, l.pitch);
}

// Blocks add to `width` shared sums, and the last `run` to finish make a second pass over `extra`.
__device__ void reduction(Block& block, const Launch& l) {
  block.share(l.height, [&](unsigned i) { atomicAdd(block.at(l.offset + i % l.width), block.sum); });
  if (block.index + l.run >= gridDim.x) block.read(block.index * l.extra, l.extra);
}

// As in a factorisation, only `run` blocks in each `period` still have work. The others read a flag at most.
__device__ void band(Block& block, const Launch& l) {
  block.read(0, l.extra);
  if ((block.index + l.offset) % l.period < l.run) block.read_rows(block.index * l.width, l.width, l.height, l.pitch);
}

template <void Family(Block&, const Launch&)>
__global__ void with_noise(Sector* data, Launch l) {
  Block block{data, blockIdx.x, l.seed, 0};
  const unsigned passes = block.random(~2u) % 100 < l.doubled_percent ? 2 : 1;
#pragma unroll 1
  for (unsigned pass = 0; pass < passes; ++pass) Family(block, l);
  block.read(block.random(~3u) % kCycle, l.even, kStripe);
  block.gather(0, kSectors, l.scattered);
  block.read(l.seed + block.index * l.stray_step, l.stray, kCycle);
  if (block.sum != 0) *block.at(0) = block.sum;
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(status));
  exit(1);
}

int main() {
#define FAMILY(name) {#name, with_noise<name>}
  const std::map<std::string, void (*)(Sector*, Launch)> kernels = {
      FAMILY(streaming), FAMILY(tiles),     FAMILY(grid_stride), FAMILY(wavefront), FAMILY(lookup),
      FAMILY(histogram), FAMILY(records),   FAMILY(sparse_rows), FAMILY(colouring), FAMILY(batches),
      FAMILY(butterfly), FAMILY(reduction), FAMILY(band)};
  Sector* data;
  check(cudaMalloc(&data, kSectors * sizeof(Sector)));
  check(cudaMemset(data, 0, kSectors * sizeof(Sector)));
  char name[32];
  Launch l;
  while (scanf("%31s %u %u %u %u %u %u %u %u %u %u %u %u %u %u %u", name, &l.blocks, &l.threads, &l.width, &l.height,
               &l.pitch, &l.offset, &l.run, &l.period, &l.extra, &l.even, &l.scattered, &l.stray, &l.stray_step,
               &l.doubled_percent, &l.seed) == 16) {
    kernels.at(name)<<<l.blocks, l.threads>>>(data, l);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
  }
}

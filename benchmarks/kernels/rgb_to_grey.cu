// Streams an image of three-byte pixels through a helper.
#include "benchmark.h"

struct Pixel {
  unsigned char r, g, b;
};

__device__ unsigned char luminance(Pixel p) { return (77 * p.r + 150 * p.g + 29 * p.b) >> 8; }

__global__ void to_grey(const Pixel* image, unsigned char* grey, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  grey[y * width + x] = luminance(image[y * width + x]);
}

void describe(Problem& problem) {
  const int width = problem.size(8192, 256), height = problem.size(8192, 128);
  const Pixel* image = problem.array<Pixel>(width * height, [](Random& random) {
    const auto channel = [&] { return static_cast<unsigned char>(random.below(256)); };
    return Pixel{channel(), channel(), channel()};
  });
  unsigned char* grey = problem.array<unsigned char>(width * height, [](Random& random) { return random.below(256); });
  const dim3 block(16, 16), grid(blocks_for(width, block.x), blocks_for(height, block.y));
  problem.streams((sizeof(Pixel) + 1) * width * height);
  problem.launch([=] { to_grey<<<grid, block>>>(image, grey, width, height); });
}

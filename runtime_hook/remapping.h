// The grid and block of a twin that remaps, by the rule of predictor/tiling.py. Written as tables.h is.
namespace {
namespace clangpass_hook {

const unsigned kMostRemappedThreads = 256, kBlocksPerSm = 2, kMostDepth = 64, kMostRows = 65535;

// The least power of two that covers the size, as its logarithm.
CLANGPASS_INLINE unsigned fitted(Word size, unsigned most) {
  const unsigned bits = static_cast<unsigned>(bit_length(size - 1));
  return bits < most ? bits : most;
}

// From the launch that merging alone would give. A grid of no blocks means that the box is too large for one.
CLANGPASS_FAST void remap(Launch& launch, int lane, unsigned sm_count) {
  const Size &grid = launch.grid, &block = launch.block;
  const Word x = Word(grid.x) * block.x, y = Word(grid.y) * block.y, z = Word(grid.z) * block.z;
  const int first = lane % 3;
  const Word along = first == 0 ? x : first == 1 ? y : z, down = first == 0 ? y : x, deep = first == 2 ? y : z;
  const Word total = times(times(x, y), z);
  unsigned threads = __builtin_ctz(kMostRemappedThreads);
  while (1u << threads > kWarp && total < Word(kBlocksPerSm * sm_count) << threads) --threads;
  const bool has_rows = first > 0 || block.y * block.z > 1;
  const unsigned narrow = fitted(along, has_rows ? __builtin_ctz(kWarp) : threads), height = fitted(down, threads - narrow);
  const unsigned depth = fitted(deep < kMostDepth ? deep : kMostDepth, threads - narrow - height);
  const unsigned width = fitted(along, threads - height - depth);
  const Word across = ((along - 1) >> width) + 1, rows = ((down - 1) >> height) + 1, layers = ((deep - 1) >> depth) + 1;
  const bool fits = !(x >> 31) && rows <= kMostRows && layers <= kMostRows;
  launch.grid = Size{fits ? static_cast<unsigned>(across) : 0, static_cast<unsigned>(rows), static_cast<unsigned>(layers)};
  launch.block = Size{1u << width, 1u << height, 1u << depth};
}

}  // namespace clangpass_hook
}  // namespace

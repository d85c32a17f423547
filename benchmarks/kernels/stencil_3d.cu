// A seven-point stencil on doubles, in a three-dimensional launch, indexed by a macro.
#include "benchmark.h"

#define AT(i, j, k) (((k) * ny + (j)) * nx + (i))

__global__ void jacobi(const double* u, double* next, int nx, int ny, int nz) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int j = blockIdx.y * blockDim.y + threadIdx.y;
  const int k = blockIdx.z * blockDim.z + threadIdx.z;
  if (i < 1 || j < 1 || k < 1 || i >= nx - 1 || j >= ny - 1 || k >= nz - 1) return;
  double around = u[AT(i - 1, j, k)] + u[AT(i + 1, j, k)] + u[AT(i, j - 1, k)] + u[AT(i, j + 1, k)] +
                  u[AT(i, j, k - 1)] + u[AT(i, j, k + 1)];
  next[AT(i, j, k)] = 0.4 * u[AT(i, j, k)] + 0.1 * around;
}

void describe(Problem& problem) {
  const int nx = problem.size(512, 256), ny = problem.size(256, 32), nz = problem.size(256, 8);
  const auto element = [](Random& random) { return random.positive() / 3.0; };
  const double* u = problem.array<double>(nx * ny * nz, element);
  double* next = problem.array<double>(nx * ny * nz, element);
  const dim3 block(32, 4, 2), grid(blocks_for(nx, block.x), blocks_for(ny, block.y), blocks_for(nz, block.z));
  problem.launch([=] { jacobi<<<grid, block>>>(u, next, nx, ny, nz); });
}

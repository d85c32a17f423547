// Each warp multiplies two tiles on the tensor cores, which the emulator lacks.
// needs: gpu
#include <mma.h>

#include "compare.h"

namespace wmma = nvcuda::wmma;

__global__ void tile_products(PARAMETERS) {
  __shared__ __align__(32) __half tiles[5][256];
  __shared__ __align__(32) float products[4][256];
  const unsigned warp = threadIdx.x / 32;
  for (unsigned i = threadIdx.x; i < 5 * 256; i += blockDim.x) tiles[i / 256][i % 256] = in[blockIdx.x + i] % 8;
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0.0f);
  wmma::load_matrix_sync(a, tiles[warp], 16);
  wmma::load_matrix_sync(b, tiles[4], 16);
  wmma::mma_sync(sum, a, b, sum);
  wmma::store_matrix_sync(products[warp], sum, 16, wmma::mem_row_major);
  __syncthreads();
  out[ID] = products[threadIdx.x % 4][threadIdx.x];
}

int main() {
  COMPARE(tile_products);
  return finish();
}

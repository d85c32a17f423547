// A sum of matrices, products of integers and a filter, each plain or through shared memory.
#include "launching.h"

template <bool LanesAlongRows>
__global__ void add(float* a, float* b, float* sum, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int row = LanesAlongRows ? y : x, column = LanesAlongRows ? x : y;
    if (row < height && column < width) sum[row * width + column] = a[row * width + column] + b[row * width + column];
}

__global__ void product(unsigned* a, unsigned* b, unsigned* c, int height, int depth, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    unsigned sum = 0;
    for (int k = 0; k < depth; ++k) sum += a[y * depth + k] * b[k * width + x];
    c[y * width + x] = sum;
}

// Tiles are as wide as the block, which only the launch knows. A thread has `Columns` results.
template <int Columns>
__global__ void tiled(unsigned* a, unsigned* b, unsigned* c, int height, int depth, int width) {
    extern __shared__ unsigned tiles[];
    int side = blockDim.x, tx = threadIdx.x, ty = threadIdx.y;
    unsigned *left = tiles, *right = tiles + side * side, sums[Columns] = {};
    int x = blockIdx.x * side * Columns + tx, y = blockIdx.y * side + ty;
    for (int start = 0; start < depth; start += side) {
        left[ty * side + tx] = y < height && start + tx < depth ? a[y * depth + start + tx] : 0;
        for (int each = 0; each < Columns; ++each) {
            bool inside = start + ty < depth && x + each * side < width;
            right[(ty + each) * side + tx] = inside ? b[(start + ty) * width + x + each * side] : 0;
        }
        __syncthreads();
        for (int k = 0; k < side; ++k)
            for (int each = 0; each < Columns; ++each)
                sums[each] += left[ty * side + k] * right[(k + each) * side + tx];
        __syncthreads();
    }
    for (int each = 0; each < Columns; ++each)
        if (y < height && x + each * side < width) c[y * width + x + each * side] = sums[each];
}

__global__ void matvec(unsigned* matrix, unsigned* vector, unsigned* out, int height, int width) {
    extern __shared__ unsigned tiles[];
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned sum = 0;
    for (int start = 0; start < width; start += blockDim.x) {
        tiles[threadIdx.x] = start + threadIdx.x < width ? vector[start + threadIdx.x] : 0;
        __syncthreads();
        if (row < height)
            for (unsigned k = 0; k < blockDim.x && start + k < width; ++k)
                sum += matrix[row * width + start + k] * tiles[k];
        __syncthreads();
    }
    out[row] = sum;
}

__constant__ float weights[128];

// The timed kernel clamps in double precision. Constant bounds would let a newer nvcc narrow that.
__global__ void filter(float* in, float* out, int taps, int n, double low, double high) {
    extern __shared__ float window[];
    int i = blockIdx.x * blockDim.x + threadIdx.x, halo = taps / 2;
    int before = i - blockDim.x, after = i + blockDim.x;
    if (threadIdx.x >= blockDim.x - halo) window[threadIdx.x + halo - blockDim.x] = before < 0 ? 0 : in[before];
    window[halo + threadIdx.x] = in[i];
    if (threadIdx.x < halo) window[halo + blockDim.x + threadIdx.x] = after < n ? in[after] : 0;
    __syncthreads();
    float sum = 0;
    for (int tap = 0; tap < taps; ++tap) sum += window[threadIdx.x + tap] * weights[tap];
    out[i] = fmin(fmax(double{sum}, low), high);
}

int main(int count, char** words) {
    Request request{count, words};
    int n = request.number(1), side = request.number(2);
    if (request.is("filter")) {
        filter<<<n / side, side, (side + 4) * sizeof(float)>>>(array<float>(n), array<float>(n), 5, n, 0, 1);
        return finish();
    }
    size_t cells = size_t{1} * n * n, tile = side * side * sizeof(unsigned);
    unsigned *a = array<unsigned>(cells), *b = array<unsigned>(cells), *c = array<unsigned>(cells);
    dim3 grid(n / side, n / side), block(side, side);
    if (request.is("add_columns")) add<false><<<grid, block>>>((float*)a, (float*)b, (float*)c, n, n);
    if (request.is("add_rows")) add<true><<<grid, block>>>((float*)a, (float*)b, (float*)c, n, n);
    if (request.is("product")) product<<<grid, block>>>(a, b, c, n, n, n);
    if (request.is("tiled")) tiled<1><<<grid, block, 2 * tile>>>(a, b, c, n, n, n);
    // The timed launch has four times the blocks that it needs.
    if (request.is("tiled_twice")) tiled<2><<<dim3(2 * grid.x, grid.y), block, 3 * tile>>>(a, b, c, n, n, n);
    if (request.is("matvec")) matvec<<<n / side, side, side * sizeof(unsigned)>>>(a, b, c, n, n);
    return finish();
}

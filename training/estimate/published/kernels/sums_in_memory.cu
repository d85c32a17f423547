// A product of 1024 x 1024 integers whose lanes lie a row apart, and the same in tiles.
#include "launching.h"

// With plain pointers the sum must be stored in every turn.
template <class Out, class In>
__global__ void product(Out c, In a, In b, int depth, int width) {
    int row = threadIdx.x, column = blockIdx.x;
    for (int k = 0; k < depth; ++k) c[row * width + column] += a[row * depth + k] * b[k * width + column];
}

__global__ void tiled(int* __restrict__ c, const int* __restrict__ a, const int* __restrict__ b, int depth, int width) {
    __shared__ int left[32][32], right[32][32];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.x * 32 + y, column = blockIdx.y * 32 + x, sum = 0;
    for (int start = 0; start < depth; start += 32) {
        left[y][x] = a[row * depth + start + x];
        right[y][x] = b[(start + y) * width + column];
        __syncthreads();
        for (int k = 0; k < 32; ++k) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * width + column] = sum;
}

int main(int count, char** words) {
    Request request{count, words};
    int n = 1024, *a = array<int>(n * n), *b = array<int>(n * n), *c = array<int>(n * n);
    if (request.is("aliased")) product<int*, const int*><<<n, n>>>(c, a, b, n, n);
    if (request.is("restricted")) product<int* __restrict__, const int* __restrict__><<<n, n>>>(c, a, b, n, n);
    if (request.is("tiled")) tiled<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(c, a, b, n, n);
    return finish();
}

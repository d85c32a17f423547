// Sums 2^30 integers: `Loads` neighbouring values a thread, a tree in shared memory, and one atomic a block.
#include "launching.h"

constexpr int BLOCK = 512;

__device__ int total(int value) { return value; }
__device__ int total(int4 value) { return value.x + value.y + value.z + value.w; }

template <class T, int Loads>
__global__ void reduce(const T* values, int* out, size_t n) {
    __shared__ int partial[BLOCK];
    int t = threadIdx.x, first = (blockIdx.x * BLOCK + t) * Loads, sum = 0;
#pragma unroll
    for (int each = 0; each < Loads; ++each)
        if (first + each < n) sum += total(values[first + each]);
    partial[t] = sum;
    __syncthreads();
#pragma unroll
    for (int half = BLOCK / 2; half > 32; half /= 2) {
        if (t < half) partial[t] += partial[t + half];
        __syncthreads();
    }
    volatile int* last = partial;
#pragma unroll
    for (int half = 32; half > 0; half /= 2) {
        if (t < half) last[t] += last[t + half];
        __syncwarp();
    }
    if (t == 0) atomicAdd(out, last[0]);
}

template <class T, int Loads>
void run() {
    size_t n = (size_t{1} << 32) / sizeof(T);
    reduce<T, Loads><<<blocks_for(n, BLOCK * Loads), BLOCK>>>(array<T>(n), array<int>(1), n);
}

int main(int count, char** words) {
    Request request{count, words};
    if (request.is("one")) run<int, 1>();
    if (request.is("twelve")) run<int, 12>();
    if (request.is("twelve_wide")) run<int4, 3>();
    return finish();
}

// Streams of doubles in blocks of any size, and one block that reads its L1 with a stride.
#include "launching.h"

__global__ void scale(double* __restrict__ out, const double* __restrict__ in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 0.5 * in[i];
}

template <int Inputs, bool Stores>
__global__ void stream(double* out, const double* __restrict__ a, const double* __restrict__ b, size_t n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    double value = Inputs > 0 ? a[i] : 1;
    if (Stores) value = Inputs > 1 ? 3 * value + b[i] : 3 * value;
    if (Stores || value == -1) out[i] = value;
}

// `still` is 0, and keeps the loads in the loop.
__global__ void reread(float* data, int step_x, int step_y, int turns, int still) {
    const float* mine = data + threadIdx.x % 64 * step_x + (threadIdx.y % 32 + 1) * step_y;
    float sum = 0;
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn, mine += still) {
#pragma unroll
        for (int at = 0; at < 32; at += 8) sum += mine[at] * mine[at + 4];
    }
    if (sum == -1) *data = sum;
}

template <int Inputs, bool Stores>
void run_stream(int block) {
    size_t n = (size_t{1} << 27) + 2;
    stream<Inputs, Stores><<<blocks_for(n, block), block>>>(array<double>(n), array<double>(n), array<double>(n), n);
}

int main(int count, char** words) {
    Request request{count, words};
    int size = request.number(1), turns = 1024;
    if (request.is("small")) {
        int block = request.number(2);
        scale<<<blocks_for(size, block), block>>>(array<double>(size), array<double>(size), size);
    }
    if (request.is("fill")) run_stream<0, true>(size);
    if (request.is("read")) run_stream<1, false>(size);
    if (request.is("scale")) run_stream<1, true>(size);
    if (request.is("triad")) run_stream<2, true>(size);
    if (request.is("stride")) reread<<<1, 1024>>>(array<float>(1 << 18), size, 0, turns, 0);
    if (request.is("rows")) reread<<<1, dim3(size, 1024 / size)>>>(array<float>(1 << 18), 1, 4098, turns, 0);
    return finish();
}

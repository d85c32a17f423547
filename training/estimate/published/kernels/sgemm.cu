// C = alpha A B + beta C over 4096 x 4096 floats, from one result a thread to tiles of 8 x 8 in registers.
#include "launching.h"

struct Product {
    int n;
    float alpha, beta, *a, *b, *c;
};

template <bool LanesAlongRows>
__global__ void plain(Product p) {
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    int row = blockIdx.x * 32 + (LanesAlongRows ? warp : lane);
    int column = blockIdx.y * 32 + (LanesAlongRows ? lane : warp);
    if (row >= p.n || column >= p.n) return;
    float sum = 0;
    for (int k = 0; k < p.n; ++k) sum += p.a[row * p.n + k] * p.b[k * p.n + column];
    p.c[row * p.n + column] = p.alpha * sum + p.beta * p.c[row * p.n + column];
}

// A block has Side x Side results and a thread Y x X. The wide form moves four floats at once, and transposes A's tile.
template <int Side, int Depth, int Y, int X, bool IsWide>
__global__ void __launch_bounds__(Side* Side / (X * Y)) tiled(Product p) {
    constexpr int threads = Side * Side / (X * Y);
    __shared__ float left[Side * Depth], right[Depth * Side];
    unsigned t = threadIdx.x, x = t % (Side / X) * X, y = t / (Side / X) * Y;
    int top = (Y > 1 ? blockIdx.y : blockIdx.x) * Side, first = (Y > 1 ? blockIdx.x : blockIdx.y) * Side;
    float *a = p.a + top * p.n, *b = p.b + first, sums[Y][X] = {};
    for (int start = 0; start < p.n; start += Depth, a += Depth, b += Depth * p.n) {
        if (IsWide) {
            unsigned row = 4 * t / Depth, k = 4 * t % Depth;
            float4 four = *(float4*)&a[row * p.n + k];
            float parts[] = {four.x, four.y, four.z, four.w};
            for (int part = 0; part < 4; ++part) left[(k + part) * Side + row] = parts[part];
            *(float4*)&right[4 * t] = *(float4*)&b[4 * t / Side * p.n + 4 * t % Side];
        } else {
            for (int at = 0; at < Side * Depth; at += threads)
                left[at + t] = a[(at / Depth + t / Depth) * p.n + t % Depth];
            for (int at = 0; at < Side * Depth; at += threads)
                right[at + t] = b[(at / Side + t / Side) * p.n + t % Side];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < Depth; ++k)
            for (int i = 0; i < Y; ++i)
                for (int j = 0; j < X; ++j)
                    sums[i][j] += left[IsWide ? k * Side + y + i : (y + i) * Depth + k] * right[k * Side + x + j];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < Y; ++i) {
        float* c = p.c + (top + y + i) * p.n + first + x;
        auto mix = [&](int j, float old) { return p.alpha * sums[i][j] + p.beta * old; };
#pragma unroll
        for (int j = 0; j < X; j += IsWide ? 4 : 1) {
            if constexpr (IsWide) {
                float4 old = *(float4*)&c[j];
                *(float4*)&c[j] = {mix(j, old.x), mix(j + 1, old.y), mix(j + 2, old.z), mix(j + 3, old.w)};
            } else {
                c[j] = mix(j, c[j]);
            }
        }
    }
}

int main(int count, char** words) {
    Request request{count, words};
    int n = 4096;
    Product p{n, 0.5f, 3, array<float>(n * n), array<float>(n * n), array<float>(n * n)};
    auto grid = [&](int side) { return dim3(n / side, n / side); };
    if (request.is("columns")) plain<false><<<grid(32), 1024>>>(p);
    if (request.is("rows")) plain<true><<<grid(32), 1024>>>(p);
    if (request.is("shared")) tiled<32, 32, 1, 1, false><<<grid(32), 1024>>>(p);
    if (request.is("tile_8x1")) tiled<64, 8, 8, 1, false><<<grid(64), 512>>>(p);
    if (request.is("tile_8x8")) tiled<128, 8, 8, 8, false><<<grid(128), 256>>>(p);
    if (request.is("wide_8x8")) tiled<128, 8, 8, 8, true><<<grid(128), 256>>>(p);
    return finish();
}

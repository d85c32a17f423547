// A 15 x 15 filter over 4096 x 4096 floats. A thread has X by Y results, which lie a block apart.
#include "launching.h"

constexpr int SIDE = 4096, TAPS = 15, PITCH = SIDE + TAPS - 1;

__constant__ float weights[TAPS][TAPS];

template <bool IsStaged, int Width, int Height, int X, int Y>
__global__ void convolve(float* out, float* in) {
    constexpr int rows = Height * Y + TAPS - 1, columns = Width * X + TAPS - 1;
    __shared__ float staged[IsStaged ? rows : 1][IsStaged ? columns : 1];
    int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * Width * X, top = blockIdx.y * Height * Y;
    if (IsStaged) {
#pragma unroll
        for (int y = ty; y < rows; y += Height)
#pragma unroll
            for (int x = tx; x < columns; x += Width) staged[y][x] = in[(top + y) * PITCH + left + x];
        __syncthreads();
    }
    float sums[X * Y] = {};
#pragma unroll
    for (int tap = 0; tap < TAPS * TAPS; ++tap)
#pragma unroll
        for (int each = 0; each < X * Y; ++each) {
            int x = tx + each % X * Width + tap % TAPS, y = ty + each / X * Height + tap / TAPS;
            float pixel = IsStaged ? staged[y][x] : in[(top + y) * PITCH + left + x];
            sums[each] += pixel * weights[tap / TAPS][tap % TAPS];
        }
#pragma unroll
    for (int each = 0; each < X * Y; ++each)
        out[(top + ty + each / X * Height) * SIDE + left + tx + each % X * Width] = sums[each];
}

template <int Width, int Height, int X, int Y>
void offer(const Request& request) {
    if (request.number(1) != Width || request.number(2) != Height) return;
    if (request.number(3) != X || request.number(4) != Y) return;
    auto kernel = request.is("staged") ? convolve<true, Width, Height, X, Y> : convolve<false, Width, Height, X, Y>;
    dim3 grid(SIDE / Width / X, SIDE / Height / Y);
    kernel<<<grid, dim3(Width, Height)>>>(array<float>(SIDE * SIDE), array<float>(PITCH * PITCH));
}

template <int Width, int Height>
void offer_tiles(const Request& request) {
    offer<Width, Height, 1, 1>(request);
    offer<Width, Height, 2, 1>(request);
    offer<Width, Height, 4, 1>(request);
    offer<Width, Height, 1, 4>(request);
    offer<Width, Height, 2, 2>(request);
}

int main(int count, char** words) {
    Request request{count, words};
    offer_tiles<16, 1>(request);
    offer_tiles<32, 4>(request);
    offer_tiles<16, 16>(request);
    return finish();
}

// Elementwise kernels whose threads take `Pieces` neighbouring vectors of `Width` elements each.
#include <cuda_fp16.h>

#include "launching.h"

template <class T, int Width>
struct alignas(sizeof(T) * Width) Vector {
    T at[Width];
};

enum Operation { COPY, SCALE, RELU, ADD, TRIAD };

template <Operation Op, class T>
__device__ T apply(T a, T b) {
    if (Op == SCALE) return T(3) * a;
    if (Op == RELU) return a > T(0) ? a : T(0);
    if (Op == ADD) return a + b;
    return Op == TRIAD ? a + T(3) * b : a;
}

template <Operation Op, class T, int Width, int Pieces>
__global__ void map(Vector<T, Width>* a, Vector<T, Width>* b, Vector<T, Width>* out, int n) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * Pieces;
    if (first * Width >= n) return;
    Vector<T, Width> results[Pieces];
    for (int piece = 0; piece < Pieces; ++piece) {
        Vector<T, Width> left = a[first + piece], right = Op >= ADD ? b[first + piece] : left;
        for (int i = 0; i < Width; ++i) results[piece].at[i] = apply<Op>(left.at[i], right.at[i]);
    }
    for (int piece = 0; piece < Pieces; ++piece)
        if ((first + piece) * Width < n) out[first + piece] = results[piece];
}

template <Operation Op, class T, int Width, int Pieces = 1>
void offer_form(const Request& request) {
    if (request.number(1) != sizeof(T) || request.number(2) != Width || request.number(3) != Pieces) return;
    int n = request.number(4), block = request.number(5);
    auto vectors = [&] { return array<Vector<T, Width>>(n / Width); };
    map<Op, T, Width, Pieces><<<n / (Width * Pieces * block), block>>>(vectors(), vectors(), vectors(), n);
}

template <Operation Op>
void offer(const Request& request) {
    offer_form<Op, double, 1>(request);
    offer_form<Op, float, 1>(request);
    if constexpr (Op == RELU || Op == ADD) {
        offer_form<Op, float, 2>(request);
        offer_form<Op, float, 4>(request);
        offer_form<Op, half, 1>(request);
        offer_form<Op, half, 2>(request);
        offer_form<Op, half, 2, 4>(request);
        offer_form<Op, half, 8>(request);
    }
}

// OPERATION BYTES WIDTH PIECES ELEMENTS BLOCK
int main(int count, char** words) {
    Request request{count, words};
    if (request.is("copy")) offer<COPY>(request);
    if (request.is("scale")) offer<SCALE>(request);
    if (request.is("relu")) offer<RELU>(request);
    if (request.is("add")) offer<ADD>(request);
    if (request.is("triad")) offer<TRIAD>(request);
    return finish();
}

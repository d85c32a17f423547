// Each program makes the one launch that its arguments name. Only accesses matter, so arrays stay unwritten.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

struct Request {
    int count;
    char** words;

    bool is(const std::string& name) const { return count > 1 && name == words[1]; }
    int number(int position) const { return position + 1 < count ? std::atoi(words[position + 1]) : 0; }
};

template <class T>
T* array(size_t elements) {
    T* data = nullptr;
    cudaMalloc(&data, elements * sizeof(T));
    return data;
}

inline unsigned blocks_for(size_t items, size_t per_block) { return (items + per_block - 1) / per_block; }

inline int finish() {
    cudaError_t status = cudaGetLastError();
    if (status == cudaSuccess) status = cudaDeviceSynchronize();
    if (status != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return status != cudaSuccess;
}

// As a library that comes through -isystem.
#pragma once
#pragma GCC system_header

struct Layer {
  int weight;
  __device__ int forward(int value) const { return value * weight; }
};

enum Speed { kFast = 3 };
__device__ __noinline__ inline int cost(int value) { return value; }
__device__ __noinline__ inline int cost(Speed speed) { return 10 * speed; }

// One program holds many scenarios, to save compiles. Its first argument names the one to run.
#pragma once
#include <map>
#include <string>

#include "check.h"

inline std::map<std::string, void (*)()> scenarios;

#define SCENARIO(name)                                            \
  void run_##name();                                              \
  static const bool has_##name = (scenarios[#name] = run_##name); \
  void run_##name()

// Zeroed memory that both sides can reach.
template <class T>
T* managed(size_t count) {
  T* pointer;
  CHECK(cudaMallocManaged(&pointer, count * sizeof(T)));
  CHECK(cudaMemset(pointer, 0, count * sizeof(T)));
  return pointer;
}

inline void wait() {
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
}

int main(int, char** argv) {
  scenarios.at(argv[1])();
  return finish();
}

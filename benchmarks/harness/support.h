// Errors and text.
#pragma once

#include <cuda_runtime_api.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

using Error = std::runtime_error;

inline void require(cudaError_t status, const std::string& action) {
  if (status != cudaSuccess) throw Error("cannot " + action + ": " + cudaGetErrorString(status));
}

// Waits for the GPU, and gives the first error of the launches since the last call.
inline cudaError_t finish_launches() {
  const cudaError_t launched = cudaGetLastError(), finished = cudaDeviceSynchronize();
  return launched != cudaSuccess ? launched : finished;
}

inline Error system_error(const std::string& action) { return Error("cannot " + action + ": " + std::strerror(errno)); }

__attribute__((format(printf, 1, 2))) inline std::string format(const char* pattern, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, pattern);
  std::vsnprintf(text, sizeof text, pattern, arguments);
  va_end(arguments);
  return text;
}

inline std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start < text.size();) {
    const size_t found = text.find(separator, start), end = found == text.npos ? text.size() : found;
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

inline std::string read_rest(std::FILE* file) {
  std::string text;
  char chunk[4096];
  while (const size_t size = std::fread(chunk, 1, sizeof chunk, file)) text.append(chunk, size);
  return text;
}

inline std::string read_file(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (!file) throw system_error("read " + path);
  std::string text = read_rest(file);
  std::fclose(file);
  return text;
}

inline void write_file(const std::string& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (!file) throw system_error("write " + path);
  const bool is_whole = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (std::fclose(file) != 0 || !is_whole) throw system_error("write " + path);
}

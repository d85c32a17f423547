// Compares arrays where they are, on the GPU.
#pragma once

#include "../kernels/benchmark.h"

// From best to worst.
enum class Match { kIdentical, kRounding, kDiffers };

// Both arrays come from cudaMalloc. It waits for the GPU.
Match compare_on_device(const char* actual, const char* expected, size_t bytes, Compare compare);

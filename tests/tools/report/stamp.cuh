#pragma once

__device__ inline long long stamp() {
  return clock64();
}

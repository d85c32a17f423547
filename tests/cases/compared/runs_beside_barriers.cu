// A twin with barriers tests nothing of the whole launch, so its adjacent copies may count on no alignment or divisor.
#include "compare.h"

__global__ void wide_load(PARAMETERS) {
  __shared__ unsigned values[kThreads];
  values[threadIdx.x] = in[ID];
  __syncthreads();
  out[ID] = values[threadIdx.x ^ 1];
}

__global__ void division(PARAMETERS) {
  __shared__ unsigned values[kThreads];
  const unsigned row = ID / n, column = ID % n;
  values[threadIdx.x] = 1000 * row + column;
  __syncthreads();
  out[ID] = values[threadIdx.x ^ 1];
}

int main() {
  COMPARE(wide_load);
  COMPARE(division);
  return finish();
}

// Goes with linked_part.cu, as two objects or as a program and a shared library.
#include "check.h"

int launch_part();

// The other file has a kernel and a variable of these names.
static __device__ int own = 1;
static __global__ void read_own(int* out) { *out = own; }

#ifdef __CUDACC_RDC__
extern __device__ int exported;
__device__ int staged_sum(int value);

__global__ void call_across(int* out) { *out = staged_sum(exported); }
#endif

int main() {
  Array<int> out(2);
  read_own<<<1, 1>>>(out.dev);
  out[0] = 1;
  EXPECT(launch_part() == 2);
#ifdef __CUDACC_RDC__
  call_across<<<1, 64>>>(out.dev + 1);
  out[1] = 64 * 5;
#endif
  VERIFY(out);
  return finish();
}

// Loads and stores with cache hints. Every launch streams through its arrays, so each twin makes fewer loads.
#include <cuda_fp16.h>

#include "shown.h"

__global__ void cs_cs(const float* in, float* out) { __stcs(&out[ID], __ldcs(&in[ID]) + 1); }
__global__ void cg_cg(const float* in, float* out) { __stcg(out + ID, __ldcg(in + ID) + 1); }
__global__ void ca_wb(const float* in, float* out, int shift) { __stwb(out + ID + shift, __ldca(in + ID + shift) + 1); }
__global__ void lu_wt(const __half* in, __half* out) { __stwt(&out[ID], __hneg(__ldlu(&in[ID]))); }

template <class T>
__global__ void nc_cs(const T* in, T* out, int count) {
  for (int k = 0; k < count; ++k) __stcs(&out[ID], out[ID] + __ldg(&in[k * kSize + ID]));
}

int main(int argc, char**) {
  fill();
  SHOW(cs_cs<<<kBlocks, kThreads>>>(device_in, device_out));
  SHOW(cg_cg<<<kBlocks, kThreads>>>(device_in, device_out));
  SHOW(ca_wb<<<kBlocks, kThreads>>>(device_in, device_out, 4 * argc));
  SHOW(lu_wt<<<kBlocks, kThreads>>>((const __half*)device_in, (__half*)device_out));
  SHOW(nc_cs<<<kBlocks, kThreads>>>(device_in, device_out, 4));
  return finish();
}

"""A launch that does not suit wide accesses runs strided, and touches no more sectors than the original."""

import re

from tests.support import WRAPPER, build, emulate, run, variants_run

PROGRAM = r"""
#include "check.h"
__global__ void scale(const float* in, float* out, int w) {
  const int i = blockIdx.y * w + blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 2 * in[i];
}
__global__ void positive(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (in[i] > 25) out[i] = in[i];
}
__global__ void transpose(const float* in, float* out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[x * n + y] = in[y * n + x];
}

int main() {
  Array<float> in(4200), out(4200);
  const struct { int w, offset, threads; } launches[] = {{512, 0, 256}, {513, 0, 256}, {512, 1, 256}, {512, 0, 254}};
  for (auto each : launches) {
    scale<<<dim3(2, 8), each.threads>>>(in.dev + each.offset, out.dev, each.w);
    for (int y = 0; y < 8; ++y)
      for (int x = 0; x < 2 * each.threads; ++x) out[y * each.w + x] = 2 * in[y * each.w + x + each.offset];
    VERIFY(out);
  }
  positive<<<16, 256>>>(in.dev, out.dev);
  for (int i = 0; i < 4096; ++i) out[i] = in[i] > 25 ? in[i] : out[i];
  VERIFY(out);
  transpose<<<dim3(2, 8), dim3(32, 8)>>>(in.dev, out.dev, 64);
  for (int i = 0; i < 4096; ++i) out[i % 64 * 64 + i / 64] = in[i];
  VERIFY(out);
  return finish();
}
"""


def test_the_layout_follows_the_accesses_and_the_launch(tmp_path):
    program = build(tmp_path, PROGRAM, force="thread:4;thread:1x4")
    originals, across, down = (emulate(program, **each) for each in ({"disable": 1}, {"pick": 0}, {"pick": 1}))
    assert variants_run(across) == ["thread4"] * 6

    def ratios(done, key):
        return [twin[key] / own[key] for own, twin in zip(originals.launches, done.launches, strict=True)]

    assert ratios(across, "global_loads")[:5] == [0.25, 1, 1, 1, 1]
    assert max(ratios(across, "load_rounds")[:4]) < 0.3
    assert [ratios(across, "sectors")[launch] for launch in (0, 1, 2, 4)] == [1] * 4
    assert ratios(down, "global_stores")[5] == 0.25


UNSUITED = r"""
#include "check.h"
struct View { const float* in; float* out; };
__global__ void plain(const float* in, float* out) { out[threadIdx.x] = in[threadIdx.x] + 1; }
__global__ void viewed(View view) { view.out[threadIdx.x] = view.in[threadIdx.x] + 1; }
int main() {
  Array<float> in(300), out(300);
  const struct { int offset, threads; } launches[] = {{0, 256}, {1, 256}, {0, 253}};
  for (auto each : launches)
    for (bool is_viewed : {false, true}) {
      cudaMemset(out.dev, 0, 300 * sizeof(float));
      if (is_viewed) viewed<<<1, each.threads>>>(View{in.dev + each.offset, out.dev});
      else plain<<<1, each.threads>>>(in.dev + each.offset, out.dev);
      for (int i = 0; i < 300; ++i) out[i] = i < each.threads ? in[i + each.offset] + 1 : 0;
      VERIFY(out);
    }
  return finish();
}
"""


def test_a_forced_twin_is_right_at_any_launch_and_strided_where_the_hook_cannot_see_its_pointers(tmp_path):
    program = build(tmp_path, UNSUITED, force="thread:4")
    originals, twins = emulate(program, disable=1), emulate(program)
    assert variants_run(twins) == ["thread4"] * 6
    assert [each["global_loads"] for each in twins.launches] == [64, 64, 256, 256, 63 + 1, 63 + 1]
    assert twins.launches[3]["sectors"] == originals.launches[3]["sectors"]


BEFORE_CPP17 = r"""
#include <cstdio>
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
struct Complex { float re, im; __device__ Complex(float a, float b) : re(a), im(b) {} };
template <class T> __global__ void copy(T* in, T* out) { out[ID] = in[ID]; }
template <class T> __device__ void put(const T* in, T* out, unsigned i) { out[i] = in[i]; }
template <class T> __global__ void masked(const int* mask, const T* in, T* out) { if (mask[ID]) out[ID] = in[ID]; }
__global__ void untyped(void* from, void* base, float* in, float* out) {
  out[ID] = in[(size_t)from - (size_t)base + ID];
}
__global__ void through_helper(const Complex* in, Complex* out) { put(in, out, ID); }
struct Offset { int by; };
__device__ int operator+(int i, Offset offset) { return i + offset.by; }
template <class T> __global__ void shifted(const float* in, float* out, T by) { const int i = ID; out[i] = in[i + by]; }
int main() {
  float *p, *q;
  cudaMalloc(&p, 4096), cudaMalloc(&q, 4096);
  copy<<<4, 128>>>(p, q);
  copy<<<4, 128>>>((Complex*)p, (Complex*)q);
  copy<<<4, 128>>>((volatile int*)p, (volatile int*)q);
  through_helper<<<4, 128>>>((Complex*)p, (Complex*)q);
  masked<<<4, 128>>>((int*)p, (Complex*)p, (Complex*)q);
  untyped<<<4, 128>>>(p + 1, p, p, q);
  shifted<<<4, 128>>>(p, q, Offset{3});
  std::puts(cudaDeviceSynchronize() ? "FAIL" : "PASS");
}
"""


def test_wide_code_compiles_for_every_instantiation_before_cpp17(tmp_path):
    (tmp_path / "a.cu").write_text(BEFORE_CPP17)
    run([WRAPPER, "-arch=sm_90", "-std=c++14", "a.cu"], cwd=tmp_path, force="thread:4", emulate=1)
    done = emulate(tmp_path / "a.out")
    assert [variants_run(done)[launch] for launch in (0, 1, 3, 4, 5, 6)] == ["thread4"] * 6
    assert done.launches[0]["global_loads"] == 128


RESTRICTED = r"""
#include "check.h"
template <class T> struct IsPlain { static const int value = 0; };
template <class T> struct IsPlain<T*> { static const int value = 1; };
template <class T> __host__ __device__ int is_plain(T&) { return IsPlain<T>::value; }
__global__ void twice(const float* __restrict__ const in, float* __restrict__ out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}
__global__ void by_type(int* __restrict__ out) {
  out += blockIdx.x * blockDim.x + threadIdx.x;
  *out = is_plain(out);
}
typedef int kind;
__global__ void hidden_type(kind* __restrict__ out, int kind) { out[blockIdx.x * blockDim.x + threadIdx.x] += kind; }
int main() {
  Array<float> in(1001), out(1001);
  Array<int> flags(192);
  twice<<<8, 128>>>(in.dev, out.dev, 1001);
  by_type<<<3, 64>>>(flags.dev);
  hidden_type<<<3, 64>>>(flags.dev, 5);
  for (int i = 0; i < 1001; ++i) out[i] = 2 * in[i];
  for (int i = 0; i < 192; ++i) flags[i] = 5;
  VERIFY(out);
  VERIFY(flags);
  return finish();
}
"""


def test_a_wide_twin_keeps_its_read_only_loads_on_sm_100(tmp_path):
    flags = ["-arch=sm_100", "--keep", f"--keep-dir={tmp_path}"]
    program = build(tmp_path, RESTRICTED, *flags, sm_90=False, force="thread:4,block:2", emulate=1)
    assert variants_run(emulate(program, gpu="sm_100")) == ["thread4_block2"] * 3
    loads = set(re.findall(r"ld\.global\S*f32", (tmp_path / "program.ptx").read_text()))
    assert loads == {"ld.global.nc.f32", "ld.global.nc.v4.f32"}

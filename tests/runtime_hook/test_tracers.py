"""A tracer of the runtime's launch functions sees each launch once, where a plain build makes it, and can name it."""

import pytest

from tests.driver.programs import write
from tests.driver.tools import CLANG, clang_flags, needs, older_nvcc, runtime_flags
from tests.support import CLANGPASS, FLAGS, emulate, run, variant_of, variants_run

PROGRAM = """#include "check.h"
__global__ void add(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
int main() {
  Array<int> a(512);
  void* arguments[] = {&a.dev};
  cudaLaunchConfig_t config = {8, 64};
  for (int carveout : {-1, 50}) {
    CHECK(cudaFuncSetAttribute(add, cudaFuncAttributePreferredSharedMemoryCarveout, carveout));
    add<<<8, 64>>>(a.dev);
    CHECK(cudaLaunchKernel((void*)add, 8, 64, arguments));
    CHECK(cudaLaunchKernelEx(&config, add, a.dev));
  }
  for (int i = 0; i < 512; ++i) a[i] += 6;
  VERIFY(a);
  return finish();
}
"""
TRACER = r"""
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <cstdio>
#include <map>
#ifdef PRELOADED
#define TRACE(name, parameters, ...) extern "C" int name##_ parameters asm(#name); \
  int name##_ parameters { auto real = (int (*) parameters)dlsym(RTLD_NEXT, #name); __VA_ARGS__; }
#else
#define TRACE(name, parameters, ...) extern "C" int __real_##name parameters; \
  extern "C" int __wrap_##name parameters { auto real = __real_##name; __VA_ARGS__; }
#endif
using P = void*;
static auto& names() { static std::map<const void*, const char*> known; return known; }
TRACE(__cudaRegisterFunction, (void* m, void* f, char* e, char* name, int n, P a, P b, P c, P d, P w),
      names()[f] = name; return real(m, f, e, name, n, a, b, c, d, w))
TRACE(__cudaGetKernel, (void** kernel, void* f),
      int status = real(kernel, f); names()[*kernel] = names()[f]; return status)
#define LAUNCH(name) TRACE(name, (void* f, dim3 g, dim3 b, void** a, size_t s, void* in), \
                           printf("traced " #name " %s\n", names()[f]); return real(f, g, b, a, s, in))
#define CONFIGURED(name) TRACE(name, (void* c, void* f, void** a), \
                               printf("traced " #name " %s\n", names()[f]); return real(c, f, a))
LAUNCH(cudaLaunchKernel) LAUNCH(cudaLaunchKernel_ptsz) LAUNCH(__cudaLaunchKernel) LAUNCH(__cudaLaunchKernel_ptsz)
CONFIGURED(cudaLaunchKernelExC) CONFIGURED(cudaLaunchKernelExC_ptsz)
"""
LAUNCHES = ("cudaLaunchKernel", "__cudaLaunchKernel", "cudaLaunchKernelExC")
TRACED = ["__cudaRegisterFunction", "__cudaGetKernel", *LAUNCHES, *(f"{each}_ptsz" for each in LAUNCHES)]
PER_THREAD = "--default-stream=per-thread"
pytestmark = pytest.mark.xdist_group("tracers")


@pytest.fixture(scope="module")
def tracers(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("tracers"), {"tracer.cpp": TRACER})
    run(["nvcc", "-c", "tracer.cpp"], cwd=folder)
    shared = ["-shared", "-cudart=none", "-nodlink", "-Xcompiler=-fPIC"]
    run(["nvcc", *shared, "-DPRELOADED", "tracer.cpp", "-o", "tracer.so"], cwd=folder)
    return folder


def traced(folder, tracers, command, **variables):
    """The function and the kernel of each launch, on which both tracers and the emulator must agree."""
    run([*command, "-c", "a.cu"], cwd=write(folder, {"a.cu": PROGRAM}), **variables)
    wrapping = [tracers / "tracer.o", *(f"-Wl,--wrap={each}" for each in TRACED)]
    run(["g++", "a.o", *runtime_flags(), "-o", "bare"], cwd=folder)
    run(["g++", "a.o", *wrapping, *runtime_flags(), "-o", "wrapped"], cwd=folder)
    runs = (
        emulate(folder / "wrapped", tune_seed=1),
        emulate(folder / "bare", tune_seed=1, LD_PRELOAD=tracers / "tracer.so"),
    )
    wrapped, preloaded = ([line.split()[1:] for line in each.stdout.splitlines() if "traced" in line] for each in runs)
    assert wrapped == preloaded
    assert [variant_of({"kernel": name}) for _, name in wrapped] == variants_run(runs[0])
    return [function for function, _ in wrapped], set(variants_run(runs[0]))


def older(version):
    return pytest.param(older_nvcc(version), [], marks=[needs(older_nvcc(version)), pytest.mark.full], id=version)


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("nvcc", []),
        ("nvcc", [PER_THREAD, "-Xcompiler=-fwrapv"]),
        pytest.param("nvcc", [PER_THREAD], marks=pytest.mark.full),
        pytest.param("nvcc", ["-Xcompiler=-D__NV_LEGACY_LAUNCH"], marks=pytest.mark.full),
        older("12.0"),
        older("12.9"),
        pytest.param(CLANG, [], marks=needs(CLANG)),
        pytest.param(CLANG, ["-fgpu-default-stream=per-thread"], marks=[needs(CLANG), pytest.mark.full]),
    ],
)
def test_twins_are_launched_by_the_functions_that_their_originals_are(compiler, flags, tracers, tmp_path):
    usual = [*clang_flags(), "--cuda-gpu-arch=sm_90", "--cuda-include-ptx=all", "-fPIC"]
    command = [compiler, *(usual if compiler == CLANG else [*FLAGS, "--no-compress"]), *flags]
    functions, ran = traced(tmp_path, tracers, command)
    assert (len(functions), ran) == (6, {None})
    assert traced(tmp_path, tracers, [CLANGPASS, *command], force="block:4") == (functions, {"block4"})


def test_a_build_for_tuning_times_its_launches_there_too(tracers, tmp_path):
    functions, ran = traced(tmp_path, tracers, [CLANGPASS, "nvcc", *FLAGS], tune="best", tune_dir=tmp_path)
    assert functions == ["__cudaLaunchKernel", "cudaLaunchKernel", "cudaLaunchKernelExC"] * 2
    assert len(ran) > 1

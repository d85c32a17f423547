"""What cannot be shown safe is refused with a reason, and what looks similar but is safe is not."""

import pytest

from clangpass.records.refusals import CAUSES
from tests.support import WRAPPER, analyze, run

BOTH = ("thread", "block")

# Name: the kernel, the reason, and the strategies that it forbids.
KERNELS = {
    "in_destructor": (
        "struct Sync { __device__ ~Sync() { __syncthreads(); } };\n"
        "__global__ void in_destructor(int* p) { Sync sync; p[ID] = 1; }",
        "barrier",
        BOTH,
    ),
    "not_inlined": (
        "struct Place { __device__ __noinline__ ~Place() { *at = gridDim.x; } int* at; };\n"
        "__global__ void not_inlined(int* p) { Place place{p + ID}; }",
        "index-outside-body",
        ("block",),
    ),
    "timed": ("__global__ void timed(long long* p) { p[ID] = clock64(); }", "special-register", BOTH),
    "lock": (
        "__global__ void lock(int* p) { while (atomicCAS(p, 0, 1)) {} p[1] += 1; atomicExch(p, 0); }",
        "may-wait",
        BOTH,
    ),
    "lock_with_flag": (
        "__global__ void lock_with_flag(int* p) { for (bool done = false; !done;)\n"
        "  if (!atomicExch(p, 1)) { p[1] += 1; __threadfence(); atomicExch(p, 0); done = true; } }",
        "may-wait",
        BOTH,
    ),
    "lock_bit": (
        "__global__ void lock_bit(int* p) { int old = *p, want;\n"
        "  do { want = old & ~1; old = atomicCAS(p, want, want | 1); } while (old != want); }",
        "may-wait",
        BOTH,
    ),
    "fenced_spin": (
        "__global__ void fenced_spin(int* p) { while (!p[0]) __threadfence(); p[ID] = 1; }",
        "may-wait",
        BOTH,
    ),
    "wait_in_helper": (
        "__device__ __noinline__ int peek(int* p) { return atomicAdd(p, 0); }\n"
        "__global__ void wait_in_helper(int* p) { while (peek(p) < ID) {} atomicAdd(p, 1); }",
        "may-wait",
        BOTH,
    ),
    "counter": ("__global__ void counter(int* p) { static int c; p[ID] = atomicAdd(&c, 1); }", "static-local", BOTH),
    "static_per_type": (
        "template <class F> __device__ int next(F) { static int c; return atomicAdd(&c, 1); }\n"
        "__global__ void static_per_type(int* p) { p[ID] = next([] {}); }",
        "static-local",
        BOTH,
    ),
    "indirect": ("__global__ void indirect(int* p, int (*f)(int)) { p[ID] = f(1); }", "unknown-callee", BOTH),
    "heap": ("__global__ void heap(void** p) { p[ID] = malloc(4); }", "unknown-callee", BOTH),
    "leaves": ('__global__ void leaves(int* p) { if (p[ID]) asm("exit;"); p[ID] = 1; }', "unknown-instruction", BOTH),
    "cluster": ("__global__ void __cluster_dims__(2, 1, 1) cluster(int* p) { p[ID] = 1; }", "launch-attribute", BOTH),
    "counted": (
        "struct Counted { int* p; Counted() = default; __device__ Counted(const Counted& o) : p(o.p + 1) {} };\n"
        "__global__ void counted(Counted c) { c.p[ID] = 1; }",
        "non-trivial-parameter",
        BOTH,
    ),
    "befriended": (
        "class Secret { int v; friend __global__ void befriended(Secret*); };\n"
        "__global__ void befriended(Secret* p) { p[ID].v = 1; }",
        "friend",
        BOTH,
    ),
    "unparsed": (
        "__global__ void unparsed(int* p) { p[ID] = __builtin_is_corresponding_member(&Two::a, &Two::b); }",
        "parse-error",
        BOTH,
    ),
    "huge": (
        "__global__ void huge(int* p) { p[ID] = 1;" + "static_assert(sizeof(int) == 4);" * 7000 + "}",
        "too-large",
        BOTH,
    ),
    "deep": (
        "__global__ void deep(int* p, int n) {"
        + "for (int j = 0; j < n; ++j)" * 30
        + "{ __syncthreads(); ++p[ID]; } }",
        "too-large",
        BOTH,
    ),
    "constant_address": (
        "__global__ void constant_address(const __grid_constant__ Two two, const Two** p) { p[ID] = &two; }",
        "launch-attribute",
        BOTH,
    ),
    "grid_constant": (
        "__global__ void grid_constant(const __grid_constant__ Two two, int* p) { p[ID] = two.b; }",
        None,
        (),
    ),
    "same_store": (
        "__global__ void same_store(int* p, int n) { __shared__ int s, t;\n"
        "  s = 2 * n; if (ID == 0) { t = ID + s; p[t] = 1; } }",
        None,
        (),
    ),
    "retry": (
        "__global__ void retry(int* p) { int old = *p, want;\n"
        "  do { want = old; old = atomicCAS(p, want, want * 3 + ID); } while (old != want); }",
        None,
        (),
    ),
    "append": (
        "__global__ void append(int* p, int* q, int n) { for (int i = ID; i < n; i += 999)\n"
        "  if (atomicAdd(p + i, 1) == 0) q[atomicAdd(p, 1)] = i; }",
        None,
        (),
    ),
    "sparse_row": (
        "__global__ void sparse_row(int* p, int* q) { for (int j = p[ID]; j < p[ID + 1]; ++j) q[ID] += j; }",
        None,
        (),
    ),
    "chase": ("__global__ void chase(int* p, int* q) { int j = ID; while (p[j] != j) j = p[j]; q[ID] = j; }", None, ()),
    "library": (
        '__global__ void library(double* p) { assert(p); p[ID] = sin(p[ID]) + pow(p[ID], 2.5); printf("%d", ID); }',
        None,
        (),
    ),
    "captures": ("__global__ void captures(int* p) { [&] { p[ID] = 1; }(); }", None, ()),
}
PRELUDE = """#include <cassert>
#include <cstdio>
#define ID int(blockIdx.x * blockDim.x + threadIdx.x)
struct Two { int a, b; };
"""


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    text = PRELUDE + "\n".join(kernel for kernel, _, _ in KERNELS.values())
    return analyze(tmp_path_factory.mktemp("refusals"), text, "-arch=sm_90", "-std=c++20", force="block:2")


@pytest.mark.xdist_group("refusals")
@pytest.mark.parametrize("name", KERNELS)
def test_reason(name, analysis):
    _, code, forbidden = KERNELS[name]
    kernel = analysis[name]
    assert kernel["refusals"] == dict.fromkeys(forbidden, code)
    assert kernel["legal"] == [strategy for strategy in BOTH if strategy not in forbidden]
    assert kernel["variant"] == (None if "block" in forbidden else "block:2")
    if "block" in forbidden:
        assert kernel["reason"].startswith(CAUSES[code])


def test_a_kernel_that_reads_its_signature_is_refused(tmp_path):
    kernels = analyze(tmp_path, "__global__ void k(char* p) { p[threadIdx.x] = __PRETTY_FUNCTION__[threadIdx.x]; }")
    assert kernels["k"]["refusals"] == dict.fromkeys(BOTH, "function-name")


def test_a_hazard_in_one_architecture_refuses_the_twin_in_all(tmp_path):
    text = """__global__ void k(int* p) { p[threadIdx.x] = 1;
#if __CUDA_ARCH__ == 800
  asm volatile("bar.sync 1, 64;");
#endif
}"""
    both = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"]
    assert analyze(tmp_path, text, *both, force="block:2")["k"]["refusals"] == dict.fromkeys(BOTH, "barrier")


def test_a_twin_that_does_not_compile_costs_no_other_kernel_its_own(tmp_path):
    text = """struct Unique { int* p; Unique(Unique&&) = default; };
__global__ void moved(Unique u) { u.p[threadIdx.x] = 1; }
__global__ void plain(int* p) { p[threadIdx.x] = 1; }"""
    kernels = analyze(tmp_path, text, force="block:2")
    assert (kernels["moved"]["variant"], kernels["moved"]["refusals"]["block"]) == (None, "twin-failed")
    assert kernels["plain"]["variant"] == "block:2"


@pytest.mark.parametrize(("architecture", "waits"), [("sm_75", 0), ("sm_80", 1)])
def test_a_block_twin_awaits_asynchronous_copies_where_there_are_any(architecture, waits, tmp_path):
    (tmp_path / "a.cu").write_text("""#include <cuda_pipeline_primitives.h>
__global__ void k(int* p) { __shared__ int s[64]; __pipeline_memcpy_async(s + threadIdx.x, p, 4); *p = s[1]; }""")
    command = [WRAPPER, f"-arch={architecture}", "-c", "--keep", "a.cu"]
    assert "coarsened as block:2" in run(command, cwd=tmp_path, force="block:2", log=1).stderr
    assert (tmp_path / "a.ptx").read_text().count("cp.async.wait_all") == waits


def test_a_launch_from_the_device_is_named(tmp_path):
    source = "__global__ void child(int* p) { *p = 1; }\n__global__ void parent(int* p) { child<<<1, 1>>>(p); }"
    reason = analyze(tmp_path, source, "-rdc=true", "-arch=sm_90")["parent"]["reason"]
    assert reason.endswith("(it launches a kernel from the device, kernels.cu:2) [parse-error]")

"""Programs that clang compiles otherwise than nvcc does. Each checks its own results."""

import pytest

from tests.driver.programs import verdicts, write
from tests.driver.test_clang import ARCH, build
from tests.driver.tools import CLANG, clang_flags, needs, runtime_flags
from tests.support import CLANGPASS, emulate, run, variants_run

pytestmark = needs(CLANG)
HEAD = '#include "check.h"\n#define ID (blockIdx.x * blockDim.x + threadIdx.x)\n'


def program(kernels, launches, expected):
    body = f"Array<int> a(512); int* p = a.dev; {launches}; for (int i = 0; i < 512; ++i) a[i] = {expected};"
    return f"{HEAD}{kernels}\nint main() {{ {body} VERIFY(a); return finish(); }}\n"


def helper_with(head, value):
    """Its kernel passes a null pointer, and a result that is aligned to 4."""
    helper = f"{head} {{ return (char*)0x1000 + 4 * ID + (optional ? 1000 : 0); }}"
    kernel = "__global__ void k(int* p, int* none) { p[ID] = (size_t)f(none, p, 64, 4) % 64; }"
    return program(f"{helper}\n{kernel}", "k<<<4, 128>>>(p, nullptr)", value)


F = "__device__ char* f(int* optional, int* needed, int stride, int alignment)"
PROGRAMS = {
    "restored macro in a pragma": (
        program(
            """#define PACKING 4
#pragma push_macro("PACKING")
#undef PACKING
#define PACKING 1
#pragma pop_macro("PACKING")
#pragma pack(push, PACKING)
struct Item { char tag; int value; };
#pragma pack(pop)
__global__ void k(int* p) { p[ID] = sizeof(Item); }""",
            "k<<<4, 128>>>(p)",
            "8",
        ),
        {"k": "thread:4"},
    ),
    "pragma in a raw string": (
        program(
            '#define N 4\n__device__ const char text[] = R"(\n#pragma unroll N\n)";\n'
            "__global__ void k(int* p) { p[ID] = text[16]; }",
            "k<<<4, 128>>>(p)",
            "'N'",
        ),
        {"k": "thread:4"},
    ),
    "pragma that cannot be resolved": (
        program(
            """#if __has_builtin(__assume)
#define PACKING 1
const int kOther = 1;
#else
#define PACKING 4
#endif
#pragma pack(push, PACKING)
struct Item { char tag; int value; };
#pragma pack(pop)
__global__ void k(int* p) { p[ID] = sizeof(Item); }""",
            "k<<<4, 128>>>(p)",
            "sizeof(Item)",
        ),
        {"k": "clang-only"},
    ),
    "macro with a pragma's name": (
        program(
            """#define pack(x) ((x) & 0xff)
#pragma pack(push)
#pragma pack(1)
#pragma pack(pop)
struct Item { char tag; int value; };
__global__ void k(int* p) { p[ID] = sizeof(Item); }""",
            "k<<<4, 128>>>(p)",
            "8",
        ),
        {"k": "clang-only"},
    ),
    "unnamed types": (
        program(
            """enum { kAdd = 3 };
__device__ enum { kOff, kOn } modes[512];
__global__ void first(int* p) { const int i = ID; p[i] = modes[i] + 5; }
template <class E> __global__ void add(int* p, E e) { p[ID] += e; }""",
            "first<<<4, 128>>>(p); add<<<4, 128>>>(p, kAdd)",
            "8",
        ),
        {"first": "clang-only", "add": "clang-only"},
    ),
    "under-aligned typedef": (
        program(
            """typedef int __attribute__((aligned(1))) Loose;
typedef const Loose* Words;
__device__ char zeros[4096];
__global__ void k(int* p, int start) { Words in = Words(zeros + start); p[ID] = in[threadIdx.x] + 1; }
template <class T> __global__ void t(int* p, T start) { T i = ID; Words in = Words(zeros + 1); p[i] += in[i]; }""",
            "k<<<4, 128>>>(p, 1); t<<<4, 128>>>(p, 1)",
            "1",
        ),
        {"k": "thread:4", "t": "thread:4"},
    ),
    "label": (helper_with(f'{F} asm("f_impl");\n{F}', "4 * i % 64"), {"k": "index-outside-body"}),
    "nonnull": (helper_with(f"__attribute__((hot, nonnull(2))) {F}", "4 * i % 64"), {"k": "index-outside-body"}),
    "alloc_align": (helper_with(f"[[gnu::alloc_align(4)]] {F}", "4 * i % 64"), {"k": "index-outside-body"}),
    "harmless attributes": (
        helper_with(f'[[nodiscard]] __attribute__((hot, visibility("default"))) {F}', "4 * i % 64"),
        {"k": "thread:4"},
    ),
    "cleanup in a system header": (
        program(
            """# 1 "library.h" 1 3
__device__ inline void count(int** calls) { atomicAdd(*calls, 1); }
__device__ inline int traced(int* calls) { __attribute__((cleanup(count))) int* held = calls; return 1; }
# 9 "a.cu" 2
__global__ void k(int* p) { traced(p); }""",
            "k<<<4, 128>>>(p)",
            "a[i] + (i ? 0 : 512)",
        ),
        {"k": "clang-only"},
    ),
    "references to an index": (
        program(
            """__device__ int kind(const unsigned&) { return 1; }
__device__ int kind(unsigned&&) { return 2; }
template <class T> constexpr int kConst = std::is_const<std::remove_reference_t<T>>::value;
__global__ void chosen(int* p) { p[ID] = kind(!p ? threadIdx.y : threadIdx.x); }
__global__ void bound(int* p) { auto&& t = (0, threadIdx.x); p[ID] += kConst<decltype(t)>; }
__global__ void asked(int* p) { p[ID] += kConst<decltype((threadIdx.x))>; }
__global__ void plain(int* p) { decltype(threadIdx.x) t = threadIdx.x; p[ID] += kind(t + 0); }""",
            "chosen<<<4, 128>>>(p); bound<<<4, 128>>>(p); asked<<<4, 128>>>(p); plain<<<4, 128>>>(p)",
            "4",
        ),
        {**dict.fromkeys(("chosen", "bound", "asked"), "clang-only"), "plain": "thread:4"},
    ),
    "index given to a template's functor": (
        program(
            """struct Kind {
  __device__ int operator()(const unsigned&) const { return 1; }
  __device__ int operator()(unsigned&&) const { return 2; }
};
template <class F> __global__ void k(int* p, F f) { p[ID] = f(threadIdx.x); }""",
            "k<<<4, 128>>>(p, Kind{})",
            "2",
        ),
        {"k": "clang-only"},
    ),
    "lambda that stays in its thread": (
        program("__global__ void k(int* p) { auto f = [&] { return ID; }; p[f()] = f(); }", "k<<<4, 128>>>(p)", "i"),
        {"k": "thread:4"},
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_pitfall(name, tmp_path):
    source, expected = PROGRAMS[name]
    assert verdicts(build(write(tmp_path, {"a.cu": source}), "a.cu", "-w", force="thread:4", log=1).stderr) == expected
    assert variants_run(emulate(tmp_path / "a.out")).count("thread4") == [*expected.values()].count("thread:4")


def test_a_files_own_launch_function_still_runs(tmp_path):
    own = """#include <dlfcn.h>
int launches;
extern "C" __attribute__((weak)) cudaError_t cudaLaunchKernel(
    const void* f, dim3 grid, dim3 block, void** given, size_t bytes, cudaStream_t stream) {
  ++launches;
  return ((cudaError_t (*)(const void*, dim3, dim3, void**, size_t, cudaStream_t))
      dlsym(RTLD_NEXT, "cudaLaunchKernel"))(f, grid, block, given, bytes, stream);
}
__global__ void k(int* p) { p[ID] = 2; }"""
    write(tmp_path, {"a.cu": program(own, "k<<<4, 128>>>(p); EXPECT(launches == 1)", "2")})
    command = [CLANGPASS, CLANG, *clang_flags(), ARCH, "a.cu", "-w", *runtime_flags()]
    assert "the file defines cudaLaunchKernel" in run(command, cwd=tmp_path, emulate=1, strict=0).stderr
    assert variants_run(emulate(tmp_path / "a.out")) == [None]

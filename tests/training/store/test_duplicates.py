"""Kernels that differ only in their names are one; any other difference makes two."""

import pytest

from clangpass.frontend.libclang import Unit
from clangpass.frontend.source import Source
from tests.support import run
from training.kernels.reading.outline import Outline
from training.kernels.reading.renaming import Renamer

pytestmark = pytest.mark.xdist_group("corpus-duplicates")


def kernel(body, before="", parameters="float* a, int n"):
    return f"{before}\n__global__ void k({parameters}) {{ {body} }}"


def each(template, *fillings):
    return tuple(template.replace("$", filling) for filling in fillings)


FILLER = "a[n] += a[n + 1];" * 150
PAIR = "struct P { float u, v; __device__ float first() { return u; } };"
SAME = {
    "names, spacing and comments": (
        kernel("int i = threadIdx.x; if (i < n) a[i] *= 2;"),
        "static __global__ void other(float*x,int y){ // twice\n int z=threadIdx.x;\n\n if(z<y) x[z]*=2; }",
    ),
    "macros": (kernel("a[0] = 16;"), kernel("a[0] = TILE;", "#define TILE 16")),
    "a name used twice": each(kernel("for (int i = 0; i < n; ++i) a[i]++; for (int $ = n; $--;) a[$]--;"), "i", "j"),
    "a helper's name": each(kernel("a[0] = $(a[1]);", "__device__ float $(float $_) { return -$_; }"), "f", "negate"),
    "a helper's namespace": (
        kernel("a[0] = f();", "__device__ int f() { return 3; }"),
        kernel("a[0] = lib::g();", "namespace lib { __device__ int g() { return 3; } }"),
    ),
    "a prototype": tuple(
        kernel("a[0] = f();", f"{each} __device__ int f() {{ return 3; }}") for each in ("", "__device__ int f();")
    ),
    "unused neighbours": (kernel("a[0] = 1;"), kernel("a[0] = 1;", "struct S {}; __device__ void n() {} int a;")),
    "a class's names": each(
        kernel(
            "$S s(2); a[0] = s.$get() + s.$v;",
            "struct $S { int $v; __device__ $S(int x) : $v(x) {} __device__ int $get(); };"
            "__device__ int $S::$get() { return $v; }",
        ),
        "one",
        "two",
    ),
    "globals": each(
        kernel("$T x = $c[$E]; a[0] = x;", "typedef float $T; __constant__ $T $c[4]; enum { $E = 2 };"), "one", "two"
    ),
    "labels and lambdas": each(
        kernel("auto $f = [n](int $x) { return $x + n; }; $l: if (a[$f(1)]--) goto $l;"), "p", "q"
    ),
    "a variable named as an attribute": each(kernel("__shared__ float $[4]; $[n] = 1; a[0] = $[0];"), "shared", "s"),
    "asserts": each(kernel("assert($ > 0); a[0] = $;", parameters="float* a, int $"), "n", "count"),
    "a template helper": each(
        kernel("a[0] = $(n);", "template <class $T> __device__ $T $($T x) { return x * x; }"), "f", "g"
    ),
    "a template": each("template <class $T, int $N> __global__ void $k($T* $a) { $a[threadIdx.x] = $N; }", "p", "q"),
}
DIFFERENT = {
    "a constant": each(kernel("a[0] = $;"), "100", "101"),
    "a real constant": each(kernel("a[0] = $;"), "0.5f", "0.25f"),
    "an operator": each(kernel("a[0] = n $ 2;"), "+", "-"),
    "where an operator ends": each(kernel("int m = a[1]; a[0] = n$m; a[1] = n + 2 * m;"), "++ + ", " + ++"),
    "a type": each(kernel("a[0] = n;", parameters="$* a, int n"), "int", "unsigned"),
    "a library function": each(kernel("a[0] = $(a[1]);"), "sinf", "cosf"),
    "a built-in": each(kernel("a[$] = 0;"), "threadIdx.x", "blockIdx.x"),
    "an axis named as a variable": each(kernel("int $ = threadIdx.$; a[$] = 0;"), "x", "y"),
    "which variable": each(kernel("int m = a[1]; a[$] = n - m;"), "n", "m"),
    "the end of a long kernel": each(kernel(f"{FILLER} a[0] = $;"), "n", "-n"),
    "a helper's helper": each(
        kernel("a[0] = g();", "__device__ int f() { return $; } __device__ int g() { return f(); }"), "1", "2"
    ),
    "a helper defined later": each(
        kernel("a[0] = f();", "__device__ int f();") + "__device__ int f() { return $; }", "1", "2"
    ),
    "a default argument": each(
        kernel("a[0] = f();", "__device__ int f(int = $); __device__ int f(int x) { return x; }"), "1", "2"
    ),
    "which member": each(kernel("P p{a[0], a[1]}; a[2] = p.$;", PAIR), "u", "v"),
    "which member of a template": each(
        kernel("P<int> p{n, 1}; a[2] = p.$;", "template <class T> struct P { T u, v; };"), "u", "v"
    ),
    "the order of members": each(
        kernel(
            "P p{1, 2}; a[0] = f(p);", "struct P { int $; }; template <class T> __device__ int f(T p) { return p.u; }"
        ),
        "u, v",
        "v, u",
    ),
    "a member's type": each(kernel("a[0] = p->u;", "struct P { $ u; };", "float* a, P* p"), "int", "short"),
    "packing": each(
        kernel(
            "a[0] = p->u;", "#pragma pack(push, $)\nstruct P { char c; int u; };\n#pragma pack(pop)", "float* a, P* p"
        ),
        "1",
        "4",
    ),
    "a destructor": each(
        kernel("S s{a};", "struct S { float* p; __device__ ~S(); }; __device__ S::~S() { *p = $; }"), "1", "2"
    ),
    "an alias": each(kernel("a[0] = T(n) / 2;", "using T = $;"), "int", "float"),
    "a named constant": each(kernel("a[0] = N;", "constexpr int M = $; const int N = M;"), "1", "2"),
    "an enumerator": each(kernel("a[0] = B;", "enum E { A = $, B };"), "1", "2"),
    "an array's length": each(kernel("__shared__ float s[N]; s[n] = 1; a[0] = s[0];", "const int N = $;"), "8", "9"),
    "a variable's memory": each(kernel("a[0] = c[n];", "$ float c[4];"), "__constant__", "__device__"),
    "launch bounds": each("const int N = $; __global__ void __launch_bounds__(N) k(int* a) { *a = 0; }", "64", "128"),
    "unrolling": each(kernel("\n#pragma unroll U\nfor (int i = 0; i < n; ++i) a[i]++;", "const int U = $;"), "2", "4"),
    "an operator of the user's": each(
        kernel("a[0] = (P{} + P{});", PAIR + "__device__ int operator+(P, P) { return $; }"), "1", "2"
    ),
    "an operator that a template finds later": each(
        kernel(
            "a[0] = f(P{});",
            "template <class T> __device__ int f(T x) { return -x; }"
            + PAIR
            + "__device__ int operator-(P) { return $; }",
        ),
        "1",
        "2",
    ),
    "a helper that a template finds later": each(
        kernel(
            "a[0] = f(P{});",
            "template <class T> __device__ int f(T x) { return g(x); }" + PAIR + "__device__ int g(P) { return $; }",
        ),
        "1",
        "2",
    ),
    "a specialisation": each(
        kernel(
            "a[0] = f<1>();",
            "template <int> __device__ int f() { return 0; } template <> __device__ int f<1>() { return $; }",
        ),
        "1",
        "2",
    ),
    "a helper by another name": each(
        kernel("a[0] = f();", "namespace lib { __device__ int f() { return $; } } using lib::f;"), "1", "2"
    ),
    "inline assembly": each(kernel('asm("$.s32 %0, %0, 2;" : "+r"(n)); a[0] = n;'), "add", "sub"),
    "a launched kernel": each(kernel("child<<<1, 1>>>(a);", "__global__ void child(float* a) { *a = $; }"), "1", "2"),
}


@pytest.fixture(scope="module")
def hashes(tmp_path_factory):
    """All in one file, which nvcc must accept. Of each namespace, the last kernel counts."""
    folder = tmp_path_factory.mktemp("duplicates")
    texts = list(dict.fromkeys(text for pair in (*SAME.values(), *DIFFERENT.values()) for text in pair))
    scopes = "".join(f"namespace case{number} {{\n{text}\n}}\n" for number, text in enumerate(texts))
    (folder / "all.cu").write_text(f"#include <assert.h>\n{scopes}")
    run(["nvcc", "-arch=sm_90", "-rdc=true", "-ptx", "--keep", "all.cu"], cwd=folder)
    outline = Outline(Unit(Source.read(folder / "all.cpp1.ii"), "c++17"))
    renamer, kernels = Renamer(outline), (each for each in outline.declarations if each.is_kernel)
    return {texts[int(each.scope[0].removeprefix("case"))]: renamer.content_hash([each]) for each in kernels}


@pytest.mark.parametrize("difference", SAME)
def test_duplicates(hashes, difference):
    first, second = SAME[difference]
    assert first != second
    assert hashes[first] == hashes[second]


@pytest.mark.parametrize("difference", DIFFERENT)
def test_not_duplicates(hashes, difference):
    first, second = DIFFERENT[difference]
    assert hashes[first] != hashes[second]


def test_the_hash_is_that_of_published_results(hashes):
    """Results name public kernels by it, so another rule of hashing needs a new format."""
    assert hashes[SAME["names, spacing and comments"][0]] == "2461691013a168b1439fdf5b573ea55e"

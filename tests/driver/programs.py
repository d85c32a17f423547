"""Small programs, and what a build says about them."""

import re
import shutil

from tests.support import CASES, CLANGPASS, WRAPPER, run

KERNEL = "__global__ void twice(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }\n"
PROGRAM = f"""#include <cstdio>\n{KERNEL}
int main() {{ int* p; cudaMalloc(&p, 2048); twice<<<8, 64>>>(p); puts("PASS"); }}
"""
MAIN = """#include "check.h"
__global__ void twice(int*);
static __global__ void add(int* p) { p[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
int main() {
  Array<int> a(512);
  twice<<<8, 64>>>(a.dev);
  add<<<8, 64>>>(a.dev);
  for (int i = 0; i < 512; ++i) a[i] = 2 * a[i] + 1;
  VERIFY(a);
  return finish();
}
"""
WARNINGS = """#include "value.h"
__global__ void plain(int* p) {
  int unused;
  p[threadIdx.x] = VALUE;
}
template <class T> __global__ void generic(T* p) { T idle; *p = threadIdx.x >= 0; } __device__ void f() { int spare; }
void launch() { generic<<<1, 1>>>((int*)0); }
"""
EMPTY_PROFILE = '{"format": 1, "entries": [], "processes": {}}'


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def write_program(folder):
    shutil.copy(CASES / "hazards" / "check.h", write(folder, {"twice.cu": KERNEL, "main.cu": MAIN}))
    return folder


def verdicts(log):
    """Each kernel's twins, or its reason code."""
    found = re.findall(r"kernel '(.*?)' (?:coarsened as (.*?): |left alone: .*\[(.*)\])", log)
    return {name: twins or code for name, twins, code in found}


def compiled(folder, *arguments, **variables):
    return verdicts(run([WRAPPER, "-arch=sm_90", "-c", *arguments], cwd=folder, log=1, **variables).stderr)


def observed(folder, compiler, arguments, **variables):
    """What a user sees of a build in a fresh copy of the folder, and whether it made twins."""
    copy = folder.parent / f"{folder.name}-copy"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(folder, copy)
    done = run([*compiler, *arguments], cwd=copy, check=False, force="block:4", **variables)
    paths = [path for path in copy.rglob("*") if path.is_file()]
    files = {str(path.relative_to(copy)): path.read_bytes() if path.suffix in (".cu", ".d") else "" for path in paths}
    output = re.sub(r"Compile time = .*|tmpxft_\w+", "", done.stdout + "|" + done.stderr)
    has_twins = any(b"_clangpass_block4" in path.read_bytes() for path in paths if path.suffix in (".o", ".out"))
    return (done.returncode, re.sub(r"/clangpass-\w+", "", output), files), has_twins


def as_plain(folder, arguments, compiler="nvcc", **variables):
    """Builds both ways, which must look alike. The wrapper's exit status, and whether it made twins."""
    plain, _ = observed(folder, [compiler], arguments, **variables)
    wrapped, has_twins = observed(folder, [CLANGPASS, compiler], arguments, **variables)
    assert wrapped == plain
    return wrapped[0], has_twins

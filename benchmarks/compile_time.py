"""The wrapper's compile time against plain nvcc's, in alternating runs on one core."""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from clangpass.support.arguments import positive
from clangpass.support.toolkit import find_nvcc

_ROOT = Path(__file__).parents[1]
_WRAPPER = str(Path(sys.executable).with_name("clangpass-nvcc"))
_KERNEL = """__global__ void saxpy{0}(int n, float a, const float* x, float* y) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i] + {0};
}}
void launch{0}(int n, const float* x, float* y) {{ saxpy{0}<<<(n + 255) / 256, 256>>>(n, 2, x, y); }}
"""
_THRUST = """#include <thrust/device_vector.h>
#include <thrust/reduce.h>
float total(const thrust::device_vector<float>& values) { return thrust::reduce(values.begin(), values.end()); }
"""
_SM_90 = ["-arch=sm_90"]


def _kernels(count: int) -> str:
    return "#include <cstdio>\n" + "".join(map(_KERNEL.format, range(count)))


_FILES = {
    "small": ("2 kernels", _kernels(2), _SM_90),
    "no-arch": ("2 kernels, no `-arch`", _kernels(2), []),
    "case": ("`saxpy_float.cu` of the tests", '#include "speed/saxpy_float.cu"\n', [*_SM_90, f"-I{_ROOT}/tests/cases"]),
    "thrust": ("2 kernels and Thrust", _THRUST + _kernels(2), _SM_90),
    "10": ("10 kernels", _kernels(10), _SM_90),
    "100": ("100 kernels", _kernels(100), _SM_90),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compile_time", description=__doc__)
    parser.add_argument("--runs", type=positive, default=5, help="rounds, of which the median counts (default: 5)")
    parser.add_argument("--files", nargs="*", choices=_FILES, default=list(_FILES), help="default: all")
    options = parser.parse_args()
    for package in ("clangpass", "ir_features", "predictor", "runtime_hook"):
        compileall.compile_dir(_ROOT / package, quiet=2)  # as pip does when it installs
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory(prefix="clangpass-") as scratch:
        os.chdir(scratch)
        os.environ.update(CLANGPASS_CACHE_DIR=f"{scratch}/cache", CLANGPASS_STRICT="1")
        print("| File | nvcc | Never seen | Seen before |\n|---|---:|---:|---:|")
        for name in options.files:
            print(_row(*_FILES[name], options.runs), flush=True)
        Path("main.cu").write_text("int main() {}\n")
        _seconds([find_nvcc(), "-c", "main.cu"])
        for name, words in (("`--version`", ["--version"]), ("A link", ["main.o"])):
            added = [_seconds([_WRAPPER, *words]) - _seconds([find_nvcc(), *words]) for _ in range(5 * options.runs)]
            print(f"\n{name} takes {1000 * statistics.median(added):.0f} ms longer.", end="")
        print()


def _row(title: str, text: str, flags: list[str], runs: int) -> str:
    Path("a.cu").write_text(_kernels(1))
    _seconds([_WRAPPER, *flags, "-c", "a.cu"])  # the toolkit's headers may be cached
    rounds = []
    for run in range(runs):
        Path("a.cu").write_text(f"{text}int edition = {run};\n")
        before, unseen, seen, after = (
            _seconds([compiler, *flags, "-c", "a.cu"]) for compiler in (find_nvcc(), _WRAPPER, _WRAPPER, find_nvcc())
        )
        rounds.append((plain := (before + after) / 2, unseen / plain, seen / plain))
    return "| {} | {:.2f} s | {:.2f}x | {:.2f}x |".format(title, *map(statistics.median, zip(*rounds, strict=True)))


def _seconds(words: Sequence[str]) -> float:
    start = time.perf_counter()
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


if __name__ == "__main__":
    main()

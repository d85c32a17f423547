"""The wrapper's compile time against plain nvcc's, in alternating runs on one core."""

import argparse
import compileall
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from clangpass.support.arguments import positive
from clangpass.support.cache.store import ANALYSES
from clangpass.support.toolkit import find_nvcc
from ir_features.cache_root import cache_root

_ROOT = Path(__file__).parents[1]
_SPEED = _ROOT / "tests" / "cases" / "speed"
_CLANGPASS = str(Path(sys.executable).with_name("clangpass"))
_WRAPPER = f"{_CLANGPASS}-nvcc"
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
    "case": ("`saxpy_float.cu` of the tests", (_SPEED / "saxpy_float.cu").read_text(), [*_SM_90, f"-I{_SPEED}"]),
    "thrust": ("2 kernels and Thrust", _THRUST + _kernels(2), _SM_90),
    "10": ("10 kernels", _kernels(10), _SM_90),
    "100": ("100 kernels", _kernels(100), _SM_90),
    "1000": ("1,000 kernels", _kernels(1000), _SM_90),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compile_time", description=__doc__)
    parser.add_argument("--runs", type=positive, default=5, help="rounds, of which the median counts (default: 5)")
    parser.add_argument(
        "--files", nargs="*", choices=_FILES, default=list(_FILES)[:-1], help="default: all but the last"
    )
    parser.add_argument("--cpu", action="store_true", help="count CPU time, as suits a machine that is shared")
    options = parser.parse_args()
    seconds = partial(_seconds, _cpu_time if options.cpu else time.perf_counter)
    for package in ("clangpass", "ir_features", "predictor", "runtime_hook"):
        compileall.compile_dir(_ROOT / package, quiet=2)  # as pip does when it installs
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory(prefix="clangpass-") as scratch:
        os.chdir(scratch)
        os.environ.update(CLANGPASS_CACHE_DIR=f"{scratch}/cache", CLANGPASS_STRICT="1")
        print("| File | nvcc | Never seen | Seen before | One kernel edited | `analyze`, over a wrapped build |")
        print("|---|---:|---:|---:|---:|---:|")
        for name in options.files:
            print(_row(*_FILES[name], options.runs, seconds), flush=True)
        Path("main.cu").write_text("int main() {}\n")
        seconds([find_nvcc(), "-c", "main.cu"])
        for name, words in (("`--version`", ["--version"]), ("A link", ["main.o"])):
            added = [seconds([_WRAPPER, *words]) - seconds([find_nvcc(), *words]) for _ in range(5 * options.runs)]
            print(f"\n{name} takes {1000 * statistics.median(added):.0f} ms longer.", end="")
        print()


def _row(title: str, text: str, flags: list[str], runs: int, seconds: Callable[[Sequence[str]], float]) -> str:
    def compile_with(compiler: str, source: str) -> float:
        Path("a.cu").write_text(source)
        return seconds([compiler, *flags, "-c", "a.cu"])

    def forget() -> None:
        """All but the toolkit's headers and the hook."""
        shutil.rmtree(cache_root() / ANALYSES.name, ignore_errors=True)

    compile_with(_WRAPPER, _kernels(1))
    rounds = []
    for _ in range(runs):
        forget()
        before, unseen, seen = (compile_with(each, text) for each in (find_nvcc(), _WRAPPER, _WRAPPER))
        edited = compile_with(_WRAPPER, text.replace("a * x[i] + y[i]", "a * x[i] - y[i]", 1))
        plain = (before + compile_with(find_nvcc(), text)) / 2
        forget()
        analysed = seconds([_CLANGPASS, "analyze", "a.cu", "--", *flags])
        rounds.append((plain, unseen / plain, seen / plain, edited / plain, analysed / unseen))
    plain, *ratios = map(statistics.median, zip(*rounds, strict=True))
    return f"| {title} | {plain:.2f} s | {' | '.join(f'{each:.2f}x' for each in ratios)} |"


def _seconds(clock: Callable[[], float], words: Sequence[str]) -> float:
    start = clock()
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
    return clock() - start


def _cpu_time() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


if __name__ == "__main__":
    main()

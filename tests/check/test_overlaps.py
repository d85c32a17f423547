"""The check tries arrays that overlap, so it finds a twin whose test of ranges is wrong."""

import re
import shutil
import sys

from tests.support import ROOT, run

BODIES = [
    "for (int k = 0; k < n; ++k) c[i] += a[i * n + k];",
    "for (int k = 0; k < n; ++k) c[i] += a[k * n + i] * b[k];",
    "for (int k = 0; k < n; ++k) { c[i] += a[k]; b[i] -= a[k]; }",
    "for (int k = 0; k < n; ++k) c[k * n + i] = a[k * n + i] + 1;",
    "p[i].u += q[i].v; p[i].v += q[i].u;",
]


def test_a_twin_that_takes_all_ranges_to_be_apart_is_dropped(tmp_path):
    for package in ("clangpass", "runtime_hook"):
        shutil.copytree(ROOT / package, tmp_path / package)
    header = tmp_path / "runtime_hook" / "ranges.cuh"
    header.write_text(header.read_text().replace("one.is_known & other.is_known & is_clear", "true"))
    head = "(int* a, int* b, int* c, Pair* p, Pair* q, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x;"
    kernels = (f"__global__ void k{number}{head} {body} }}" for number, body in enumerate(BODIES))
    (tmp_path / "k.cu").write_text("\n".join(["struct Pair { int u, v; };", *kernels]))
    command = [sys.executable, "-m", "clangpass", "nvcc", "-arch=sm_90", "-c", "k.cu"]
    log = run(
        command, cwd=tmp_path, force="remap", log=1, strict=0, cache_size=0, PYTHONPATH=f"{tmp_path}:{ROOT}"
    ).stderr
    assert re.findall(r"kernel '\w+' .*?(\[.*\]|forced)$", log, re.MULTILINE) == ["[twin-differs]"] * len(BODIES)

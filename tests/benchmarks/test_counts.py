"""The report without a GPU."""

import json
import shutil
import sys

import pytest

from benchmarks import counts
from benchmarks.compiler import KERNELS
from predictor.candidates import CANDIDATES
from predictor.gpus import GPUS
from tests.support import ROOT, run

LARGEST_L2_BYTES = max(gpu.l2_mib for gpu in GPUS) * 2**20


def by_name(records):
    return {record["name"]: record for record in records}


def kernels_in(folder):
    return by_name(json.loads((folder / "counts.json").read_text())["kernels"])


def full_sizes(folder):
    return {name: int(size) for name, size in map(str.split, run([folder / "bench", "--list"]).stdout.splitlines())}


def test_counts_are_per_logical_thread(folder):
    variants = by_name(kernels_in(folder)["saxpy"]["variants"])
    assert list(variants) == ["original", "default", "block:4", "thread:2"]
    assert {variant["output"] for variant in variants.values()} == {"identical"}
    original = variants["original"]["counts"]
    assert (original["global_loads"], original["sectors"], original["load_rounds"]) == (2, 3 * 4 / 32, 1)
    assert variants["block:4"]["counts"]["load_rounds"] == 1 / 4
    assert variants["thread:2"]["counts"]["load_rounds"] == 1 / 2
    assert variants["block:4"]["counts"]["registers"] > original["registers"] > 0
    assert variants["default"]["ran"].startswith("the original: ")


def test_counts_are_never_called_speedups(built):
    folder, printed = built
    saved = (folder / "counts.json").read_text()
    assert "counts per logical thread" in printed
    assert "the default build picks" in printed
    assert "speedup" not in printed
    assert '"ratio"' not in saved
    assert (json.loads(saved)["format"], json.loads(saved)["kind"]) == (1, "counts")


def test_a_refused_kernel_shows_its_reason(built):
    folder, printed = built
    waits = kernels_in(folder)["waits"]
    assert list(by_name(waits["variants"])) == ["original", "default"]
    assert list(waits["refused"]) == ["block:4", "thread:2"]
    assert "may wait for another thread [may-wait]: block:4 thread:2" in printed


def test_a_twin_that_did_not_run_has_no_counts(folder):
    shutil.copyfile(folder / "saxpy.original.so", folder / "saxpy.forced.so")
    report = counts.count(folder, "sm_90")
    assert by_name(report["kernels"][0]["variants"])["block:4"]["counts"] is None
    row = next(line for line in counts.table(report) if line.startswith("  block:4"))
    assert "ran the original: the launch did not pass the hook" in row


def test_the_full_size_is_beyond_every_l2_cache(folder):
    assert full_sizes(folder)["saxpy"] > LARGEST_L2_BYTES


@pytest.mark.full
def test_the_whole_benchmark(tmp_path):
    run([sys.executable, "-m", "benchmarks", "--counts", "--folder", tmp_path], cwd=ROOT)
    kernels = kernels_in(tmp_path)
    assert set(kernels) == {source.stem for source in KERNELS.glob("*.cu")}
    for kernel in kernels.values():
        forced = kernel["variants"][2:]
        assert sorted([*by_name(forced), *kernel["refused"]]) == sorted(CANDIDATES)
        assert all(variant["valid"] for variant in kernel["variants"])
    assert [name for name, size in full_sizes(tmp_path).items() if size <= LARGEST_L2_BYTES] == ["nbody"]
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 20 * 2**20

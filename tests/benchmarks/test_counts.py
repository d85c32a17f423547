"""The report without a GPU."""

import json
import shutil
import sys

import pytest

from benchmarks import counts
from benchmarks.compiler import KERNELS
from benchmarks.count_tables import tables
from benchmarks.variants import usual_variants
from predictor.candidates import CANDIDATES
from predictor.gpus import GPUS
from tests.support import ROOT, run

LARGEST_L2_BYTES = max(gpu.l2_mib for gpu in GPUS) * 2**20
pytestmark = pytest.mark.xdist_group("benchmarks")


def by_name(records):
    return {record["name"]: record for record in records}


def kernels_in(folder):
    return by_name(json.loads((folder / "counts.json").read_text())["kernels"])


def full_sizes(folder):
    return {name: int(size) for name, size in map(str.split, run([folder / "bench", "--list"]).stdout.splitlines())}


def test_counts_are_per_logical_thread(folder):
    variants = by_name(kernels_in(folder)["saxpy"]["variants"])
    assert list(variants) == [
        "original",
        "default",
        "block:4",
        "thread:2",
        "thread:2,loop",
        "expert.vector4",
        "library.moody",
    ]
    assert {variant["output"] for variant in variants.values()} == {"identical"}
    original = variants["original"]["counts"]
    assert (original["global_loads"], original["sectors"], original["load_rounds"]) == (2, 3 * 4 / 32, 1)
    expert = variants["expert.vector4"]["counts"]
    assert (expert["global_loads"], expert["global_stores"], expert["shared_loads"]) == (2 / 4, 1 / 4, 0)
    assert variants["library.moody"]["counts"]["global_loads"] == 2  # of its two launches together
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
    assert (json.loads(saved)["format"], json.loads(saved)["kind"]) == (2, "counts")


def test_a_refused_kernel_shows_its_reason(built):
    folder, printed = built
    waits = kernels_in(folder)["waits"]
    assert list(by_name(waits["variants"])) == ["original", "default"]
    assert list(waits["refused"]) == ["block:4", "thread:2", "thread:2,loop"]
    assert "may wait for another thread [may-wait]: block:4 thread:2" in printed


def test_the_summary_is_of_what_the_full_size_runs(folder):
    kernels = kernels_in(folder)
    assert kernels["saxpy"]["full_size_pick"] in CANDIDATES
    assert kernels["waits"]["full_size_pick"].startswith("the original: ")


@pytest.mark.parametrize(
    ("pick", "sectors", "wasteful"),
    [
        ("block:4", "0.375", "none"),
        ("thread:2,loop", "0.375 -> 0.75 MORE", "saxpy"),
        ("block:16", "0.375 -> -", "none"),
    ],
)
def test_a_pick_that_touches_more_sectors_is_flagged(folder, pick, sectors, wasteful):
    report = json.loads((folder / "counts.json").read_text())
    report["kernels"][0]["full_size_pick"] = pick
    lines = list(tables(report))
    cells = [cell.strip() for cell in next(line for line in lines if line.startswith("| saxpy")).split("|")]
    assert (cells[2], cells[7]) == (pick, sectors)
    assert any(line.endswith(f"than the original: {wasteful}") for line in lines)
    assert lines[-1].endswith("not counted: saxpy") == sectors.endswith("-")


def test_a_twin_that_did_not_run_has_no_counts(folder):
    shutil.copyfile(folder / "saxpy.original.so", folder / "saxpy.forced.so")
    report = counts.count(folder, "sm_90")
    assert by_name(report["kernels"][0]["variants"])["block:4"]["counts"] is None
    row = next(line for line in tables(report) if line.startswith("  block:4"))
    assert "ran the original: the launch did not pass the hook" in row


def test_the_full_size_is_beyond_every_l2_cache(folder):
    assert full_sizes(folder)["saxpy"] > LARGEST_L2_BYTES


@pytest.mark.full
def test_the_whole_benchmark(tmp_path):
    run([sys.executable, "-m", "benchmarks", "--counts", "--folder", tmp_path], cwd=ROOT)
    kernels = kernels_in(tmp_path)
    assert set(kernels) == {source.stem for source in KERNELS.glob("*.cu")}
    for name, kernel in kernels.items():
        twins = [variant["name"] for variant in kernel["variants"] if variant["role"] in ("forced", "loop")]
        assert sorted([*twins, *kernel["refused"]]) == sorted(map(str, usual_variants(KERNELS / f"{name}.cu")))
        assert all(variant["valid"] or variant["ran"].startswith("the original: ") for variant in kernel["variants"])
        assert kernel["full_size_pick"]
    rivals = [
        each for kernel in kernels.values() for each in kernel["variants"] if each["role"] in ("expert", "library")
    ]
    assert len(rivals) == len(list(KERNELS.glob("*/*.cu")))
    assert [name for name, size in full_sizes(tmp_path).items() if size <= LARGEST_L2_BYTES] == ["nbody"]
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 48 * 2**20


@pytest.mark.full
def test_a_file_that_does_not_compile_costs_only_itself(tmp_path):
    (tmp_path / "broken.cu").write_text("__global__ void k() { undeclared(); }")
    arguments = [tmp_path / "broken.cu", "copy", "--variant=block:2", "--counts", "--folder", tmp_path]
    done = run([sys.executable, "-m", "benchmarks", *arguments], cwd=ROOT, check=False)
    kernels = kernels_in(tmp_path)
    assert done.returncode == 2
    assert "undeclared" in done.stderr
    assert (kernels["broken"]["variants"], kernels["broken"]["failed"]["original"]) == ([], "its build failed")
    assert [variant["valid"] for variant in kernels["copy"]["variants"]] == [True] * 3

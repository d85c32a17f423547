"""The timing path, rehearsed on the emulator. No test depends on how long anything takes."""

import json
import shutil
import statistics
import sys
from itertools import groupby

import pytest

from benchmarks import counts
from benchmarks.compiler import KERNELS, Compiler
from benchmarks.runner.results import exit_status
from ir_features.emulator import run_program
from tests.support import environment, run

pytestmark = pytest.mark.xdist_group("benchmarks")


def rehearse(folder, *arguments, count=False, faults=False, **variables):
    done = run_program(
        [folder / "bench", *arguments], gpu="sm_90", count=count, capture_output=True, env=environment(**variables)
    )
    assert bool(done.fault) == faults
    return done


def saved(folder):
    return json.loads((folder / "times.json").read_text())


def saxpy_variants(folder):
    return {variant["name"]: variant for variant in saved(folder)["kernels"][0]["variants"]}


def summary(name, printed):
    """A row's figures, by heading."""
    headings, row = row_of("kernel ", printed), row_of(name + " ", printed)
    return dict(zip(headings[28:].split()[:10], row[28:].split(), strict=False))


def as_number(cell):
    return float(cell[:-1]) / (100 if cell.endswith("%") else 1)


def change_entries(folder, change):
    path = folder / "manifest.json"
    fields = json.loads(path.read_text())
    fields["benchmarks"]["saxpy"]["entries"] = change(fields["benchmarks"]["saxpy"]["entries"])
    path.write_text(json.dumps(fields))


def row_of(name, printed):
    return next(line for line in printed.splitlines() if line.strip().startswith(name))


@pytest.fixture(scope="module")
def adjustable_twin(built, tmp_path_factory):
    """saxpy's forced library, with its factor taken from the variable FACTOR."""
    source = tmp_path_factory.mktemp("adjustable") / "saxpy.cu"
    text = (KERNELS / "saxpy.cu").read_text().replace("2.5f", 'strtof(getenv("FACTOR"), nullptr)')
    source.write_text(text)
    library = source.with_suffix(".so")
    Compiler(("sm_90",), built[0] / "libcudart.so.13").build_forced(
        source, library, ["block:4", "thread:2", "thread:2,loop"]
    )
    return library


def test_a_rehearsal_says_that_its_times_mean_nothing(folder):
    done = rehearse(folder, "--repeats", "5")
    assert (done.returncode, done.stderr) == (0, "")
    assert "mean nothing" in done.stdout.splitlines()[0]
    assert "speedup" not in done.stdout
    report = json.loads((folder / "times.json").read_text())
    assert (report["format"], report["kind"]) == (2, "rehearsal")
    assert report["command"] == [str(folder / "bench"), "--repeats", "5"]
    assert report["gpu"]["name"] == "clangpass emulator sm_90"
    assert report["gpu"]["driver_cuda"].startswith("13.")
    assert report["build"]["architectures"] == "sm_90"

    variants = saxpy_variants(folder)
    for variant in variants.values():
        low, median, high = statistics.quantiles(variant["samples_us"], method="inclusive")
        assert len(variant["samples_us"]) == 5
        assert variant["median_us"] == pytest.approx(median)
        assert variant["spread"] == pytest.approx((high - low) / median)
    ratios = {name: variants["original"]["median_us"] / variant["median_us"] for name, variant in variants.items()}
    assert variants["block:4"]["ratio"] == pytest.approx(ratios["block:4"])
    assert variants["default"]["ratio"] == pytest.approx(min(ratios["default"], 1))
    assert variants["expert.vector4"]["output"] == variants["library.moody"]["output"] == "identical"
    assert report["kernels"][0]["streamed_bytes"] == 3 * 4 * 8192

    default, best = min(ratios["default"], 1), max(ratios["block:4"], ratios["thread:2"])
    expert, copy = ratios["expert.vector4"], ratios["copy"]
    expected = {"loop": ratios["thread:2,loop"], "default": default, "best": best, "expert": expert}
    expected |= {"library": ratios["library.moody"], "copy": copy, "def/copy": default / copy, "best/copy": best / copy}
    expected |= {"def/exp": default / expert, "best/exp": best / expert}
    shown = {heading: as_number(cell) for heading, cell in summary("saxpy", done.stdout).items()}
    assert shown == pytest.approx(expected, abs=0.006)
    # The refused kernel counts as 1 among our variants, and not at all where it has no expert.
    means, covered = summary("geometric mean", done.stdout), summary("of kernels", done.stdout)
    assert (as_number(means["best"]), as_number(means["expert"])) == pytest.approx((best**0.5, expert), abs=0.006)
    assert (covered["best"], covered["expert"]) == ("2", "1")


def test_empty_launches_are_compared_with_the_plain_build(folder):
    done = rehearse(folder, "launch", "--repeats", "1", count=True)
    builds = {build["name"]: build for build in saved(folder)["launch"]["variants"]}
    assert {name: build["ran"] for name, build in builds.items()} == {
        "original": "the original",
        "default": "the original: the launch is too small to gain",
        "thread:2": "thread:2",
        "control": "the original",
    }
    for build in builds.values():
        assert build["cost"] == pytest.approx(statistics.median(build["samples_us"]) / builds["original"]["median_us"])
    length = builds["original"]["launches_per_sample"]
    loops = [launch["block"][0] for launch in done.launches[::-length]][:80]
    rounds = {tuple(loops[start : start + 4]) for start in range(0, 80, 4)}
    assert len(rounds) > 1
    assert {tuple(sorted(each)) for each in rounds} == {(32, 64, 64, 64)}
    assert (done.stderr, {launch["global_stores"] for launch in done.launches}) == ("", {0})


def test_a_default_build_that_runs_a_twin_names_it(folder):
    # No launch that the emulator can afford is large enough for the model's twin, so a forced one stands in.
    shutil.copyfile(folder / "saxpy.forced.so", folder / "saxpy.default.so")
    done = rehearse(folder, "saxpy", "--repeats", "1")
    original, default = (saxpy_variants(folder)[name] for name in ("original", "default"))
    assert default["ratio"] == pytest.approx(original["median_us"] / default["median_us"])
    assert row_of("saxpy ", done.stdout).split()[-2] == default["ran"] == "block:4"


def test_repeats_are_interleaved_in_changing_orders(folder):
    change_entries(folder, lambda entries: [each for each in entries if each["role"] in ("original", "forced")])
    launches = rehearse(folder, "saxpy", "--repeats", "4", count=True).launches
    names = {(32, 256): "original", (8, 256): "block:4", (32, 128): "thread:2"}
    # The timer restores the outputs between samples.
    runs = [list(run) for is_own, run in groupby(launches, lambda each: "saxpy" in each["kernel"]) if is_own]
    samples = [(names[run[0]["grid"][0], run[0]["block"][0]], len(run)) for run in runs[-12:]]
    rounds = [tuple(samples[start : start + 3]) for start in range(0, 12, 3)]
    one_each = {(name, saxpy_variants(folder)[name]["launches_per_sample"]) for name in names.values()}
    assert list(map(set, rounds)) == [one_each] * 4
    assert len(set(rounds)) > 1


@pytest.mark.parametrize("factor", ["2.501", "nan"])
def test_a_variant_that_differs_shows_no_speedup(folder, adjustable_twin, factor):
    shutil.copyfile(adjustable_twin, folder / "saxpy.forced.so")
    done = rehearse(folder, "saxpy", "--repeats", "1", FACTOR=factor)
    variant = saxpy_variants(folder)["block:4"]
    assert done.returncode == 1
    assert (variant["ran"], variant["output"], variant["ratio"]) == ("block:4", "DIFFERS", None)
    assert row_of("block:4", done.stdout).split()[1:5] == ["-", "-", "-", "DIFFERS"]
    assert set(summary("geometric mean", done.stdout).values()) == {"-"}


def test_a_variant_that_differs_fails_the_counts_too(folder, adjustable_twin, monkeypatch):
    shutil.copyfile(adjustable_twin, folder / "saxpy.forced.so")
    monkeypatch.setenv("FACTOR", "3")
    report = counts.count(folder, "sm_90")
    assert exit_status(report["kernels"]) == 1
    assert [variant["role"] for variant in report["kernels"][0]["variants"] if not variant["counts"]] == [
        "forced",
        "forced",
        "loop",
    ]


def test_a_twins_last_bits_may_not_differ(folder, adjustable_twin):
    shutil.copyfile(adjustable_twin, folder / "saxpy.forced.so")
    assert rehearse(folder, "saxpy", "--repeats", "1", FACTOR="2.5000005").returncode == 1
    variant = saxpy_variants(folder)["block:4"]
    assert (variant["output"], variant["valid"]) == ("DIFFERS", False)


def test_a_twin_that_did_not_run_shows_no_speedup(folder):
    done = rehearse(folder, "saxpy", "--repeats", "1", disable=1)
    variant = saxpy_variants(folder)["block:4"]
    assert (variant["ran"], variant["ratio"]) == ("the original: CLANGPASS_DISABLE is set", None)
    assert summary("geometric mean", done.stdout)["best"] == "-"


def test_another_twin_than_the_named_one_shows_no_speedup(folder):
    change_entries(folder, lambda entries: [each | {"pick": each["pick"] or 1} for each in entries])
    rehearse(folder, "saxpy", "--repeats", "1")
    variant = saxpy_variants(folder)["block:4"]
    assert (variant["ran"], variant["ratio"]) == ("thread:2", None)


def test_a_moved_folder_uses_its_own_runtime(folder):
    assert f"=> {folder / 'libcudart.so.13'} " in run(["ldd", folder / "bench"]).stdout
    done = run([folder / "bench"], check=False, CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 2
    assert done.stderr.startswith("bench: error: cannot find a GPU: ")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--repeats", "0"], "--repeats: expected a whole number above zero"),
        (["--time-limit", "soon"], "--time-limit: expected a whole number above zero"),
        (["--json"], "--json: expected one argument"),
        (["--fast"], "unrecognized arguments: --fast"),
        (["sort"], "no kernel 'sort'"),
    ],
)
def test_bad_arguments(folder, arguments, cause):
    done = run([folder / "bench", *arguments], check=False)
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_damaged_folder_and_a_missing_python_are_named(folder):
    assert "needs python3 on PATH" in run([folder / "bench"], check=False, PATH=folder).stderr
    (folder / "manifest.json").write_text("[]")
    done = run([folder / "bench"], check=False)
    assert (done.returncode, "manifest.json is damaged" in done.stderr) == (2, True)


def test_the_runner_needs_no_package(folder):
    done = run([sys.executable, "-I", "-S", folder / "bench.pyz", "bench", "--list"], cwd="/")
    assert done.stdout.split()[::2] == ["saxpy", "waits"]


def test_a_library_routine_is_checked_too(folder):
    done = rehearse(folder, "saxpy", "--repeats", "1", MOOD="wrong")
    assert done.returncode == 1
    assert saxpy_variants(folder)["library.moody"]["output"] == "DIFFERS"
    assert summary("saxpy", done.stdout)["library"] == "-"


@pytest.mark.parametrize(
    ("mood", "cause"),
    [
        ("fault", "illegal memory access"),
        ("crash", "the timer ended: Killed"),
        pytest.param("hang", "no answer in 30 s", marks=pytest.mark.full),
    ],
)
def test_a_fault_costs_only_its_variant(folder, mood, cause):
    done = rehearse(folder, "saxpy", "waits", "--repeats", "1", "--hang-limit", "30", faults=mood == "fault", MOOD=mood)
    saxpy, waits = saved(folder)["kernels"]
    assert done.returncode == 2
    assert list(saxpy["failed"]) == ["library.moody"]
    assert cause in saxpy["failed"]["library.moody"]
    assert [bool(variant["ratio"]) for variant in saxpy["variants"] + waits["variants"]] == [True] * 9
    assert row_of("saxpy ", done.stdout).endswith("FAILED")


def test_after_three_faults_only_the_baselines_run(folder):
    (folder / "saxpy.forced.so").unlink()
    done = rehearse(folder, "saxpy", "--repeats", "1")
    assert done.returncode == 2
    assert f"No such file or directory: '{folder / 'saxpy.forced.so'}'" in done.stderr
    assert list(saxpy_variants(folder)) == ["original", "default", "copy"]


def test_a_lost_kernel_leaves_the_others_and_is_not_in_the_means(folder):
    (folder / "saxpy.original.so").unlink()
    done = rehearse(folder, "saxpy", "waits", "--repeats", "1")
    assert done.returncode == 2
    assert [len(kernel["variants"]) for kernel in saved(folder)["kernels"]] == [0, 2]
    assert summary("of kernels (2)", done.stdout)["default"] == "1"


@pytest.mark.full
def test_no_kernel_starts_after_the_time_limit(folder):
    done = rehearse(folder, "saxpy", "waits", "--repeats", "1", "--time-limit", "1", "--hang-limit", "30", MOOD="hang")
    assert done.returncode == 2
    assert saved(folder)["kernels"][1]["failed"] == {"original": "the time limit had passed"}

"""A bundle by itself, on a scripted machine: its budget, its failures, and kills."""

import json
import math
import os
import signal
import subprocess
import sys
import time
import zipfile
from random import Random

import pytest

from tests.training.measure.campaign.bundles import corpus_of, kernels_in, rows
from training.cli import main
from training.measure.campaign import results
from training.measure.campaign.results import appending, read_results
from training.measure.timer import process as timer


def start(scripted, bundle, *options):
    """With no site packages, no PYTHONPATH, and from another folder."""
    command = [sys.executable, "-I", "-S", bundle, "--out", scripted.out, *options]
    return subprocess.Popen(command, cwd="/", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def run(scripted, bundle, *options):
    return main(["campaign", "run", str(bundle), "--out", str(scripted.out), *options])


def wait_until(condition):
    for _ in range(12_000):
        if condition():
            return
        time.sleep(0.005)
    raise AssertionError("it did not happen in a minute")


def has_ended(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_a_bundle_needs_only_the_standard_library_and_finds_a_true_gain_under_drift(scripted):
    process = start(scripted, scripted.bundle(["fine"] * 4))
    assert "Measured on A scripted card: 4 of 4 kernels timed, 8 launches" in process.communicate()[0]
    assert process.returncode == 0
    for launch in (launch for kernel in kernels_in(scripted.out).values() for launch in kernel.launches):
        original, faster, equal = (launch.times[each] for each in ("original", "thread:2", "block:2"))
        for twin, truth in ((faster, 0.9), (equal, 1)):
            assert abs(twin.ns / original.ns / truth - 1) < 2 * math.hypot(twin.noise, original.noise) < 0.06
    (described,) = read_results(scripted.out).runs.values()
    assert (described.kind, described.nvcc, described.generator, described.empty_ns) == ("measured", "13.0.88", 1, 2500)
    assert described.command.endswith(f"bundle.pyz --out {scripted.out}")


def test_each_failure_costs_only_its_kernel_and_the_file_holds_no_message(scripted, monkeypatch, capsys):
    monkeypatch.setattr(timer, "_LAUNCH_PATIENCE_SECONDS", 2)
    behaviours = {
        "hangs-original": (["hang"], 0),
        "does-not-compile": (["no-compile"], 0),
        "too-large": (["no-memory"] * 2, 0),
        "slow": (["too-long"] * 2, 0),
        "refuses-original": (["refused"] * 2, 0),
        "refuses-block:2": ([], 4),
        "fine": ([], 6),
    }
    bundle = scripted.bundle(list(behaviours))
    assert run(scripted, bundle) == 0
    kernels = [each for _, each in sorted(kernels_in(scripted.out).items())]
    assert [(each.losses, sum(len(launch.times) for launch in each.launches)) for each in kernels] == [
        *behaviours.values()
    ]
    assert "secret_name" in capsys.readouterr().out
    assert "secret_name" not in scripted.out.read_text()
    assert run(scripted, bundle) == 0
    assert "1 kernels to time" in capsys.readouterr().out  # nvcc may have failed for want of memory


@pytest.mark.parametrize("behaviour", ["hangs-thread:2", "compiles-for-ever"])
def test_the_budget_ends_a_wait_and_leaves_no_process(scripted, monkeypatch, capsys, behaviour):
    monkeypatch.setattr(timer, "_LAUNCH_PATIENCE_SECONDS", 600)
    assert run(scripted, scripted.bundle([behaviour]), "--seconds", "3") == 0
    assert "The 3 s are up" in capsys.readouterr().out
    assert not scripted.out.exists()  # being cut short is not the kernel's failure
    wait_until(lambda: all(has_ended(pid) for pid, *_ in scripted.notes("started") + scripted.notes("compiling")))


def test_a_run_killed_at_random_moments_loses_nothing_and_counts_nothing_twice(scripted, monkeypatch):
    bundle, random, kept = scripted.bundle(["fine"] * 20), Random(5), {}
    monkeypatch.setenv("SCRIPTED_PAUSE", "0.002")
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        rounds = len(scripted.notes("timing")) + random.randrange(1, 120)
        with start(scripted, bundle) as process:
            wait_until(lambda rounds=rounds: len(scripted.notes("timing")) > rounds or process.poll() is not None)
            process.send_signal(number)
        now = kernels_in(scripted.out) if scripted.out.exists() else {}
        assert all(now[name] == kernel for name, kernel in kept.items())
        kept = now
    assert kept
    assert run(scripted, bundle) == 0
    assert sorted(kernels_in(scripted.out)) == sorted(f"k{i}" for i in range(20))
    database = corpus_of(scripted.folder / "corpus.db", kernels_in(scripted.out))
    assert main(["campaign", "import", "--db", str(database), str(scripted.out)]) == 0
    assert rows(database, "SELECT kind, count(*) FROM samples") == [("measured", 20 * 2 * 3)]


def test_kernels_go_in_the_bundles_order_and_a_full_file_is_continued_in_another(scripted, monkeypatch, capsys):
    bundle, second = scripted.bundle(["fine"] * 6), scripted.folder / "second.jsonl"
    with monkeypatch.context() as patch:
        patch.setattr(results, "MAX_BYTES", 2000)
        assert run(scripted, bundle, "--jobs", "1") == 1
    assert "has reached its limit" in capsys.readouterr().err
    assert 0 < scripted.out.stat().st_size <= 2000
    assert run(scripted, bundle, "--jobs", "1", "--skip", str(scripted.out), "--out", str(second)) == 0
    assert [*kernels_in(scripted.out), *kernels_in(second)] == [f"k{i}" for i in range(6)]


def test_the_emulators_times_are_estimated_without_the_option_and_stay_apart(scripted, monkeypatch, capsys):
    bundle = scripted.bundle(["fine"])
    with monkeypatch.context() as patch:
        patch.setenv("SCRIPTED_GPU", "clangpass emulator sm_90/90")
        assert run(scripted, bundle) == 0
    assert [each.kind for each in read_results(scripted.out).runs.values()] == ["estimated"]
    assert run(scripted, bundle) == 1
    assert "holds estimated times, and these are measured" in capsys.readouterr().err


def test_another_gpu_times_the_kernels_again_unless_it_is_too_old(scripted, monkeypatch, capsys):
    bundle = scripted.bundle(["fine"])
    for gpu, status in (("One card/90", 0), ("Another card/100", 0), ("An old card/80", 1)):
        monkeypatch.setenv("SCRIPTED_GPU", gpu)
        assert run(scripted, bundle) == status
    assert len(read_results(scripted.out).kernels) == 2
    assert "build it with --arch sm_80" in capsys.readouterr().err


def test_a_machine_on_which_nothing_compiles_is_given_up(scripted, capsys):
    assert run(scripted, scripted.bundle(["does-not-compile"] * 30)) == 1
    assert "12 kernels in a row failed" in capsys.readouterr().err


def test_two_runs_cannot_write_one_file(scripted, capsys):
    with appending(scripted.out):
        assert run(scripted, scripted.bundle(["fine"])) == 1
    assert "another run is still writing" in capsys.readouterr().err


def test_a_bad_bundle_is_named_before_anything_runs(scripted, capsys):
    bundle = scripted.bundle(["fine"])
    whole = bundle.read_bytes()
    packed = whole.index(b"\xfd7zXZ") + 20
    for content in (b"", b"text", whole[: len(whole) // 2], whole[:packed] + b"!" + whole[packed + 1 :]):
        bundle.write_bytes(content)
        assert run(scripted, bundle) == 1
        assert f"{bundle} is damaged, or not a bundle" in capsys.readouterr().err
    with zipfile.ZipFile(bundle, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": 9}))
    assert run(scripted, bundle) == 1
    assert "has format 9" in capsys.readouterr().err
    assert not os.path.exists(scripted.out)
    assert not scripted.notes("started")

"""`clangpass-train measure`, on the emulator."""

import gzip
import math
import re
import sys
import time
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from tests.training.measure.campaign.bundles import kernels_in
from training.cli import main
from training.kernels.generator.families import enlarged, generate
from training.kernels.generator.kernel import Array
from training.kernels.sample import kernel_hash
from training.measure.campaign.building import generated, generated_launches
from training.measure.campaign.building.generated import GeneratedSupply
from training.measure.campaign.building.generated_launches import FULL, REHEARSAL, plan
from training.measure.campaign.results import read_results
from training.measure.campaign.running.session import Request, run_campaign
from training.measure.timer.deadline import Deadline
from training.measure.timer.process import Timer
from training.measure.timer.supervision import TimerFailed

pytestmark = pytest.mark.xdist_group("campaign")

KERNELS = list(islice(generate(1), 150))
EMULATOR = [sys.executable, "-m", "clangpass", "emulate"]


def test_a_larger_kernel_differs_only_in_its_sizes():
    for kernel in KERNELS:
        large = enlarged(kernel, 3)
        assert re.sub(r"\d+", "", large.definition) == re.sub(r"\d+", "", kernel.definition)
        assert large.threads[0] * large.threads[1] == 9 * kernel.threads[0] * kernel.threads[1]


def test_launches_stay_within_their_kernels_data_and_reach_past_any_cache():
    largest = []
    for kernel in KERNELS[:20]:
        compiled, launches = plan(kernel, FULL)
        sized = {lengths_of(large): large for large in (enlarged(kernel, scale) for scale in range(1, 300))}
        for launch in launches:
            lengths = tuple(part.fields[0].axes[0][0] for part in launch.parts if part.role == "buffer")
            assert sized[lengths].definition == compiled.definition
            assert all(0 < launch.grid[axis] * launch.block[axis] <= sized[lengths].threads[axis] for axis in (0, 1))
        largest.append(sum(lengths))
    assert sorted(largest)[len(largest) // 2] > 50e6


def lengths_of(kernel):
    return tuple(each.length + (each.contents == "offsets") for each in kernel.arrays)


def test_the_timer_gives_arguments_of_the_generators_kinds(timer_program, monkeypatch):
    arrays = Array("int", "indices", 4096, 4096), Array("long long", "offsets", 99, 16), Array("short", "values", 999)
    kernel = replace(KERNELS[0], arguments=(*arrays, "(float)0.5", "(double)0.5", "true", 70_000))
    monkeypatch.setattr(generated_launches, "enlarged", lambda *_: kernel)
    launch = plan(kernel, REHEARSAL)[1][0]
    with closing(Timer([*EMULATOR, str(timer_program)], Deadline(600))) as timer:
        assert timer.ask("reserve", launch.memory)
        for part in launch.parts:
            timer.ask(part.role, part.offset, part.size)
            for field in part.fields:
                timer.ask("field", *field[:-1], *field.axes[0])
        # The inputs lie one allocation of twice 2 MiB behind the live memory.
        memory = bytes.fromhex(timer.ask("inputs", 4 << 20, launch.memory)[1])
    indices, offsets, values = (
        np.frombuffer(memory, kind, count, part.offset)
        for part, kind, count in zip(launch.parts, ("i4", "i8", "i2"), (4096, 100, 999), strict=False)
    )
    assert sorted(indices) == list(range(4096)) != list(indices)
    assert 8 <= min(np.diff(offsets)) < max(np.diff(offsets)) <= 16
    assert offsets[-1] <= 99 * 16
    assert (values.min(), values.max()) == (0, 99)
    constants = zip(launch.parts[-4:], ("f4", "f8", "?", "i4"), strict=True)
    assert [np.frombuffer(memory, kind, 1, part.offset)[0] for part, kind in constants] == [0.5, 0.5, True, 70_000]


@pytest.fixture
def quick(built_timer, monkeypatch):
    monkeypatch.setattr(generated, "CANDIDATES", ["thread:2", "block:2"])


def rehearse(kernels, folder):
    messages, request = [], Request(folder / "times.jsonl", 3000, [], EMULATOR)
    run_campaign(GeneratedSupply(kernels, REHEARSAL, "", 1), request, messages.append)
    found = kernels_in(request.out)
    return [found[kernel_hash(each.name, each.text)] for each in kernels], "\n".join(messages)


def test_each_failure_is_recorded_and_the_rest_is_timed(quick, tmp_path, monkeypatch):
    bodies = {
        "faults": "p[i + (1 << 30)] = 1;",
        "races": "p[i] = atomicAdd(p + 4095, 1);",
        "waits": "while (atomicAdd(p, 0) < 0) {} p[i + 1] = 1;",
        "doubles": "p[i] *= 2;",
    }
    head = "__global__ void {}(int* p) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; {} }}"
    common = {"declarations": "", "template_arguments": "", "arguments": (Array("int", "values", 4096),)}
    common |= {"threads": (512, 1), "block": (64, 1), "has_fixed_block": True, "helper_bodies": ()}
    kernels = [replace(KERNELS[0], name=each[0], definition=head.format(*each), **common) for each in bodies.items()]
    monkeypatch.setattr(generated_launches, "enlarged", lambda kernel, _: kernel)
    (faults, races, waits, doubles), printed = rehearse(kernels, tmp_path)
    assert (faults.losses, waits.losses) == (["fault"], ["no-twin"])
    assert all(each in printed for each in ("illegal memory access", "[may-wait]", f"{races.hash}: WRONG OUTPUT"))
    assert set(races.launches[0].times) == {"original"}
    assert set(doubles.launches[0].times) == {"original", "thread:2", "block:2"}


@pytest.mark.full
def test_a_kernel_of_every_family_runs_and_its_twins_are_right(quick, tmp_path):
    kernels = list({each.family: each for each in islice(generate(1), 3200)}.values())
    results, printed = rehearse(kernels, tmp_path)
    assert {loss for each in results for loss in each.losses} <= {"no-twin", "idle"}, printed
    assert {verdict for each in results for verdict in each.verdicts.values()} <= {"rounded"}, printed
    assert sum(bool(each.launches) for each in results) > 0.8 * len(results)


def test_a_rehearsal_resumes_and_says_what_it_is(quick, tmp_path, capsys):
    out = tmp_path / "times.jsonl"
    command = ["measure", "--rehearse", "--out", str(out), "--commit", "abc", "--kernels"]
    assert main([*command, "1"]) == 0
    assert "whose times mean nothing: 1 of 1 kernels timed" in capsys.readouterr().out
    first = kernels_in(out)
    assert main([*command, "2"]) == 0
    assert "1 kernels to rehearse" in capsys.readouterr().out
    assert list(kernels_in(out)) == [kernel_hash(each.name, each.text) for each in KERNELS[:2]]
    assert kernels_in(out).items() > first.items()
    assert {(each.commit, each.kind) for each in read_results(out).runs.values()} == {("abc", "estimated")}


def test_the_budget_ends_a_build(quick, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(generated, "build_twins", lambda *_: time.sleep(600))
    started = time.monotonic()
    assert main(["measure", "--rehearse", "--kernels", "20", "--seconds", "5", "--out", str(tmp_path / "t")]) == 0
    assert "The 5 s are up" in capsys.readouterr().out
    assert time.monotonic() - started < 100


def test_a_timer_that_hangs_is_ended_and_another_takes_its_place(scripted, tmp_path):
    (library := tmp_path / "library").write_text("hangs-original")
    with closing(Timer([str(tmp_path / "nvcc"), "timer", "0"], Deadline(math.inf))) as timer:
        timer.patience = 0.5
        timer.ask("load", library)
        timer.ask("enter", "original")
        with pytest.raises(TimerFailed, match="no answer"):
            timer.expect()
        with timer.alone():
            assert timer.ask("empty") == 2.5


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"text", "is not a campaign's file"), (gzip.compress(b"{}"), "is compressed")],
    ids=["text", "gzip"],
)
def test_a_bad_file_of_results_is_named_and_left_alone(tmp_path, capsys, content, cause):
    (out := tmp_path / "times").write_bytes(content)
    assert main(["measure", "--kernels", "1", "--out", str(out)]) == 1
    assert f"{out} {cause}" in capsys.readouterr().err
    assert out.read_bytes() == content

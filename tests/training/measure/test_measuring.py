"""The measuring command, on the emulator."""

import gzip
import json
import re
from contextlib import closing
from dataclasses import replace
from itertools import islice

import pytest

from training.cli import main
from training.errors import TrainingError
from training.kernels.generator.families import enlarged, generate
from training.kernels.generator.kernel import Array
from training.measure.generated import building, campaign, timing
from training.measure.generated.building import Builder
from training.measure.generated.plan import FULL, REHEARSAL, Launch, Plan, plan
from training.measure.generated.process import Timer
from training.measure.generated.provenance import Run
from training.measure.generated.results import Campaign
from training.measure.generated.supervision import TimerFailed

KERNELS = list(islice(generate(1), 150))
COPY = next(each for each in KERNELS if each.family == "elementwise" and not each.template_arguments)
ARGUMENTS = (Array("int", "values", 4096, is_output=True),)


def test_a_larger_kernel_differs_only_in_its_sizes():
    for kernel in KERNELS:
        large = enlarged(kernel, 3)
        assert re.sub(r"\d+", "", large.definition) == re.sub(r"\d+", "", kernel.definition)
        assert large.threads[0] * large.threads[1] == 9 * kernel.threads[0] * kernel.threads[1]


def test_launches_stay_within_their_kernels_data_and_reach_past_any_cache():
    largest = []
    for kernel in KERNELS:
        planned = plan(kernel, FULL)
        for launch in planned.launches:
            scale = next(n for n in range(1, 300) if enlarged(kernel, n).arguments == launch.arguments)
            sized = enlarged(kernel, scale)
            assert sized.definition == planned.compiled.definition
            assert all(0 < launch.grid[axis] * launch.block[axis] <= sized.threads[axis] for axis in (0, 1))
        largest.append(sum(each.length for each in launch.arguments if isinstance(each, Array)))
        if len(largest) == 20:
            break
    assert sorted(largest)[len(largest) // 2] > 50e6


def test_only_twins_of_whole_warps_are_timed():
    launch = Launch((10, 1), (64, 1), ())
    assert launch.coarsened("thread:2,block:4") == ((3, 1), (32, 1))
    assert launch.coarsened("thread:4") is launch.coarsened("block:1x2") is launch.coarsened("thread:1x2") is None


@pytest.fixture(scope="module")
def timer_program(tmp_path_factory):
    return Builder(tmp_path_factory.mktemp("timer")).timer()


@pytest.fixture
def quick(timer_program, monkeypatch):
    """Two candidates, and one build of the timer."""
    monkeypatch.setattr(Builder, "timer", lambda _: timer_program)
    for module in (building, timing):
        monkeypatch.setattr(module, "candidates_for", lambda _: ["thread:2", "block:2"])


def written(name, body):
    definition = f"__global__ void {name}(int* p) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; {body} }}"
    return replace(COPY, name=name, declarations="", definition=definition, arguments=ARGUMENTS)


@pytest.mark.xdist_group("timer")
def test_a_fault_and_a_wrong_output_are_recorded_and_the_rest_is_timed(quick, tmp_path, monkeypatch):
    kernels = [
        written("faults", "p[i + (1 << 30)] = 1;"),
        written("races", "p[i] = atomicAdd(p + 4095, 1);"),
        written("doubles", "p[i] *= 2;"),
    ]
    monkeypatch.setattr(campaign, "plan", lambda each, _: Plan(each, each, [Launch((8, 1), (64, 1), ARGUMENTS)]))
    request = campaign.Request(kernels, 1, 600, tmp_path / "times.json.gz", True, Run("", "", "", "", ""))
    messages = []
    campaign.measure(request, messages.append)
    faults, races, doubles = map(
        Campaign.load(request.out, allows_rehearsal=True).kernels.get, (k.name for k in kernels)
    )
    assert "illegal memory access" in faults.failure
    assert races.differing_unfused == ["block:2", "thread:2"]
    assert any("races: WRONG OUTPUT" in message for message in messages)
    assert [each.is_sound for each in (faults, races, doubles)] == [False, False, True]
    assert set(doubles.launches[0].twins_ns) == {"thread:2", "block:2"}


@pytest.mark.xdist_group("timer")
def test_a_rehearsal_resumes_and_can_never_pass_for_a_measurement(quick, tmp_path, capsys):
    out = tmp_path / "times.json.gz"
    command = ["measure", "--rehearse", "--kernels", "1", "--out", str(out), "--commit", "abc"]
    assert main(command) == 0
    assert "A rehearsal, whose times mean nothing" in capsys.readouterr().out
    first = Campaign.load(out, allows_rehearsal=True)
    assert (first.runs[0].commit, len(first.kernels["kernel000000"].launches)) == ("abc", REHEARSAL.launches)
    assert main(command) == 0
    second = Campaign.load(out, allows_rehearsal=True)
    assert (second.kernels, len(second.runs)) == (first.kernels, 2)
    assert main([*command, "--seed", "2"]) == 1
    assert "holds times of seed 1" in capsys.readouterr().err

    fields = json.loads(gzip.decompress(out.read_bytes()))
    for forged in ({}, {"kind": "measured"}, {"gpu": "NVIDIA H200"}):
        out.write_bytes(gzip.compress(json.dumps(fields | forged).encode()))
        with pytest.raises(TrainingError, match="is a rehearsal"):
            Campaign.load(out)


def test_a_timer_that_hangs_is_ended_and_another_takes_its_place(tmp_path):
    program = tmp_path / "timer"
    program.write_text('#!/bin/sh\nwhile read word rest; do [ "$word" = time ] || echo "{}"; done\n')
    program.chmod(0o755)
    with closing(Timer(program, 0, is_emulated=False)) as timer:
        timer.patience = 0.5
        with pytest.raises(TimerFailed, match="no answer"):
            timer.time([0], 1)
        assert timer.describe() == {}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"text", "is damaged"), (gzip.compress(b"[]"), "is damaged"), (gzip.compress(b'{"format": 9}'), "has format 9")],
    ids=["text", "list", "newer"],
)
def test_a_bad_file_of_results_is_named_and_left_alone(tmp_path, capsys, content, cause):
    out = tmp_path / "times.json.gz"
    out.write_bytes(content)
    assert main(["measure", "--kernels", "1", "--out", str(out)]) == 1
    assert f"{out} {cause}" in capsys.readouterr().err
    assert out.read_bytes() == content

"""Whole runs of the fuzzer, with real nvcc."""

import json
import sys
from dataclasses import replace

import pytest

from ir_features.emulator.run import emulation
from tests.fuzz.campaign import Campaign
from tests.fuzz.cases import Launch, cases_of
from tests.fuzz.tree import Kind, Node
from tests.fuzz.trial import ROOT, Trial
from tests.support import build, run

MIN_SHARE_RUN = 0.5
MIN_SHARE_WIDE = 0.05


def fuzz(folder, *options, check=True):
    return run([sys.executable, "-m", "tests.fuzz", "--out", folder, *options], cwd=ROOT, check=check)


@pytest.mark.parametrize(
    ("seeds", "twins"),
    [(range(36), 1), *(pytest.param(range(n, n + 40), 2, marks=pytest.mark.full) for n in range(40, 240, 40))],
    ids=str,
)
def test_twins_compute_what_their_originals_do(seeds, twins, tmp_path):
    options = ["--seeds", f"{seeds.start}:{seeds.stop}", "--twins", twins, "--shrink-seconds", 0]
    assert f"{len(seeds)} of {len(seeds)} kernels" in fuzz(tmp_path, *options).stdout
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["failures"] == []
    assert sum(summary["twins_run"].values()) >= MIN_SHARE_RUN * twins * len(seeds)
    assert summary["twins_with_wide_accesses"] >= MIN_SHARE_WIDE * twins * len(seeds)

    # Resuming has nothing left to do, even after a run that was killed as it wrote.
    with (tmp_path / "journal.jsonl").open("a") as journal:
        journal.write('\n{"seed": 9')
    assert list(Campaign(Trial(), tmp_path, twins).run(seeds)) == []
    assert Campaign(Trial(), tmp_path, twins).summary(seeds) == summary


def test_no_compile_starts_after_the_time_is_up(tmp_path):
    assert fuzz(tmp_path, "--seconds", 0).stdout.startswith("0 of 200 kernels")
    other = fuzz(tmp_path, "--gpu", check=False)
    assert other.returncode == 2
    assert "from a run with other settings" in other.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--seeds", "9:3"], "neither a seed nor a range"), (["--variant", "block:3"], "factors are 1, 2, 4")],
)
def test_bad_options_are_named(options, message, tmp_path):
    done = fuzz(tmp_path, *options, check=False)
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.full
def test_the_generator_is_blamed_for_its_own_faults():
    def case(statement):
        body = Node("", Kind.BLOCK, children=[Node(statement)])
        return replace(cases_of(0)[0], features=(), body=body, launches=(Launch((2, 1, 1), (4, 1, 1)),))

    statements = ["out[0] = threadIdx.x;", "out[1 << 20] = 0;", "atomicAdd(sums, 1);", "no such code;"]
    race, overrun, sound, invalid = Trial().verdicts([case(statement) for statement in statements])
    assert [each.failure for each in (race, overrun, sound, invalid)] == [*["bad-kernel"] * 2, None, "bad-kernel"]
    assert "order of threads" in race.detail
    assert "cudaErrorIllegalAddress" in overrun.detail
    assert "undefined" in invalid.detail


@pytest.mark.full
def test_a_failure_is_saved_as_a_small_program(tmp_path):
    """A refusal stands in for a failure, since the rewriter should have none."""
    body = cases_of(3, 1)[0].body
    body.children.append(Node("if (limit == 0) sums[7] = clock();"))
    case = replace(cases_of(3, 1)[0], body=body)
    campaign = Campaign(Trial(), tmp_path, failing_refusals=("special-register",))
    [record] = campaign.fuzz([case])
    text = (tmp_path / record["twins"][0]["program"]).read_text()
    assert text.startswith(f"// special-register: seed 3 as {case.variant}, shrunk from {body.size} to 2 nodes")
    assert "clock()" in text


@pytest.mark.full
def test_native_runs(tmp_path, monkeypatch):
    """The emulator's environment stands in for a GPU, under programs that the fuzzer starts by itself."""
    with emulation([build(tmp_path, "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }")]) as prepared:
        for name, text in {**prepared.environment, "CLANGPASS_EMULATE": "1"}.items():
            monkeypatch.setenv(name, text)
        cases = cases_of(3)
        verdicts = list(Trial(on_gpu=True).verdicts(cases))
    assert [(each.failure, each.ran) for each in verdicts] == [(None, str(case.variant)) for case in cases]

import json
import sys

import pytest

from tests.support import ROOT, run

VISIT = [sys.executable, "-m", "benchmarks.visit"]


@pytest.mark.full
def test_a_rehearsed_visit_runs_each_step_in_order_and_resumes(tmp_path):
    command = [*VISIT, "--rehearse", "--work", tmp_path, "--commit", "abc"]
    run(command, cwd=ROOT)
    log, cases, benchmark = (
        json.loads((tmp_path / "rehearsal" / f"{name}.json").read_text()) for name in ("visit", "cases", "benchmark")
    )
    assert log["kind"] == benchmark["kind"] == "rehearsal"
    assert [(name, each["outcome"]) for name, each in log["steps"].items()] == [
        (name, "passed") for name in ("cases", "benchmark", "calibration")
    ]
    (case,) = cases["cases"].values()
    assert {"thread:4", "block:4"} <= set(case["twins"])
    again = run(command, cwd=ROOT).stdout
    assert [line.split()[1] for line in again.splitlines() if line.startswith("visit: ")] == ["calibration,"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "no usable GPU"), (["--rehearse", "--out", "measurements/x"], "cannot go into measurements/")],
)
def test_nothing_but_a_gpu_writes_measurements(options, cause):
    done = run([*VISIT, *options], cwd=ROOT, check=False, CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert not (ROOT / "measurements/x").exists()

"""The steps of a visit. Each writes one file of results, and keeps what it has if its time runs out.

A visit that is repeated skips the cases and the benchmark if they passed at this commit, and adds to the other two.
visit.json has the GPU, and each step's outcome, driver, nvcc, commit, date and command. No file holds the code or the
tokens of a bundle's kernels.
"""

import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from benchmarks.runner.manifest import MANIFEST, PROGRAM
from clangpass.support.files import write_atomically
from ir_features.emulator.toolkit import find_toolkit

ROOT = Path(__file__).parents[2]
OUT_OF_TIME = -1

_BUILT_FROM = (
    *("benchmarks/runner", "benchmarks/timer", "benchmarks/kernels", "training/measure/timer"),
    *("clangpass", "predictor", "runtime_hook"),
    *("tests/cases", "tests/ir_features/emulator/programs", "tests/tools/tune/programs"),
)
_SECONDS_TO_END = 20
_CORES = min(len(os.sched_getaffinity(0)), 16)
_REHEARSED_CASES = "elementwise_plain"
_REHEARSED_BENCHMARK = ("saxpy", "--variant", "block:2")


@dataclass(frozen=True)
class Visit:
    architecture: str
    work: Path
    out: Path
    bundle: Path | None
    commit: str
    is_rehearsal: bool

    @cached_property
    def builds(self) -> Path:
        """Named after all that goes into them, so that those made ahead are used only while they are current."""
        files = sorted(file for each in _BUILT_FROM for file in (ROOT / each).rglob("*"))
        contents = (each.read_bytes() for each in files if each.is_file() and each.suffix != ".pyc")
        digest = hashlib.sha256(b"\0".join(contents)).hexdigest()[:12]
        return self.work / f"{self.architecture}-{digest}{'-rehearsal' * self.is_rehearsal}"


def build_cases(visit: Visit) -> int:
    return _run([*_pytest(visit), "--build-only"])


def run_cases(visit: Visit, seconds: float) -> int:
    report = visit.builds / "cases.xml"
    report.unlink(missing_ok=True)
    status = _run([*_pytest(visit), f"--junit-xml={report}", "-o", "junit_family=legacy"], seconds)
    if report.exists():
        cases = {
            each.get("name"): _case(each) for each in ElementTree.parse(report).iter("testcase") if each.get("name")
        }
        text = json.dumps({"format": 1, "cases": dict(sorted(cases.items()))}, indent=1)
        write_atomically(visit.out / "cases.json", f"{text}\n".encode())
    return status


def build_benchmark(visit: Visit, seconds: float | None = None) -> int:
    folder = visit.builds / "bench"
    if (folder / MANIFEST).exists():
        return 0
    options = ["--build-only", "--arch", visit.architecture, "--folder", str(folder)]
    return _run([sys.executable, "-m", "benchmarks", *options, *_REHEARSED_BENCHMARK * visit.is_rehearsal], seconds)


def run_benchmark(visit: Visit, seconds: float) -> int:
    started = time.monotonic()
    if status := build_benchmark(visit, seconds):
        return status
    seconds -= time.monotonic() - started
    results = visit.out / "benchmark.json"
    program = os.path.relpath(visit.builds / "bench" / PROGRAM, ROOT)  # the results name their command
    repeats = 1 if visit.is_rehearsal else 15 if seconds > 120 else 7
    emulator = [sys.executable, "-m", "clangpass", "emulate"] * visit.is_rehearsal
    return _run([*emulator, program, "--repeats", str(repeats), "--json", _named(results)], seconds)


def run_calibration(visit: Visit, seconds: float) -> int:
    options = ["--commit", visit.commit, *["--rehearse", "--kernels", "1"] * visit.is_rehearsal]
    return _train(["measure", *options], visit.out / "calibration.jsonl", seconds)


def run_campaign(visit: Visit, seconds: float) -> int:
    assert visit.bundle
    options = ["--rehearse"] * visit.is_rehearsal
    return _train(["campaign", "run", _named(visit.bundle), *options], visit.out / "campaign.jsonl", seconds)


class Step(NamedTuple):
    run: Callable[[Visit, float], int]
    share: float
    """Of the time that is left, at most. The last step gets it all."""
    goes_on: bool
    """A later visit adds to its results."""


STEPS = {
    "cases": Step(run_cases, 0.4, goes_on=False),
    "benchmark": Step(run_benchmark, 0.7, goes_on=False),
    "calibration": Step(run_calibration, 0.5, goes_on=True),
    "campaign": Step(run_campaign, 1, goes_on=True),
}


def _pytest(visit: Visit) -> list[str]:
    options = [f"--built={visit.builds / 'cases'}", f"--arch={visit.architecture}", "-p", "no:cacheprovider"]
    scope = ["--emulated", "-k", _REHEARSED_CASES] if visit.is_rehearsal else ["-n", str(_CORES), "-m", "not full"]
    return [sys.executable, "-m", "pytest", "-q", "tests/hardware/test_on_gpu.py", *options, *scope]


def _case(element: ElementTree.Element) -> dict[str, object]:
    problem = next((each for each in element if each.tag in ("failure", "error", "skipped")), None)
    properties = {each.attrib["name"]: each.attrib["value"].split() for each in element.iter("property")}
    return {"outcome": "passed" if problem is None else problem.tag, **properties}


def _train(words: list[str], results: Path, seconds: float) -> int:
    options = ["--out", _named(results), "--seconds", str(max(int(seconds), 1))]
    return _run([sys.executable, "-m", "training", *words, *options], seconds + _SECONDS_TO_END)


def _named(path: Path) -> str:
    return str(path.relative_to(ROOT) if path.is_relative_to(ROOT) else path)


def _heed_interrupts() -> None:
    """A visit that runs as a shell's background job ignores them, and its steps would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _run(command: Sequence[str], seconds: float | None = None) -> int:
    # The cases link the shared runtime, which need not be on the loader's path.
    folders = filter(None, (os.environ.get("LD_LIBRARY_PATH"), str(find_toolkit().runtime.parent)))
    environment = {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(folders), "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, start_new_session=True, preexec_fn=_heed_interrupts
    ) as process:
        try:
            return abs(process.wait(seconds))
        except subprocess.TimeoutExpired:
            return OUT_OF_TIME
        finally:
            with suppress(subprocess.TimeoutExpired):
                process.send_signal(signal.SIGINT)  # it writes what it has
                process.wait(_SECONDS_TO_END)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

"""Checks the cases on this machine's GPU, then runs the benchmark, the calibration and a campaign, within a time."""

import argparse
import json
import re
import time
from pathlib import Path
from typing import Any

from benchmarks.cli import EMULATED_ARCHITECTURE
from benchmarks.gpu import NoGpu, gpu_architecture, gpu_name
from benchmarks.visit.steps import OUT_OF_TIME, ROOT, STEPS, Visit, build_benchmark, build_cases
from clangpass.support.arguments import positive
from clangpass.support.errors import UsageError
from clangpass.support.files import write_atomically
from training.errors import run_command
from training.kernels.compiler import NVCC
from training.measure.timer.provenance import provenance, this_commit

FORMAT = 1
_COMMAND = ("python", "-m", "benchmarks.visit")
_MEASUREMENTS = ROOT / "measurements"


def main(arguments: list[str]) -> int:
    return run_command("visit", lambda: _visit(_parser().parse_args(arguments), arguments), failure=2)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=" ".join(_COMMAND), description=__doc__)
    add = parser.add_argument
    add("--seconds", type=positive, default=1800, help="for the whole visit (default: %(default)s)")
    add("--bundle", type=Path, help="from `clangpass-train campaign build`; without one, calibration gets its time")
    add("--step", action="append", choices=list(STEPS), help="only this step, even if it is done; may be repeated")
    add("--out", type=Path, metavar="FOLDER", help="for the results (default: measurements/GPU)")
    add("--work", type=Path, default=ROOT / "build/visit", metavar="FOLDER", help="for builds (default: build/visit)")
    add("--commit", help="the commit of clangpass to record, where git cannot tell")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--build-for", metavar="sm_NN", help="only build the cases and the benchmark; needs no GPU")
    mode.add_argument("--rehearse", action="store_true", help="run a little of each step on the emulator")
    return parser


def _visit(options: argparse.Namespace, arguments: list[str]) -> int:
    deadline = time.monotonic() + options.seconds
    names = [each for each in STEPS if each in (options.step or STEPS) and (each != "campaign" or options.bundle)]
    if not names or (options.bundle and not options.bundle.is_file()):
        raise UsageError(f"{options.bundle}: no such bundle" if options.bundle else "a campaign needs --bundle")
    work, commit = options.work.absolute(), options.commit or this_commit()
    if options.build_for:
        ahead = Visit(options.build_for, work, work, None, commit, is_rehearsal=False)
        builds = (build for name, build in (("cases", build_cases), ("benchmark", build_benchmark)) if name in names)
        return 2 * any([build(ahead) for build in builds])  # noqa: C419
    gpu, architecture, out = _place(options, work)
    visit = Visit(architecture, work, out, options.bundle and options.bundle.absolute(), commit, options.rehearse)
    log = _open_log(out / "visit.json", gpu, "rehearsal" if options.rehearse else "measured")
    run = provenance([*_COMMAND, *arguments], NVCC) | {"commit": commit}
    done = [name for name, each in log["steps"].items() if each["outcome"] == "passed" and each["commit"] == commit]
    names = [each for each in names if options.step or STEPS[each].goes_on or each not in done]
    for name in names:
        started = time.monotonic()
        seconds = (deadline - started) * (1 if name == names[-1] else STEPS[name].share)
        print(f"visit: {name}, for at most {max(seconds, 0):.0f} s", flush=True)
        status = STEPS[name].run(visit, seconds) if seconds >= 1 else OUT_OF_TIME
        outcome = {0: "passed", OUT_OF_TIME: "out of time"}.get(status, "failed")
        log["steps"][name] = {"outcome": outcome, "seconds": round(time.monotonic() - started), **run}
        write_atomically(out / "visit.json", f"{json.dumps(log, indent=1)}\n".encode())
    print(*(f"{name}: {each['outcome']}" for name, each in log["steps"].items()), f"Results are in {out}", sep="\n")
    return int(any(log["steps"][name]["outcome"] == "failed" for name in names))


def _place(options: argparse.Namespace, work: Path) -> tuple[str, str, Path]:
    """The GPU, its architecture, and the folder for its results."""
    if options.rehearse:
        out = (options.out or work / "rehearsal").resolve()
        if out.is_relative_to(_MEASUREMENTS.resolve()):
            raise UsageError("a rehearsal measures nothing, so its results cannot go into measurements/")
        return f"clangpass emulator {EMULATED_ARCHITECTURE}", EMULATED_ARCHITECTURE, out
    try:
        gpu, architecture = gpu_name(), gpu_architecture()
    except NoGpu as error:
        raise UsageError(f"no usable GPU ({error}); --build-for sm_NN and --rehearse need none") from None
    usual = _MEASUREMENTS / "-".join(re.findall("[a-z0-9]+", gpu.lower().removeprefix("nvidia")))
    return gpu, architecture, (options.out or usual).absolute()


def _open_log(path: Path, gpu: str, kind: str) -> dict[str, Any]:
    log: dict[str, Any] = {"format": FORMAT, "kind": kind, "gpu": gpu, "steps": {}}
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        try:
            earlier = json.loads(path.read_bytes())
            if earlier["format"] != FORMAT:
                raise UsageError(f"{path} has format {earlier['format']}, and this clangpass reads {FORMAT}")
            if earlier["gpu"] != gpu:
                raise UsageError(f"{path.parent} holds a visit to {earlier['gpu']}; name another folder with --out")
            log["steps"] = {name: each for name, each in earlier["steps"].items() if each["outcome"] and each["commit"]}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise UsageError(f"{path} is damaged; delete it to begin again") from None
    return log

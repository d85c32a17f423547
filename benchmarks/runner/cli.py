"""Checks and times each kernel's variants on the first visible GPU. The KERNEL `launch` times empty launches."""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.runner import tables
from benchmarks.runner.manifest import LAUNCH, PROGRAM, Benchmark, read_manifest
from benchmarks.runner.measuring import Measurer, Method
from benchmarks.runner.results import FORMAT, Record, exit_status
from clangpass.support.arguments import positive
from clangpass.support.errors import UsageError
from clangpass.support.files import write_atomically
from predictor.gpus import is_emulator
from training.errors import run_command
from training.measure.timer.deadline import Deadline
from training.measure.timer.process import Gpu, Timer
from training.measure.timer.provenance import driver_version

_HANG_SECONDS, _EMULATED_HANG_SECONDS = 15, 3600


def main(archive: Path) -> int:
    """The program `bench` calls it, with its own command line."""
    options = _parser().parse_intermixed_args(sys.argv[2:], argparse.Namespace(command=sys.argv[1:]))
    return run_command(PROGRAM, lambda: _run(archive.parent, options), failure=2, resumes=False)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=PROGRAM, description=__doc__)
    add = parser.add_argument
    add("kernels", nargs="*", metavar="KERNEL")
    add("--repeats", type=positive, default=15, help="timed samples of each variant (default: %(default)s)")
    add("--json", type=Path, metavar="FILE", help="where the results go (default: times.json beside this program)")
    add("--time-limit", type=positive, default=math.inf, metavar="SECONDS", help="start no kernel after so long")
    meaning = f"give up on a variant whose one step takes so long (default on a GPU: {_HANG_SECONDS})"
    add("--hang-limit", type=positive, metavar="SECONDS", help=meaning)
    add("--small", action="store_true", help="use the emulator's sizes")
    add("--check-only", action="store_true", help="launch each variant once and compare outputs, without timing")
    add("--list", action="store_true", help="print each kernel and the bytes of its arrays; needs no GPU")
    return parser


def _sizes(folder: Path, benchmarks: Mapping[str, Benchmark], is_small: bool) -> Iterator[str]:
    for name, each in benchmarks.items():
        if name != LAUNCH and "original" not in each.failed:
            command = [str(folder / PROGRAM), "--bytes-of", str(int(is_small)), str(folder / each.entries[0].library)]
            if (done := subprocess.run(command, stdout=subprocess.PIPE, text=True)).returncode:
                raise UsageError(f"the size of {name} is not known")
            yield f"{name} {done.stdout}\n"


def _run(folder: Path, options: argparse.Namespace) -> int:
    build, benchmarks = read_manifest(folder, options.kernels)
    if options.list:
        sys.stdout.writelines(_sizes(folder, benchmarks, options.small))
        return 0
    is_timed = not options.check_only
    path = options.json or folder / ("times.json" if is_timed else "checks.json")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="clangpass-bench-")))
        written, log = (stack.enter_context((scratch / "log").open(mode, errors="replace")) for mode in "ar")
        timer = stack.enter_context(closing(Timer([str(folder / PROGRAM), "--as-timer"], Deadline(math.inf), written)))
        is_emulated, gpu = is_emulator(timer.gpu.name), _gpu_record(timer.gpu)
        timer.patience = options.hang_limit or (_EMULATED_HANG_SECONDS if is_emulated else _HANG_SECONDS)
        finds_pick = not is_timed and build["default_build_stream"] == "per-thread"
        last_start = time.monotonic() + options.time_limit
        method = Method(options.small or is_emulated, options.repeats * is_timed, finds_pick, last_start)
        measurer = Measurer(timer, log, folder, scratch, method)
        kind = "checks" if not is_timed else "rehearsal" if is_emulated else "measured"
        report: Record = {"format": FORMAT, "kind": kind, "command": options.command, "gpu": gpu, "build": build}
        report |= {"launch": None, "kernels": []}
        print(tables.machine_line(gpu))
        _save(report, path)
        for name, benchmark in benchmarks.items():
            if name != LAUNCH:
                report["kernels"].append(measurer.measure(name, benchmark))
                print(*tables.kernel_table(report["kernels"][-1], gpu), sep="\n", flush=True)
            elif is_timed:
                report["launch"] = measurer.measure(name, benchmark)
            _save(report, path)  # in case this program is ended
    launches = [report["launch"]] if report["launch"] else []
    lines = [*(tables.summary(report["kernels"]) if is_timed and report["kernels"] else ())]
    lines += (line for each in launches for line in tables.launch_table(each))
    print(*lines, "", tables.machine_line(gpu), f"Wrote {path}", sep="\n")
    return exit_status([*report["kernels"], *launches])


def _gpu_record(gpu: Gpu) -> Record:
    versions = {"driver_cuda": gpu.driver_cuda, "runtime_cuda": gpu.runtime_cuda}
    figures = {"name": gpu.name, "architecture": f"sm_{gpu.sm}", "l2_bytes": gpu.l2_bytes, "driver": driver_version()}
    return figures | {key: f"{each // 1000}.{each % 1000 // 10}" for key, each in versions.items()}


def _save(report: Record, path: Path) -> None:
    write_atomically(path, f"{json.dumps(report, indent=1)}\n".encode())

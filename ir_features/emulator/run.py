"""Starts a program with the stand-in runtime underneath, and collects what that reports."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import IO, Any

from ir_features.emulator.gpus import Gpu, default_gpu, named_gpu
from ir_features.emulator.inspection import find_program, ptx_targets
from ir_features.emulator.runtime_build import cache_folder, runtime_library
from ir_features.errors import CannotEmulate
from ir_features.lift.classes import CLASSES

ORDERS = ("forward", "reverse", "lockstep")

Argument = str | os.PathLike[str]


class Tracing(IntEnum):
    """Each launch that is counted also gets a `trace`, which ir_features.traces reads."""

    OFF = 0
    ON = 1
    WITH_PREDICTORS = 2


class Sampling(IntEnum):
    """Only a few blocks of a launch run, so the program's results are wrong. Counts stand for the whole launch."""

    OFF = 0
    EACH_LAUNCH = 1
    WITH_TWINS = 2
    """Also counts the kernel's other versions, and runs none for a launch that is like an earlier one."""


@dataclass(frozen=True)
class Run:
    returncode: int
    stdout: str
    stderr: str
    fault: str | None
    launches: list[dict[str, Any]]
    gpu: str


@dataclass(frozen=True)
class Emulation:
    """A command and an environment that run a program on the emulator. Its child processes are emulated too."""

    command: list[str]
    environment: dict[str, str]
    gpu: Gpu
    reports: Path

    def fault(self) -> str | None:
        return (self.reports / "faults").read_text(errors="replace").partition("\0")[0] or None

    def launches(self) -> Iterator[dict[str, Any]]:
        for launch in self._records("counts"):
            yield with_class_names(launch)

    def follow(
        self, take: Callable[[dict[str, Any]], object], seconds: float, output: IO[str], memory_bytes: int | None = None
    ) -> int | None:
        """Runs the program, and hands over its launches through a pipe, so that none is kept anywhere.

        Returns its exit status, or None if it was stopped after `seconds`.
        """
        (pipe := self.reports / "counts").unlink()
        os.mkfifo(pipe)
        held_open = os.open(pipe, os.O_RDWR)  # until the program ends
        with pipe.open(errors="replace") as lines, ThreadPoolExecutor(1) as waiter:
            try:
                limit = partial(resource.setrlimit, resource.RLIMIT_DATA, (memory_bytes,) * 2) if memory_bytes else None
                process = subprocess.Popen(
                    self.command, env=self.environment, stdout=output, stderr=output, preexec_fn=limit
                )
            except OSError as error:
                os.close(held_open)
                raise CannotEmulate(f"cannot run {self.command[0]}: {error.strerror}") from None
            status = waiter.submit(_wait, process, seconds, held_open)
            try:
                for line in (each for each in lines if each.endswith("\n")):
                    take(with_class_names(json.loads(line)))
            finally:
                process.kill()
        return status.result()

    def comparisons(self) -> Iterator[dict[str, Any]]:
        """One for each launch. runtime/trials/comparison.cpp writes them."""
        return self._records("comparisons")

    def _records(self, report: str) -> Iterator[dict[str, Any]]:
        with (self.reports / report).open(errors="replace") as lines:
            yield from (json.loads(line) for line in lines if line.endswith("\n"))  # a killed program may leave half


def _wait(process: subprocess.Popen[bytes], seconds: float, descriptor: int) -> int | None:
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        return None
    finally:
        os.close(descriptor)


def with_class_names(counts: dict[str, Any]) -> dict[str, Any]:
    named = {"typed": dict(zip(CLASSES, counts["typed"], strict=True))} if "typed" in counts else {}
    return counts | named | {key: list(map(with_class_names, counts[key])) for key in counts.keys() & {"versions"}}


@contextmanager
def emulation(
    command: Sequence[Argument],
    *,
    order: str = "forward",
    gpu: str | None = None,
    count: bool = False,
    compare: bool = False,
    tracing: Tracing = Tracing.OFF,
    sampling: Sampling = Sampling.OFF,
    env: Mapping[str, str] | None = None,
    cwd: Argument | None = None,
) -> Iterator[Emulation]:
    """With `compare`, each launch of a twin is compared with its original, and the original's result is kept."""
    if order not in ORDERS:
        raise CannotEmulate(f"'{order}' is not a thread order; choose from {', '.join(ORDERS)}")
    if not command:
        raise CannotEmulate("no program was named")
    name, *arguments = (os.fspath(argument) for argument in command)
    environment, directory = dict(os.environ if env is None else env), Path(cwd or ".").absolute()
    program = find_program(name, environment, directory)
    targets = ptx_targets(program, environment, directory)
    chosen = named_gpu(gpu) if gpu else default_gpu(targets)
    runtime = configured(chosen, order=order, count=count, compare=compare, tracing=tracing, sampling=sampling)
    with runtime as (library, settings, reports):
        environment |= settings
        _preload(library, environment)
        yield Emulation([name if os.sep in name else str(program), *arguments], environment, chosen, reports)


@contextmanager
def configured(
    gpu: Gpu,
    *,
    order: str,
    count: bool,
    compare: bool,
    tracing: Tracing = Tracing.OFF,
    sampling: Sampling = Sampling.OFF,
) -> Iterator[tuple[Path, dict[str, str], Path]]:
    """The runtime, the environment variables that it needs, and the folder into which it reports."""
    library, linker = runtime_library(), shutil.which("ld")
    if not linker:
        raise CannotEmulate("the emulator needs the linker ld on PATH")
    with tempfile.TemporaryDirectory(prefix="clangpass-emulate-") as folder:
        reports = Path(folder)
        for report in ("faults", "counts", "comparisons"):
            (reports / report).touch()
        settings = {
            "ORDER": order,
            "GPU": " ".join(map(str, gpu)),
            "FAULTS": reports / "faults",
            "COUNTS": reports / "counts" if count or sampling else "",
            "SAMPLING": int(sampling),
            "TRACING": int(tracing),
            "COMPARISONS": reports / "comparisons" if compare else "",
            "PYTHON": sys.executable,
            "PYTHON_PATH": os.pathsep.join(
                os.path.abspath(entry) for entry in (*sys.path, str(Path(__file__).parents[2]))
            ),
            "SERVICE": Path(__file__).with_name("service_main.py").absolute(),
            "LINKER": os.path.abspath(linker),
            "CACHE": cache_folder(),
        }
        yield library, {f"CLANGPASS_EMULATOR_{key}": str(value) for key, value in settings.items()}, reports


def _preload(library: Path, environment: dict[str, str]) -> None:
    """Preloading beats an RPATH to the real runtime. It goes by name, as LD_PRELOAD cannot hold a space."""
    for variable, entry in (("LD_PRELOAD", library.name), ("LD_LIBRARY_PATH", str(library.parent))):
        environment[variable] = os.pathsep.join(filter(None, (environment.get(variable), entry)))


def run_program(
    command: Sequence[Argument],
    *,
    order: str = "forward",
    gpu: str | None = None,
    count: bool = False,
    sample: bool = False,
    capture_output: bool = False,
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
    cwd: Argument | None = None,
) -> Run:
    """Raises CannotEmulate, or subprocess.TimeoutExpired. Output that is not captured reads as ""."""
    sampling = Sampling.EACH_LAUNCH if sample else Sampling.OFF
    with emulation(command, order=order, gpu=gpu, count=count, sampling=sampling, env=env, cwd=cwd) as prepared:
        finished = subprocess.run(
            prepared.command,
            env=prepared.environment,
            cwd=cwd,
            capture_output=capture_output,
            timeout=timeout,
            errors="replace",
            check=False,
        )
        output = finished.stdout or "", finished.stderr or ""
        return Run(finished.returncode, *output, prepared.fault(), list(prepared.launches()), prepared.gpu.name)

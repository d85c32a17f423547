"""Builds cases into one program, runs its originals and its twins, and gives each case a verdict.

A forced twin runs even if the check could not judge it, so a `difference` need not be one that the check passed. On a
GPU the original runs in one order only, so a race in a kernel would show as a `difference`.
"""

import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.fuzz import gains
from tests.fuzz.cases import Case
from tests.fuzz.program import program

ROOT = Path(__file__).resolve().parents[2]
BUILD_SECONDS = 900
GPU_SECONDS_PER_CASE = 10
EMULATOR_SECONDS_PER_CASE = 60
_STEERING = ("FORCE", "PICK", "DISABLE", "LOG", "MODEL")
_HOOK_LINE = re.compile(r"clangpass: .*>>> ran (the original|\S+): (.*)")
_REFUSAL = re.compile(r"kernel '(?:.*::)?kernel(\d+)' left alone: (.*\[(?!excluded)([a-z-]+)\])$", re.MULTILINE)
_FAILING_REFUSALS = {"twin-differs": "twin-differs", "twin-failed": "internal"}


class CannotFuzz(Exception):
    pass


@dataclass(frozen=True)
class Verdict:
    failure: str | None = None
    """`difference`, `crash`, `twin-differs` or `internal`; or `bad-kernel`, for which the generator is to blame."""
    detail: str = ""
    ran: str | None = None
    """The twin that the hook launched."""
    refusal: str | None = None
    """The build's reason code."""
    declined: tuple[str, ...] = ()
    """The hook's reasons for giving launches to the original, though there was a twin."""
    whole_program: str = ""
    """Set where it takes several cases together to fail a build."""
    gains: tuple[str, ...] = ()
    """How the twin that ran saves accesses: see `gains.py`."""


@dataclass
class _Result:
    checksums: list[str] = field(default_factory=list)
    ran: str | None = None
    declined: list[str] = field(default_factory=list)
    crash: str | None = None


@dataclass(frozen=True)
class Trial:
    on_gpu: bool = False
    architecture: str = "sm_90"
    rewriter: Path = ROOT
    """The folder that holds the package under test."""
    orders: tuple[str, ...] = ("forward", "reverse", "lockstep")

    @property
    def flags(self) -> list[str]:
        runtime = [] if self.on_gpu else ["-cudart=shared"]
        return [f"-arch={self.architecture}", "-std=c++17", "-w", *runtime]

    def verdicts(self, cases: Sequence[Case]) -> Iterator[Verdict]:
        """One for each case, in order. A program that does not build is halved, as far as the caller reads on."""
        if not cases:
            return
        with tempfile.TemporaryDirectory(prefix="clangpass-fuzz-") as name:
            folder = Path(name)
            (folder / "program.cu").write_text(program(cases))
            is_built, log = self._build(folder)
            if not is_built and "[twin-differs]" in log:
                # A strict build names only its first fault. This one names all, and lets the other twins run.
                is_built, log = self._build(folder, CLANGPASS_STRICT="0")
            if is_built:
                yield from self._compare(folder / "program", len(cases), log)
            elif len(cases) == 1:
                is_valid, plain_log = self._build(folder, CLANGPASS_DISABLE="1")
                if not is_valid and "program.cu" not in plain_log:
                    raise CannotFuzz(f"nvcc does not work: {plain_log.strip()}")
                yield Verdict("internal", log[-3000:]) if is_valid else Verdict("bad-kernel", plain_log[:3000])
            else:
                yield from self._in_halves(cases, log)

    def _in_halves(self, cases: Sequence[Case], log: str) -> Iterator[Verdict]:
        """If both halves build, the last case takes the blame for the whole."""
        middle, is_explained = len(cases) // 2, False
        halves = itertools.chain(self.verdicts(cases[:middle]), self.verdicts(cases[middle:]))
        for number, verdict in enumerate(halves, 1):
            is_explained |= verdict.failure in ("internal", "bad-kernel")
            if number == len(cases) and not is_explained:
                verdict = Verdict("internal", log[-3000:], whole_program=program(cases))
            yield verdict

    def _environment(self, **variables: str) -> dict[str, str]:
        kept = {name: text for name, text in os.environ.items() if name.removeprefix("CLANGPASS_") not in _STEERING}
        inherited = [os.path.abspath(entry) for entry in kept.get("PYTHONPATH", "").split(os.pathsep) if entry]
        path = os.pathsep.join([str(self.rewriter), str(ROOT), *inherited])
        return {**kept, "PYTHONPATH": path, "CLANGPASS_STRICT": "1", "CLANGPASS_LOG": "1", **variables}

    def _build(self, folder: Path, **variables: str) -> tuple[bool, str]:
        command = [sys.executable, "-m", "clangpass", "nvcc", *self.flags, "--keep", "program.cu", "-o", "program"]
        environment = self._environment(**variables)
        try:
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, errors="replace", timeout=BUILD_SECONDS
            )
        except subprocess.TimeoutExpired:
            return False, f"building program.cu took more than {BUILD_SECONDS} seconds"
        return done.returncode == 0, done.stdout + done.stderr

    def _compare(self, built: Path, count: int, build_log: str) -> Iterator[Verdict]:
        orders = ("gpu",) if self.on_gpu else self.orders
        original_counts: list[dict[str, Any]] = []
        twin_counts: list[dict[str, Any]] = []
        originals = {each: self._results(built, count, each, original_counts, CLANGPASS_DISABLE="1") for each in orders}
        twins = {order: self._results(built, count, order, twin_counts) for order in orders}
        wide = gains.wide_accesses(built.with_suffix(".ptx").read_text())
        saved = gains.saved_accesses(original_counts, twin_counts)
        refusals = {int(number): (code, cause) for number, cause, code in _REFUSAL.findall(build_log)}
        for number in range(count):
            failure, detail = _judge(
                {order: results[number] for order, results in originals.items()},
                {order: results[number] for order, results in twins.items()},
            )
            first, (refusal, cause) = twins[orders[0]][number], refusals.get(number, (None, ""))
            if not failure and refusal in _FAILING_REFUSALS:
                failure, detail = _FAILING_REFUSALS[refusal], cause
            declined = first.declined or ([] if first.ran else ["its launches did not pass the hook"])
            found = (*wide[number], *saved[number]) if first.ran and not failure else ()
            yield Verdict(failure, detail, first.ran, refusal, () if refusal else tuple(declined), gains=found)

    def _results(
        self, built: Path, count: int, order: str, counts: list[dict[str, Any]], **variables: str
    ) -> list[_Result]:
        """A crash ends the program, so it starts again at the next case. The emulator's records go to `counts`."""
        results: list[_Result] = []
        seconds = GPU_SECONDS_PER_CASE if self.on_gpu else EMULATOR_SECONDS_PER_CASE
        while len(results) < count:
            status, log, launches = self._run(
                [str(built), str(len(results)), str(seconds)], order, self._environment(**variables)
            )
            counts += launches
            reports = re.split(r"(?m)^case \d+\n", log)[1:]
            if not reports:
                raise CannotFuzz(f"the program ended with status {status} before its first kernel: {log.strip()}")
            results += [_parse(report, status) for report in reports]
        return results

    def _run(
        self, command: list[str], order: str, environment: dict[str, str]
    ) -> tuple[int, str, list[dict[str, Any]]]:
        if self.on_gpu:
            done = subprocess.run(command, env=environment, capture_output=True, errors="replace")
            return done.returncode, done.stderr, []
        from ir_features.emulator import run_program  # a machine with a GPU need not be able to emulate

        emulated = run_program(
            command, order=order, count=order == self.orders[0], capture_output=True, env=environment
        )
        return emulated.returncode, emulated.stderr, emulated.launches


def _parse(report: str, status: int) -> _Result:
    result, lines, messages = _Result(), report.splitlines(), []
    for line in lines:
        if line.startswith("checksum "):
            result.checksums.append(line)
        elif not (outcome := _HOOK_LINE.fullmatch(line)):
            messages.append(line)
        elif outcome[1] == "the original":
            result.declined.append(outcome[2])
        else:
            result.ran = outcome[1]
    if "done" not in lines:
        result.crash = f"status {status} in launch {len(result.checksums)}: {' '.join(messages)[:1000]}"
    return result


def _judge(originals: dict[str, _Result], twins: dict[str, _Result]) -> tuple[str | None, str]:
    expected = next(iter(originals.values())).checksums
    for order, original in originals.items():
        if original.ran:
            return "internal", "a twin ran under CLANGPASS_DISABLE=1"
        if original.crash or original.checksums != expected:
            return "bad-kernel", f"{order}: {original.crash or 'the results depend on the order of threads'}"
    for order, twin in twins.items():
        if twin.crash:
            return "crash", f"{order}: {twin.crash}"
        if twin.checksums != expected:
            launch = next(n for n, checksum in enumerate(expected) if checksum != twin.checksums[n])
            return "difference", f"{order}: launch {launch} differs, and {twin.ran or 'no twin'} ran"
    return None, ""

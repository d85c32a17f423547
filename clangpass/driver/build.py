"""Builds with twins, and with fewer or none where that fails."""

from dataclasses import dataclass, replace

from clangpass.driver import diagnostics
from clangpass.driver.attempt import Attempt, Command, run_coarsening, run_plain
from clangpass.records.decision import KernelKey
from clangpass.records.outcome import Outcome
from clangpass.settings.environment import Settings
from clangpass.support.command_line import CommandLine

_MAX_ATTEMPTS = 3


@dataclass(frozen=True)
class Build:
    attempt: Attempt
    """The one whose files and output count."""
    failure: Outcome | None = None
    """Why the originals were built instead."""


def build(compiler: str, command: Command, settings: Settings, *, falls_back: bool) -> Build:
    failed: frozenset[KernelKey] = frozenset()
    for _ in range(_MAX_ATTEMPTS):
        attempt = _attempt(compiler, command, settings, failed)
        outcome = attempt.outcome
        if attempt.status == 0:
            stdout, stderr = (diagnostics.without_twins(each, outcome) for each in (attempt.stdout, attempt.stderr))
            return Build(replace(attempt, stdout=stdout, stderr=stderr))
        suspects = diagnostics.suspects(attempt.stderr, outcome)
        if outcome.error or not suspects:
            break
        failed |= suspects
    if outcome.error and not falls_back:
        return Build(Attempt(1, b"", b""), outcome)
    plain = run_plain(compiler, command)
    if plain.status != 0:
        return Build(plain)
    if not outcome.error:
        output = attempt.stderr.decode(errors="replace")
        first = next((line for line in output.splitlines() if "error" in line or "fatal" in line), "")
        name = "nvcc" if isinstance(command, CommandLine) else "clang"
        outcome.error, outcome.traceback = f"{name} failed on the edited files: {first}".rstrip(": "), output
    return Build(plain, outcome)


def _attempt(compiler: str, command: Command, settings: Settings, failed: frozenset[KernelKey]) -> Attempt:
    if isinstance(command, CommandLine):
        return run_coarsening(compiler, command, settings, failed)
    from clangpass.driver.clang.attempt import run_jobs

    return run_jobs(compiler, command, settings, failed)

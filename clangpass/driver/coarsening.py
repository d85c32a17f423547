"""A compile that gets twins: runs it, and tells the user how it went."""

import os
import sys

from clangpass.driver import processes
from clangpass.driver.build import Build, build
from clangpass.driver.command_line import CommandLine
from clangpass.driver.passthrough import become, log
from clangpass.settings import NOTES_VARIABLE, Settings, is_set


def coarsen(nvcc: str, command: CommandLine) -> int:
    settings = Settings.from_environment()
    try:
        with processes.supervising():
            result = build(nvcc, command, settings, falls_back=not is_set("CLANGPASS_STRICT"))
    except Exception as error:
        if is_set("CLANGPASS_STRICT"):
            raise
        _warn(command, f"{type(error).__name__}: {error}")
        become(nvcc, command.words)
    return _report(command, result)


def _report(command: CommandLine, result: Build) -> int:
    attempt, failure = result.attempt, result.failure
    sys.stdout.buffer.write(attempt.stdout)
    sys.stderr.buffer.write(attempt.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    for decision in attempt.outcome.decisions:
        log(decision.remark())
        if decision.warning:
            print(f"clangpass: warning: {decision.subject} {decision.warning}", file=sys.stderr)
    if attempt.status == 0 and (folder := os.environ.get(NOTES_VARIABLE)):
        from clangpass.tuning.notes import leave_notes  # only builds that `tune` started need it

        leave_notes(folder, attempt.outcome.decisions, command.sources)
    if failure and is_set("CLANGPASS_STRICT"):
        print(f"{failure.traceback}clangpass: error: {', '.join(command.sources)}: {failure.error}", file=sys.stderr)
        return 1
    if failure:
        _warn(command, failure.error or "")
    if attempt.status < 0:
        processes.end_by(-attempt.status)
    return attempt.status


def _warn(command: CommandLine, cause: str) -> None:
    message = f"clangpass: warning: {', '.join(command.sources)}: building the original kernels: {cause}"
    print(" ".join(message.splitlines()), file=sys.stderr)

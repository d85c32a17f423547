"""A compile that gets twins: runs it, and tells the user how it went."""

import os
import sys
from collections.abc import Iterator

from clangpass.driver import depfiles
from clangpass.driver.attempt import Command
from clangpass.driver.build import Build, build
from clangpass.driver.passthrough import log, note_left_alone
from clangpass.records.decision import Decision
from clangpass.settings.environment import NOTES_VARIABLE, Settings, step_seconds
from clangpass.support import processes
from clangpass.support.cache import statistics
from clangpass.support.cache.store import size_limit
from clangpass.support.command_line import CommandLine
from clangpass.support.errors import UsageError
from clangpass.support.switches import is_set


def coarsen(compiler: str, command: Command) -> int:
    settings = Settings.from_environment()
    size_limit(), step_seconds()  # a bad variable is an error, and no fallback
    is_quiet = False
    try:
        own = {source: settings.for_source(source) for source in command.sources}
        is_quiet = all(each.verbosity == "quiet" for each in own.values())
        obstacle = command.obstacle
        if all(each.selection.excludes_path(source) for source, each in own.items()):
            obstacle = "the configuration excludes the source"
        if obstacle:
            for source in (source for source, each in own.items() if each.verbosity == "remarks"):
                _remark(command, source, 1, f"kernels left alone: {obstacle}")
            note_left_alone(command.sources, obstacle)
            depfiles.hand_over(compiler, command)
        with processes.supervising():
            result = build(compiler, command, settings, falls_back=not is_set("CLANGPASS_STRICT"))
    except Exception as error:
        if is_set("CLANGPASS_STRICT"):
            raise
        cause = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        statistics.count([("fallbacks", cause)])
        _warn(command, cause, is_quiet=is_quiet)
        depfiles.hand_over(compiler, command)
    depfiles.amend(command)
    if result.attempt.status == 0:
        statistics.count(_events(result))
    return _report(command, result, is_quiet=is_quiet)


def _report(command: Command, result: Build, *, is_quiet: bool) -> int:
    attempt, failure = result.attempt, result.failure
    sys.stdout.buffer.write(attempt.stdout)
    sys.stderr.buffer.write(attempt.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    for decision in attempt.outcome.remarks:
        _remark(command, decision.file, decision.line, f"kernel '{decision.title}' {decision.verdict()}")
    for decision in attempt.outcome.decisions:
        if decision.is_instantiated:  # a header's templates would come up in every file
            log(decision.remark())
        if decision.warning and not is_quiet:
            print(f"clangpass: warning: {decision.subject} {decision.warning}", file=sys.stderr)
    if attempt.status == 0 and (folder := os.environ.get(NOTES_VARIABLE)):
        from clangpass.records.notes import leave_notes  # only builds that `tune` started need it

        leave_notes(folder, attempt.outcome.decisions, command.sources)
    if failure and is_set("CLANGPASS_STRICT"):
        print(f"{failure.traceback}clangpass: error: {', '.join(command.sources)}: {failure.error}", file=sys.stderr)
        return 1
    if failure:
        _warn(command, failure.error or "", is_quiet=is_quiet)
    if attempt.status < 0:
        processes.end_by(-attempt.status)
    return attempt.status


def _events(result: Build) -> Iterator[tuple[statistics.Group, str]]:
    outcome = result.attempt.outcome
    if result.failure:
        yield "fallbacks", result.failure.error or ""
    yield from (("sources", each) for each in outcome.lookups)
    yield from (event for decision in outcome.decisions for event in _kernel_events(decision))


def _kernel_events(decision: Decision) -> Iterator[tuple[statistics.Group, str]]:
    yield "kernels", "seen"
    if decision.legal:
        yield "kernels", "legal"
    yield ("kernels", "coarsened") if decision.variants else ("left_alone", decision.cause.rpartition("[")[2][:-1])


def _remark(command: Command, file: str, line: int, text: str) -> None:
    """As the compiler writes its own, so that editors link them."""
    place = f"{file}({line})" if isinstance(command, CommandLine) else f"{file}:{line}:1"
    print(f"{place}: remark: {text}", file=sys.stderr)


def _warn(command: Command, cause: str, *, is_quiet: bool) -> None:
    message = f"clangpass: warning: {', '.join(command.sources)}: building the original kernels: {cause}"
    if not is_quiet:
        print(" ".join(message.splitlines()), file=sys.stderr)

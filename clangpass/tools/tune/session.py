"""Tuning in one command: build, run until the comparisons are settled, and build again."""

import os
import shlex
import shutil
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

from clangpass.records.profile import Entry, Profile
from clangpass.settings.finding import PROFILE_NAME
from clangpass.support import processes
from clangpass.support.errors import UsageError
from clangpass.support.terminal import show_progress
from clangpass.tools.doctor.devices import has_gpu
from clangpass.tools.tune.building import build_for_tuning, build_with_profile, is_tuned
from clangpass.tools.tune.merging import add_times, updating
from clangpass.tools.tune.progress import not_timed, table, unsettled
from clangpass.tools.tune.times import SUFFIX, Series, read_times
from clangpass.tools.tune.workload import Workload

STILL_TUNING = "the program is still built for tuning, which makes it slow; rebuild it"
_NO_GPU = """\
this machine has no usable GPU, so nothing can be timed here. Tune in three steps instead:
    clangpass tune build --build {build}    # here
    {command}    # where a GPU is, under any launcher
    clangpass tune import
`--rehearse` tries the command on the emulator, whose times say nothing of a GPU's."""


@dataclass(frozen=True)
class Request:
    build: str
    extent: str
    profile: Path
    command: list[str]
    is_emulated: bool
    runs: int
    seconds: float
    timeout: float | None


def own_folder(profile: Path) -> Path:
    """It outlives a session that was cut short, and the next goes on from it."""
    return profile.with_name(f".{profile.stem}.runs")


def say(message: str) -> None:
    print(f"clangpass tune: {message}", file=sys.stderr, flush=True)


def tune(request: Request) -> int:
    command = request.command
    if os.path.basename(command[0]) == "clangpass" and command[1:2] == ["emulate"]:
        os.environ["CLANGPASS_EMULATE"] = "1"
        request = replace(request, is_emulated=False)
    elif not request.is_emulated and not has_gpu():
        raise UsageError(_NO_GPU.format(build=shlex.quote(request.build), command=shlex.join(command)))
    return Session(request).run()


class Session:
    def __init__(self, request: Request) -> None:
        self._request, self._folder = request, own_folder(request.profile)
        self._files: dict[Path, list[Series]] = {}
        self._earlier = set(self._folder.glob(f"*{SUFFIX}"))
        self._entries: list[Entry] = []

    def run(self) -> int:
        request = self._request
        self._collect()  # what cannot be read should not cost a build
        variables = {"CLANGPASS_EMULATE": "1"} if request.is_emulated else {}
        say("building with the twins to time")
        notes = build_for_tuning(request.build, request.extent, self._folder, variables)
        say(f"{sum(map(is_tuned, notes))} of {len(notes)} kernels have twins")
        with processes.supervising():  # only now, so that a daemon which the build started is not ours to end
            try:
                failure = self._run_until_settled()
            except BaseException:
                self._collect()
                self._show()
                say(STILL_TUNING)
                raise
        say("building again, with the profile" if self._entries else "building again, as before")
        try:
            if not build_with_profile(request.build, request.profile, notes, variables):
                say(f"warning: that compiled nothing, so {STILL_TUNING}")
        finally:
            for line in not_timed(notes, self._new_series()):
                print(line)
            self._show()
        if failure:
            say(f"error: {request.command[0]} {failure}" + "; its finished launches are kept" * bool(self._entries))
            return 1
        shutil.rmtree(self._folder, ignore_errors=True)
        if not self._entries:
            raise UsageError(f"{request.command[0]} made no launch that could be timed; is it what the build makes?")
        return 0

    def _run_until_settled(self) -> str | None:
        request, started = self._request, time.monotonic()
        folder = {"CLANGPASS_TUNE_DIR": str(self._folder.absolute())}
        workload = Workload(request.command, folder, request.is_emulated, request.timeout)
        for run in range(1, request.runs + 1):
            failure = workload.run(is_shown=run == 1, on_progress=_show_elapsed if run > 1 else lambda _: None)
            self._collect()
            open_count, timed = len(unsettled(self._entries)), sum(len(each.samples) for each in self._new_series())
            say(f"run {run}: {timed} launches timed; {open_count} of {len(self._entries)} comparisons need more")
            if failure or not open_count or time.monotonic() - started > request.seconds:
                break
        else:
            say("that was the last run; a larger --runs would settle more")
        return failure

    def _collect(self) -> None:
        self._files |= {each: read_times(each) for each in self._folder.glob(f"*{SUFFIX}") if each not in self._files}
        with updating(self._request.profile) as profile:
            add_times(profile, [series for each in self._files.values() for series in each])
        self._entries = entries_of(profile, self._new_series())

    def _new_series(self) -> list[Series]:
        return [series for path, each in self._files.items() if path not in self._earlier for series in each]

    def _show(self) -> None:
        if self._entries:
            print(*table(self._entries), wrote(self._request.profile), sep="\n", flush=True)


def entries_of(profile: Profile, found: list[Series]) -> list[Entry]:
    """`found` is from the oldest file on. A kernel that was edited and timed again counts as it is now."""
    newest = {replace(each.subject.kernel, digest=""): each.process for each in found}
    current = {each.subject.kernel for each in found if newest[replace(each.subject.kernel, digest="")] == each.process}
    subjects = {each.subject for each in found if each.samples and each.subject.kernel in current}
    return [entry for subject, entry in profile.entries.items() if subject in subjects]


def wrote(profile: Path) -> str:
    return f"Wrote {profile}." + " Builds follow it if CLANGPASS_PROFILE names it." * (profile.name != PROFILE_NAME)


def _show_elapsed(seconds: float) -> None:
    if seconds >= 1:
        show_progress(f"clangpass tune: running for {seconds:.0f} s")

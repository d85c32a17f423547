"""Runs a program with a sample of each launch, and keeps what the emulator and the hook say of its launches."""

import os
import re
import signal
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.programs.libraries import write_stand_ins
from benchmarks.runner.results import Record
from clangpass.support.errors import UsageError
from ir_features.emulator.inspection import find_program
from ir_features.emulator.run import Sampling, emulation
from ir_features.errors import InvalidBinary

MAX_LAUNCHES = 1_000_000
_LOG_LINE = re.compile(r"clangpass: (.+)<<<.*>>> ran (the original|\S+): (.*?)(?:; with this block.*)?$")
_SUMMARY = "clangpass: summary: "

Size = tuple[int, int, int]


@dataclass
class Run:
    launches: list[tuple[int, Size]] = field(default_factory=list)
    """Each one's kind and grid."""
    kinds: dict[int, Record] = field(default_factory=dict)
    """The first launch of each, with the counts of the kernel's versions."""
    reasons: dict[str, list[str]] = field(default_factory=dict)
    """The hook's, by the kernel's name in the source."""
    ending: str = ""
    """Why the program stopped early, and where."""
    idle_libraries: list[str] = field(default_factory=list)

    def take(self, record: Record) -> None:
        if "versions" in record:
            self.kinds[record["kind"]] = record
        if len(self.launches) < MAX_LAUNCHES:
            self.launches.append((record["kind"], tuple(record["grid"])))


def run_sampled(command: Sequence[str], sm: int, seconds: float, memory_bytes: int) -> Run:
    run = Run()
    environment = {name: value for name, value in os.environ.items() if name != "CLANGPASS_DISABLE"}
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "output").open("w+", errors="replace") as output:
        try:
            run.idle_libraries = write_stand_ins(find_program(command[0], environment, Path.cwd()), Path(scratch))
        except InvalidBinary as error:
            raise UsageError(f"{command[0]}: {error}") from None
        search = os.pathsep.join(filter(None, (scratch, environment.get("LD_LIBRARY_PATH"))))
        # Preloading beats an RPATH to the real ones.
        environment |= {"CLANGPASS_LOG": "1", "LD_LIBRARY_PATH": search, "LD_PRELOAD": " ".join(run.idle_libraries)}
        with emulation(command, gpu=f"sm_{sm}", sampling=Sampling.WITH_TWINS, env=environment) as prepared:
            status = prepared.follow(run.take, seconds, output, memory_bytes)
            fault = prepared.fault()
        output.seek(0)
        reasons, last_words = defaultdict(list), ""
        for line in output:
            if logged := _LOG_LINE.search(line):
                reasons[logged[1].partition("<")[0]].append(logged[3])  # for all instantiations together
            elif line.strip() and not line.startswith(_SUMMARY):
                last_words = line.strip()[:200]
    run.reasons = {name: list(dict.fromkeys(each)) for name, each in reasons.items()}
    if status != 0:
        run.ending = _ending(status, fault or last_words, seconds)
    return run


def _ending(status: int | None, last_words: str, seconds: float) -> str:
    if status is None:
        return f"it was stopped after {seconds:g} s"
    how = f"it ended by {signal.Signals(-status).name}" if status < 0 else f"it ended with status {status}"
    return f"{how}: {last_words}" if last_words else how

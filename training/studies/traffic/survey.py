"""How the launches of built programs divide among the patterns."""

import os
import signal
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ir_features.emulator.run import Emulation, Tracing, emulation
from ir_features.traces.records import traffic_of
from predictor.traffic import PATTERNS, TrafficModel
from training.showing import markdown_table

_SURE = 0.8


class Survey(NamedTuple):
    launches: Counter[str]
    """By pattern. Those without traffic are left out."""
    unsure: int
    trouble: str | None
    """Why the program did not run to its end."""


def survey(command: Sequence[str], model: TrafficModel, gpu: str | None, seconds: int) -> Survey:
    with emulation(command, gpu=gpu, count=True, tracing=Tracing.ON) as emulated:
        trouble = _run(emulated, seconds)
        verdicts = [verdict for launch in emulated.launches() if (verdict := model.classify(traffic_of(launch)))]
    return Survey(Counter(name for name, _ in verdicts), sum(chance < _SURE for _, chance in verdicts), trouble)


def tables(surveys: Mapping[str, Survey]) -> Iterator[str]:
    """Markdown. A program's many launches would hide another's few, so the last row weighs programs equally."""

    def row(name: str, launches: Counter[str], unsure: int) -> list[object]:
        return [name, launches.total(), *(launches[pattern] or "" for pattern in PATTERNS), unsure or ""]

    rows = [row(name, each.launches, each.unsure) for name, each in surveys.items()]
    counted = [each.launches for each in surveys.values() if each.launches]
    if len(counted) > 1:
        rows.append(row("All", sum(counted, Counter()), sum(each.unsure for each in surveys.values())))
        shares = (sum(each[pattern] / each.total() for each in counted) / len(counted) for pattern in PATTERNS)
        rows.append(["Mean share", "", *(f"{share:.0%}" if share else "" for share in shares), ""])
    yield markdown_table(["Program", "Launches", *PATTERNS, f"Below {_SURE:.0%} sure"], rows)
    for name, each in surveys.items():
        if each.trouble:
            yield f"- {name}: {each.trouble}; the launches that had finished are counted."


def _run(emulated: Emulation, seconds: int) -> str | None:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        emulated.command, env=emulated.environment, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    ) as process:
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return f"stopped after {seconds} s"
        finally:
            with suppress(ProcessLookupError):  # its children too
                os.killpg(process.pid, signal.SIGKILL)
    if fault := emulated.fault():
        return " ".join(fault.split())
    return f"exit status {status}" if status else None

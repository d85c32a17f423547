"""The results file: lines of JSON that are only ever appended. A kill can cut the last one, which then does not count.

    {"clangpass campaign results": 1}
    {"run": {...}, "check": "..."}
    {"kernel": {...}, "of": "the run's check", "check": "..."}

A line's check hashes the rest of it, so a kernel's times cannot outlive an edit of their run.

A run has the fields of `records.Run`, and a kernel those that `records.kernel_to_json` writes. One file never mixes
measured times with a rehearsal's.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import BinaryIO

from ir_features.files import locked
from training.errors import TrainingError
from training.measure.campaign.calibration_file import GZIP_MARK, read_calibration
from training.measure.campaign.records import KernelTimes, Record, Run, kernel_from_json, kernel_to_json, run_from_json

RESULTS_FORMAT = 1
MAX_BYTES = 16 * 2**20

_TITLE = "clangpass campaign results"
_FIRST_LINE = json.dumps({_TITLE: RESULTS_FORMAT}).encode() + b"\n"
_MOST_READ = MAX_BYTES + 2**20  # with other line ends, a full file is a little longer


class Full(TrainingError):
    pass


@dataclass
class Results:
    runs: dict[str, Run] = field(default_factory=dict)
    """By check, as are `kernels`, each of which comes with its run's."""
    kernels: dict[str, tuple[str, KernelTimes]] = field(default_factory=dict)
    cut_bytes: int = 0
    """Of a last line that was not finished."""

    def done(self, run: Run) -> dict[str, KernelTimes]:
        """What that run need not time again."""
        alike = {check for check, each in self.runs.items() if each.setting == run.setting}
        return {each.hash: each for check, each in self.kernels.values() if check in alike and each.is_final}


def read_results(path: Path) -> Results:
    if not path.is_file():
        raise TrainingError(f"{path}: no such file of results")
    with path.open("rb") as file:
        content = file.read(_MOST_READ + 1)
    if not content.startswith(GZIP_MARK):
        return _parse(path, content)
    run, kernels = read_calibration(path, content)
    check = _check_of({"run": asdict(run)})
    return Results({check: run}, {kernel.hash: (check, kernel) for kernel in kernels})


class Journal:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        content = file.read(_MOST_READ + 1)
        if content.startswith(GZIP_MARK):
            raise TrainingError(f"{path} is compressed, and cannot be added to; name another --out, and --skip it")
        self.results = _parse(path, content)
        kept = content[: len(content) - self.results.cut_bytes]
        self._size = len(kept)
        self._pending = _FIRST_LINE if not kept else b"" if kept.endswith(b"\n") else b"\n"

    def add_run(self, run: Run) -> str:
        """It returns the run's check. The line is written with that of its first kernel."""
        if other := next((each for each in self.results.runs.values() if each.kind != run.kind), None):
            raise TrainingError(f"{self._path} holds {other.kind} times, and these are {run.kind}; name another file")
        check, line = _sealed({"run": asdict(run)})
        if check not in self.results.runs:
            self._pending += line
            self.results.runs[check] = run
        return check

    def add_kernel(self, run: str, kernel: KernelTimes) -> None:
        check, line = _sealed({"kernel": kernel_to_json(kernel), "of": run})
        if check not in self.results.kernels:
            self._append(line)
            self.results.kernels[check] = (run, kernel)

    def merge(self, other: Results) -> None:
        for run, kernel in other.kernels.values():
            self.add_kernel(self.add_run(other.runs[run]), kernel)

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def _append(self, line: bytes) -> None:
        data = self._pending + line
        if self._size + len(data) > MAX_BYTES:
            raise Full(f"{self._path} has reached its limit of 16 MiB; go on with another --out, and --skip it")
        self._file.truncate(self._size)
        self._file.seek(self._size)
        self._file.write(data)
        self._file.flush()
        self._size, self._pending = self._size + len(data), b""


@contextmanager
def appending(path: Path) -> Iterator[Journal]:
    """One process at a time. A damaged file is left as it is."""
    if path.exists() and not path.is_file():
        raise TrainingError(f"{path} is not a regular file")
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(path, seconds=0))
        except TimeoutError:
            raise TrainingError(f"another run is still writing {path}") from None
        file = stack.enter_context(path.open("a+b"))
        file.seek(0)
        journal = Journal(path, file)
        yield journal
        journal.sync()


def _sealed(record: Record) -> tuple[str, bytes]:
    check = _check_of(record)
    return check, json.dumps(record | {"check": check}, separators=(",", ":")).encode() + b"\n"


def _check_of(record: Record) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:16]


def _parse(path: Path, content: bytes) -> Results:
    if len(content) > _MOST_READ:
        raise TrainingError(f"{path} is past the limit of 16 MiB")
    if len(content) < len(_FIRST_LINE) - 1 and _FIRST_LINE.startswith(content):
        return Results(cut_bytes=len(content))
    results, has_title = Results(), False
    for number, line in enumerate(content.splitlines(keepends=True), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            if has_title and line.startswith(b"{") and not line.endswith((b"\n", b"\r")):
                results.cut_bytes = len(line)
                break
            record = None
        if isinstance(record, dict) and _TITLE in record:  # again, where files were joined
            _check_format(path, record[_TITLE])
            has_title = True
        elif not has_title:
            raise TrainingError(f"{path} is not a campaign's file of results, or its first line is damaged")
        else:
            try:
                _add(results, record)
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else error
                raise TrainingError(f"{path} is damaged at line {number}: {cause}") from None
    return results if has_title else Results(cut_bytes=len(content))


def _check_format(path: Path, found: object) -> None:
    if found != RESULTS_FORMAT:
        origin = ", from a newer clangpass" if isinstance(found, int) and found > RESULTS_FORMAT else ""
        raise TrainingError(f"{path} has format {json.dumps(found)[:20]}{origin}; this one reads {RESULTS_FORMAT}")


def _add(results: Results, record: object) -> None:
    if not isinstance(record, dict):
        raise ValueError("it is no record of JSON")
    if (check := record.pop("check")) != _check_of(record):
        raise ValueError("it was changed after it was written")
    if "run" in record:
        results.runs[check] = run_from_json(record["run"])
    elif record["of"] not in results.runs:
        raise ValueError("the line of its run is missing, or was changed")
    else:
        results.kernels[check] = (record["of"], kernel_from_json(record["kernel"]))

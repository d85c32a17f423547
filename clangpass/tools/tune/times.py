"""Reads the files that a program built for tuning writes. runtime_hook/tuning/ is their other half."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from clangpass.records.profile import ORIGINAL, variant_name
from clangpass.records.subject import Subject
from clangpass.support.errors import UsageError
from clangpass.support.fields import Damaged, Fields

FORMAT = 1
SUFFIX = ".times"
MAX_LINE_BYTES = 2**20


class Sample(NamedTuple):
    launch: int
    """Its number in the series."""
    variant: str
    nanoseconds: int
    blocks: int


@dataclass
class Series:
    """One process's launches of one subject."""

    subject: Subject
    generator: int
    process: str
    rota: str
    """The same for series whose orders of variants come from one seed."""
    run: int
    twins: dict[int, str]
    """Those that fit the launch, by their numbers in the hook."""
    date: str
    samples: list[Sample] = field(default_factory=list)

    @property
    def variant_count(self) -> int:
        return len(self.twins) + 1


def read_times(path: Path) -> list[Series]:
    found: dict[str, Series] = {}
    number = 0
    try:
        date = datetime.fromtimestamp(path.stat().st_mtime, UTC).date().isoformat()
        for number, line in enumerate(_whole_lines(path), 1):  # noqa: B007
            record = _parsed(line) if line.strip() else None
            if isinstance(record, list):
                _add_sample(record, found)
            elif line.strip():
                fields = Fields(record)
                fields.require_format(FORMAT, path)
                # A header's kernel is declared by each source file that has a copy.
                found.setdefault(fields.get("series", str), _series(fields, date))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (Damaged, ValueError, RecursionError) as error:
        cause = error if isinstance(error, Damaged) else "it is not JSON in UTF-8"
        raise UsageError(f"{path} is damaged at line {number}: {cause}") from None
    return list(found.values())


def _whole_lines(path: Path) -> Iterator[bytes]:
    """A process that died, or still runs, may have written half of its last."""
    with path.open("rb") as file:
        while (line := file.readline(MAX_LINE_BYTES)).endswith(b"\n"):
            yield line
    if len(line) == MAX_LINE_BYTES:
        raise UsageError(f"{path} has a line longer than the limit of {MAX_LINE_BYTES // 2**20} MiB")
    if line.rstrip().endswith((b"]", b"}")) and _is_json(line):
        yield line


def _parsed(line: bytes) -> object:
    return json.loads(line.decode("utf-8-sig"))


def _is_json(line: bytes) -> bool:
    try:
        _parsed(line)
    except (ValueError, RecursionError):
        return False
    return True


def _series(fields: Fields, date: str) -> Series:
    timed = fields.whole("timed")
    names = enumerate(fields.texts("twins"))
    return Series(
        Subject.read(fields),
        fields.whole("generator"),
        fields.get("process", str),
        f"{fields.get('seed', str)}-{fields.get('series', str)}",
        fields.whole("run"),
        {index: variant_name(name, "twins") for index, name in names if timed >> index & 1},
        date,
    )


def _add_sample(record: list[object], found: dict[str, Series]) -> None:
    match record:
        case [str(name), int(launch), int(twin), int(nanoseconds), int(blocks)] if name in found:
            series = found[name]
            is_in_range = all(0 <= each < 2**63 for each in (launch, nanoseconds, blocks - 1))
            if is_in_range and (twin == -1 or twin in series.twins):
                series.samples.append(Sample(launch, series.twins.get(twin, ORIGINAL), max(nanoseconds, 1), blocks))
                return
    raise Damaged("it is no time of a series that the file declares")

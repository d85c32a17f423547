"""Finds and reads the published tables."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from clangpass.support.files import read_text
from training.errors import TrainingError
from training.showing import shown

MOST_BYTES = 64 << 20
MOST_ROWS = 1000


@dataclass(frozen=True)
class Row:
    place: str
    cells: Mapping[str, str]

    def text(self, column: str) -> str:
        if not self.cells[column]:
            raise TrainingError(f"{self.place}: the column {column} is empty")
        return self.cells[column]

    def number(self, column: str, *, may_be_zero: bool = False, is_signed: bool = False) -> float:
        text = self.text(column)
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not (abs(value) < 1e18 and (is_signed or value > 1e-12 or (may_be_zero and value == 0))):
            kind = "a number" if is_signed else "a positive number"
            raise TrainingError(f"{self.place}: {column} must be {kind}, not {text[:40]!r}")
        return value


def find_table(folder: Path, study: str, name: str) -> Path:
    """`folder` is a clone of DeepTune's artefact, its `data`, or the folder of the file."""
    places = [folder / name, folder / study / name, folder / "data" / study / name]
    if found := next((place for place in places if place.is_file()), None):
        return found
    raise TrainingError(
        f"there is no {name} in {folder}; it is data/{study}/{name} of github.com/ChrisCummins/paper-end2end-dl"
    )


def read_rows(path: Path, columns: Sequence[str]) -> list[Row]:
    text = read_text(path, MOST_BYTES).lstrip("\n")
    csv.field_size_limit(MOST_BYTES)
    reader = csv.reader(io.StringIO(text))
    rows: list[Row] = []
    try:
        spellings = {name.lower(): name for name in columns}
        header = [spellings.get(name.strip().lower(), name) for name in next(reader, [])]
        if len(header) == 1:  # where semicolons separate, 1.600 may mean 1600
            raise TrainingError(f"{path} must begin with its column names, separated by commas")
        if missing := [name for name in columns if name not in header]:
            raise TrainingError(f"{path} lacks the column {missing[0]}")
        for cells in reader:
            place = f"{path}, row {len(rows) + 1}"
            if not "".join(cells).strip():
                continue
            if len(cells) != len(header):
                raise TrainingError(f"{place} has {len(cells)} cells, and the header {len(header)}")
            if len(rows) == MOST_ROWS:
                raise TrainingError(f"{path} has more than {MOST_ROWS:,} rows")
            rows.append(Row(place, dict(zip(header, map(str.strip, cells), strict=True))))
    except csv.Error as error:
        raise TrainingError(f"{path} is no CSV file: {shown(str(error))}") from None
    if not rows:
        raise TrainingError(f"{path} has no rows")
    return rows

"""The corpus's kernels whose hot regions are most like a given one's, and the variants that won for them."""

import itertools
import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clangpass.support.errors import UsageError
from clangpass.tools.corpus.marks import APPLICATION_ID, FORMAT_VERSION
from clangpass.tools.corpus.winners import Timings, timings
from ir_features.traces.regions import Region, region_vector

SHOWN = 3
_REGIONS = """SELECT kernel_id, name, origin, depth, share, turns, mix FROM regions JOIN kernels ON id = kernel_id
    ORDER BY kernel_id, position"""


@dataclass(frozen=True)
class Winner:
    variant: str
    gpu: str
    kind: str
    """`measured` or `estimated`."""


@dataclass(frozen=True)
class Neighbour:
    name: str
    origin: str
    distance: float
    winners: list[Winner]


class Neighbours:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise UsageError(f"{path}: no such corpus; `clangpass-train corpus add` makes one")
        try:
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as corpus:
                corpus.row_factory = sqlite3.Row
                _check(corpus, path)
                groups = [list(rows) for _, rows in itertools.groupby(corpus.execute(_REGIONS), lambda row: row[0])]
                self._timings: list[Timings] = timings(corpus)
            self._kernels = [(rows[0]["kernel_id"], rows[0]["name"], rows[0]["origin"]) for rows in groups]
            self._vectors = np.array([region_vector(list(map(_region, rows))) for rows in groups])
        except (sqlite3.Error, ValueError, TypeError, AttributeError) as error:
            raise UsageError(f"cannot read the corpus {path}: {error}") from None
        if not groups:
            raise UsageError(f"{path} has no hot regions; `clangpass-train corpus add` stores them with harnesses")

    def nearest(self, regions: list[Region]) -> list[Neighbour]:
        """Where the corpus has times, only kernels that have a winner count."""
        distances = np.abs(self._vectors - region_vector(regions)).sum(axis=1) / 2
        timed = {kernel for each in self._timings for kernel in each.winners} & {each[0] for each in self._kernels}
        ranked = (at for at in np.argsort(distances, kind="stable") if not timed or self._kernels[at][0] in timed)
        return [self._neighbour(int(at), float(distances[at])) for at in itertools.islice(ranked, SHOWN)]

    def _neighbour(self, position: int, distance: float) -> Neighbour:
        kernel, name, origin = self._kernels[position]
        winners = [
            Winner(each.winners[kernel], each.gpu, each.kind) for each in self._timings if kernel in each.winners
        ]
        return Neighbour(name, origin, round(distance, 3), winners)


def _check(corpus: sqlite3.Connection, path: Path) -> None:
    application, version = (
        corpus.execute(f"PRAGMA {each}").fetchone()[0] for each in ("application_id", "user_version")
    )
    if application != APPLICATION_ID:
        raise UsageError(f"{path} is not a corpus")
    if version > FORMAT_VERSION:
        raise UsageError(f"{path} has format {version}, from a newer clangpass; this one reads {FORMAT_VERSION}")
    if not corpus.execute("SELECT 1 FROM sqlite_master WHERE name = 'regions'").fetchone():
        raise UsageError(f"{path} has no hot regions; `clangpass-train corpus add` stores them with harnesses")


def _region(row: sqlite3.Row) -> Region:
    return Region(row["depth"], (), row["share"], row["turns"], json.loads(row["mix"]), {})

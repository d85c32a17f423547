"""The published times.

docs/training/cost-model.md credits each source, and gives the rule by which its rows were taken.

A row of times.csv is one launch on one card. It makes a pair with the launch that its `against` names.
"""

import csv
from pathlib import Path
from typing import NamedTuple

from predictor.gpus import Gpu
from training.estimate.published.cards import CARDS

_TIMES = Path(__file__).with_name("times.csv")
# Each of LeetCUDA's launches is a call from Python, and none of its times is shorter than this.
_HOST_NS = {"leetcuda": 3600}


class Time(NamedTuple):
    source: str
    gpu: Gpu
    launch: str  # a program of kernels/, and its arguments
    ns: float
    against: int | None  # the position of the time that this one's speedup is over
    host_ns: float  # the shortest time that the source's timing loop can show


def load_times() -> list[Time]:
    with _TIMES.open(newline="") as file:
        rows = list(csv.DictReader(file))
    positions = {(row["source"], row["card"], row["launch"]): position for position, row in enumerate(rows)}
    return [
        Time(
            source=row["source"],
            gpu=CARDS[row["card"]],
            launch=row["launch"],
            ns=float(row["ns"]),
            against=positions[row["source"], row["card"], row["against"]] if row["against"] else None,
            host_ns=_HOST_NS.get(row["source"], 0),
        )
        for row in rows
    ]

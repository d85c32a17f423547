"""The published times beside their launches' counts, as columns that the cost model estimates in one call."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from predictor.gpus import Gpu
from training.errors import TrainingError
from training.estimate.constants import Constants
from training.estimate.cost_model import Column, Demands, demand_of, estimated_ns
from training.estimate.published.counting import Record
from training.estimate.published.times import Time
from training.kernels.work import Counts, Footprint


@dataclass(frozen=True)
class Pairs:
    times: Sequence[Time]
    gpus: Gpu  # each figure is a column
    demands: Demands
    ns: Column
    host_ns: Column
    before: NDArray[np.int64]  # for each pair, the positions of its two times
    after: NDArray[np.int64]

    @classmethod
    def of(cls, times: Sequence[Time], records: Mapping[str, Record]) -> "Pairs":
        figures: dict[str, Any] = {
            field.name: np.array([getattr(time.gpu, field.name) for time in times]) for field in fields(Gpu)
        }
        pairs = [(time.against, position) for position, time in enumerate(times) if time.against is not None]
        return cls(
            times,
            Gpu(**figures),
            Demands.of([_demand(time, records) for time in times]),
            np.array([time.ns for time in times]),
            np.array([time.host_ns for time in times], np.float64),
            *np.array(pairs).T,
        )

    @property
    def sources(self) -> NDArray[np.str_]:
        """Of each pair."""
        return np.array([self.times[position].source for position in self.after])

    def estimated_ns(self, constants: Constants) -> Column:
        return np.maximum(estimated_ns(self.gpus, self.demands, constants), self.host_ns)

    def speedups(self, ns: Column) -> Column:
        return ns[self.before] / ns[self.after]


def _demand(time: Time, records: Mapping[str, Record]) -> tuple[float, ...]:
    if time.launch not in records:
        raise TrainingError(f"'{time.launch}' has no counts; run: clangpass-train published --recount")
    record = records[time.launch]
    footprint = Footprint.of(record)
    # Every source repeats its launch on the same data, which is therefore warm.
    return demand_of(time.gpu, Counts.of(record, footprint), footprint, record["grid"], math.prod(record["block"]))

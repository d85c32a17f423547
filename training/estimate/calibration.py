"""Fits the cost model's constants to measured times, and says how far off it is on kernels that the fit never saw."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from predictor.candidates import CANDIDATES
from predictor.gpus import Gpu
from training.estimate.constants import FITTED, Constants
from training.estimate.cost_model import Column, Demands, estimated_ns
from training.estimate.labels import SLOWEST, Estimator
from training.estimate.observations import Observations, cards_in
from training.kernels.sample import ORIGINAL, Sample

_TIME_WEIGHT = 0.3  # of an original's time against its twins' speedups, which are what the labels are
_SMALL_ERROR = 0.03  # larger errors count by their size, not by its square
_PULL = 0.02  # towards the start, for constants about which the times say little; the more kernels, the weaker
_STEPS = 40
_DIGITS = 3


@dataclass(frozen=True)
class Timed:
    """Launches on one GPU: a row for each original, followed by one for each of its twins."""

    gpu: Gpu
    demands: Demands
    ns: Column
    original: NDArray[np.int64]  # the row of each row's original

    @classmethod
    def of(cls, gpu: Gpu, samples: Sequence[Sample], observed: Observations) -> "Timed":
        rows: list[tuple[float, ...]] = []
        facts = []
        for sample in (each for each in samples if each.name in observed):
            estimator = Estimator(sample)
            for launch in (each for each in observed[sample.name] if each.query.gpu == gpu):
                speedups, first = {ORIGINAL: 1.0, **dict(zip(CANDIDATES, launch.speedups, strict=True))}, len(rows)
                for name, row in zip(*estimator.demands(launch.query), strict=True):
                    if not math.isnan(speedups[name]):
                        rows.append(row)
                        facts.append((launch.original_ns / speedups[name], first))
        ns, original = np.array(facts).T
        return cls(gpu, Demands.of(rows), ns, original.astype(np.int64))

    def errors(self, constants: Constants) -> tuple[Column, Column]:
        """Logarithms of estimated over measured: for the originals' times, and for the twins' speedups as labels."""
        estimated = estimated_ns(self.gpu, self.demands, constants)
        is_original = self.original == np.arange(len(self.ns))
        ours, theirs = (np.fmax(ns[self.original] / ns, SLOWEST) for ns in (estimated, self.ns))
        return np.nan_to_num(np.log(estimated / self.ns)[is_original]), np.log(ours / theirs)[~is_original]


def calibrate(samples: Sequence[Sample], observed: Observations) -> Constants:
    """The constants that best give the times of `samples`; those of the published times if none of them was timed."""
    observed = {sample.name: observed[sample.name] for sample in samples if sample.name in observed}
    if not observed:
        return FITTED
    timed = [Timed.of(gpu, samples, observed) for gpu in cards_in(observed)]
    pull = math.sqrt(_PULL / len(observed))

    def constants(logs: Column) -> Constants:
        return Constants(*(np.array(FITTED) * np.exp(logs)).tolist())

    def residuals(logs: Column) -> Column:
        times, speedups = map(np.concatenate, zip(*(each.errors(constants(logs)) for each in timed), strict=True))
        return np.concatenate([_robust(speedups), _TIME_WEIGHT * _robust(times), pull * logs])

    fitted = constants(_least_squares(residuals, np.zeros(len(FITTED))))
    return Constants(*(float(f"{each:.{_DIGITS}g}") for each in fitted))


def error_table(timed: Timed, rows: Mapping[str, Constants]) -> str:
    lines = [
        "| Constants | Time, median error | Speedup, median error | Speedup, 90th percentile | Speedup, mean signed |",
        "|---|---|---|---|---|",
    ]
    for name, constants in rows.items():
        times, speedups = timed.errors(constants)
        sizes = np.expm1([np.median(np.abs(times)), *np.quantile(np.abs(speedups), [0.5, 0.9])])
        lines.append(f"| {name} | {' | '.join(f'{each:.1%}' for each in sizes)} | {np.expm1(speedups.mean()):+.1%} |")
    return "\n".join(lines)


def _robust(errors: Column) -> Column:
    """Residuals whose squares add up to the mean size of the errors, smoothed near zero."""
    return np.asarray(errors / np.sqrt((np.hypot(errors, _SMALL_ERROR) + _SMALL_ERROR) * len(errors)))


def _least_squares(residuals: Callable[[Column], Column], point: Column) -> Column:
    """Levenberg and Marquardt's method."""
    damping, nudge, identity = 1e-3, 1e-4, np.eye(len(point))
    for _ in range(_STEPS):
        now = residuals(point)
        slopes = np.array([(residuals(point + nudge * axis) - now) / nudge for axis in identity])
        while damping < 1e3:
            trial = point - np.linalg.solve(slopes @ slopes.T + damping * identity, slopes @ now)
            if np.square(residuals(trial)).sum() < np.square(now).sum():
                point, damping = trial, damping / 3
                break
            damping *= 4
        else:
            break
    return point

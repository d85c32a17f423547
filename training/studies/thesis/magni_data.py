"""The times of Magni et al.: OpenCL kernels at each thread coarsening factor, on four GPUs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from training.errors import TrainingError
from training.studies.thesis.cases import Floats, Integers, Tokens
from training.studies.thesis.csv_files import find_table, read_rows
from training.studies.thesis.opencl import opencl_tokens

GPUS = ("Cypress", "Tahiti", "Fermi", "Kepler")
IS_NVIDIA = (False, False, True, True)
FACTORS = (1, 2, 4, 8, 16, 32)
_TIMES = tuple(f"runtime_{gpu}" for gpu in GPUS)
_FEATURES = tuple(f"PCA{number}" for number in range(1, 8))


@dataclass(frozen=True)
class MagniData:
    names: list[str]
    tokens: list[Tokens]
    speedups: Floats
    """[kernels, GPUs, factors], NaN where the table has no time."""
    features: Floats
    """[kernels, factors, 7]: the principal components of Magni's static features of the coarsened code."""

    @property
    def labels(self) -> Integers:
        """[kernels, GPUs]: the best factor's position."""
        return np.asarray(np.nanargmax(self.speedups, axis=2))

    @property
    def outcomes(self) -> Floats:
        """The speedup of choosing each factor. As in DeepTune's evaluation, one without a time means the next lower."""
        return _filled(self.speedups)


def read_magni(folder: Path) -> MagniData:
    path = find_table(folder, "case-study-b", "pact-2014-runtimes.csv")
    numbers: dict[str, dict[float, list[float]]] = {}
    sources: dict[str, str] = {}
    for row in read_rows(path, ("kernel", "cf", "src", *_TIMES, *_FEATURES)):
        name, factor = row.text("kernel"), row.number("cf")
        if factor not in FACTORS:
            raise TrainingError(f"{row.place}: the factor {factor:g} is none of {', '.join(map(str, FACTORS))}")
        if factor in numbers.setdefault(name, {}):
            raise TrainingError(f"{row.place}: {name!r} has the factor {factor:g} twice")
        times = [row.number(each) if row.cells[each] or factor == 1 else np.nan for each in _TIMES]
        numbers[name][factor] = [*times, *(row.number(each, is_signed=True) for each in _FEATURES)]
        if factor == 1:
            sources[name] = row.text("src")
    names, absent = sorted(numbers), [np.nan] * (len(_TIMES) + len(_FEATURES))
    if lacking := [name for name in names if name not in sources]:
        raise TrainingError(f"{path} has no row of {lacking[0]!r} with the factor 1")
    table = np.array([[numbers[name].get(factor, absent) for factor in FACTORS] for name in names]).swapaxes(1, 2)
    speedups, features = table[:, : len(GPUS), :1] / table[:, : len(GPUS)], _filled(table[:, len(GPUS) :])
    if np.isnan(speedups[..., 1:]).all((1, 2)).any():
        raise TrainingError(f"{path} has a kernel with no time at any factor above 1")
    return MagniData(names, [opencl_tokens(sources[name]) for name in names], speedups, features.swapaxes(1, 2))


def _filled(values: Floats) -> Floats:
    """Along the last axis, each NaN takes the value before it."""
    filled = values.copy()
    for factor in range(1, len(FACTORS)):
        filled[..., factor] = np.where(np.isnan(filled[..., factor]), filled[..., factor - 1], filled[..., factor])
    return filled

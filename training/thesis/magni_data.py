"""The times of Magni et al.: OpenCL kernels at each thread coarsening factor, on four GPUs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from training.errors import TrainingError
from training.thesis.cases import Floats, Integers, Tokens
from training.thesis.csv_files import find_table, read_rows
from training.thesis.opencl import opencl_tokens

GPUS = ("Cypress", "Tahiti", "Fermi", "Kepler")
IS_NVIDIA = (False, False, True, True)
FACTORS = (1, 2, 4, 8, 16, 32)
_TIMES = tuple(f"runtime_{gpu}" for gpu in GPUS)


@dataclass(frozen=True)
class MagniData:
    names: list[str]
    tokens: list[Tokens]
    speedups: Floats
    """[kernels, GPUs, factors], NaN where the table has no time."""

    @property
    def labels(self) -> Integers:
        """[kernels, GPUs]: the best factor's position."""
        return np.asarray(np.nanargmax(self.speedups, axis=2))

    @property
    def outcomes(self) -> Floats:
        """The speedup of choosing each factor. As in DeepTune's evaluation, one without a time means the next lower."""
        filled = self.speedups.copy()
        for factor in range(1, len(FACTORS)):
            filled[..., factor] = np.where(np.isnan(filled[..., factor]), filled[..., factor - 1], filled[..., factor])
        return filled


def read_magni(folder: Path) -> MagniData:
    path = find_table(folder, "case-study-b", "pact-2014-runtimes.csv")
    times: dict[str, dict[float, list[float]]] = {}
    sources: dict[str, str] = {}
    for row in read_rows(path, ("kernel", "cf", "src", *_TIMES)):
        name, factor = row.text("kernel"), row.number("cf")
        if factor not in FACTORS:
            raise TrainingError(f"{row.place}: the factor {factor:g} is none of {', '.join(map(str, FACTORS))}")
        if factor in times.setdefault(name, {}):
            raise TrainingError(f"{row.place}: {name!r} has the factor {factor:g} twice")
        times[name][factor] = [row.number(each) if row.cells[each] or factor == 1 else np.nan for each in _TIMES]
        if factor == 1:
            sources[name] = row.text("src")
    names = sorted(times)
    if lacking := [name for name in names if name not in sources]:
        raise TrainingError(f"{path} has no row of {lacking[0]!r} with the factor 1")
    table = np.array([[times[name].get(factor, [np.nan] * len(GPUS)) for factor in FACTORS] for name in names])
    speedups = (table[:, :1] / table).transpose(0, 2, 1)
    return MagniData(names, [opencl_tokens(sources[name]) for name in names], speedups)

"""The device-mapping cases of Cummins et al.: OpenCL kernels timed on a CPU and on two GPUs."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from training.errors import TrainingError
from training.studies.thesis.cases import Cases, Floats, Integers
from training.studies.thesis.csv_files import find_table, read_rows
from training.studies.thesis.opencl import opencl_tokens

GPUS = ("AMD", "NVIDIA")
_NUMBERS = ("transfer", "wgsize")
_COLUMNS = ("benchmark", "dataset", "src", "runtime_cpu", "runtime_gpu", *_NUMBERS)


@dataclass(frozen=True)
class MappingData:
    names: list[str]
    cases: Cases
    """Its numbers are the bytes transferred and the work-group size."""
    gains: Floats
    """[cases, GPUs]: the logarithm of how many times as fast as the CPU the GPU is."""

    @property
    def labels(self) -> Integers:
        """1 where the GPU wins."""
        return (self.gains > 0).astype(np.int64)

    @property
    def suites(self) -> list[str]:
        return [name.partition("-")[0] for name in self.names]


def read_mapping(folder: Path) -> MappingData:
    paths = [find_table(folder, "case-study-a", f"cgo17-{gpu.lower()}.csv") for gpu in GPUS]
    tables = [read_rows(path, _COLUMNS) for path in paths]
    if len(tables[0]) != len(tables[1]):
        raise TrainingError(f"{paths[0]} has {len(tables[0])} rows, and {paths[1]} {len(tables[1])}")
    pairs, tokens = list(zip(*tables, strict=True)), cache(opencl_tokens)
    for first, second in pairs:
        is_named_alike = all(first.cells[name] == second.cells[name] for name in ("benchmark", "dataset"))
        if not is_named_alike or tokens(first.text("src")) != tokens(second.text("src")):
            raise TrainingError(f"{second.place} is not the case of {first.place}")
    numbers = [[[row.number(name, may_be_zero=True) for name in _NUMBERS] for row in pair] for pair in pairs]
    return MappingData(
        names=[row.text("benchmark") for row in tables[0]],
        cases=Cases([tokens(row.text("src")) for row in tables[0]], np.array(numbers)),
        gains=np.log([[row.number("runtime_cpu") / row.number("runtime_gpu") for row in pair] for pair in pairs]),
    )

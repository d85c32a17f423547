"""Runs the families' kernels on the emulator, for matrices whose labels follow from their construction."""

import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ir_features.emulator.gpus import GPUS, Gpu
from ir_features.emulator.run import Tracing, emulation
from ir_features.traces.records import traffic_of
from predictor.traffic import PATTERNS
from training.errors import TrainingError
from training.kernels.compiler import compile_file
from training.studies.traffic.families import FAMILIES, Family
from training.studies.traffic.launches import Dice, Launch

DISTINCT_GPUS = tuple({gpu.sm_count: gpu for gpu in GPUS.values()}.values())
"""One for each number of SMs, which is all that the traffic depends on."""

_SOURCE = Path(__file__).with_name("kernels.cu")
_FLAGS = ("-arch=compute_75", "-std=c++17", "-cudart", "shared")  # PTX that every GPU can run


class Sample(NamedTuple):
    family: Family
    pattern: str
    matrix: NDArray[np.int64]


def build_kernels(folder: Path) -> Path:
    compile_file(_SOURCE, folder / "kernels", _FLAGS, {"CLANGPASS_DISABLE": "1"})
    return folder / "kernels"


def collect(program: Path, gpu: Gpu, count: int, seed: int) -> list[Sample]:
    """`count` launches of each pattern."""
    dice = Dice(f"{seed} {gpu.sm_count}", gpu.sm_count)
    plans = [(family, pattern, launch) for pattern in PATTERNS for family, launch in _draw(pattern, count, dice)]
    lines = "".join(f"{family.name} {' '.join(map(str, astuple(launch)))}\n" for family, _, launch in plans)
    with emulation([program], gpu=gpu.name, count=True, tracing=Tracing.ON) as emulated:
        done = subprocess.run(
            emulated.command, env=emulated.environment, input=lines, capture_output=True, text=True, check=False
        )
        matrices = [traffic_of(launch) for launch in emulated.launches()]
    if done.returncode != 0 or len(matrices) != len(plans):
        raise TrainingError(f"the kernels stopped after {len(matrices)} launches on {gpu.name}: {done.stderr.strip()}")
    return [Sample(family, pattern, matrix) for (family, pattern, _), matrix in zip(plans, matrices, strict=True)]


def labels_of(samples: Sequence[Sample]) -> NDArray[np.int64]:
    return np.array([PATTERNS.index(sample.pattern) for sample in samples], np.int64)


def _draw(pattern: str, count: int, dice: Dice) -> Iterator[tuple[Family, Launch]]:
    # A family with a recipe of its own for a column or a group is drawn more often than one with just a short grid.
    families = [family for family in FAMILIES if family.makes(pattern)]
    weights = [2 if pattern in family.patterns else 1 for family in families]
    while count:
        [family] = dice.choices(families, weights)
        if launch := family.draw(pattern, dice):
            count -= 1
            yield family, launch

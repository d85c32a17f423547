"""Builds every candidate of some kernels, and says how far the derived counts and labels are from the real ones."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from predictor.candidates import CANDIDATES, Factors, factors_of, remaps
from predictor.gpus import COMMON, WARP_SIZE
from predictor.query import Query
from training.estimate.derivation import can_launch
from training.estimate.labels import Estimator
from training.kernels.counting import Program, at_counting_size
from training.kernels.generator.kernel import GeneratedKernel, Shape
from training.kernels.generator.program import Launch
from training.kernels.probing import probe
from training.kernels.sample import PROBES_1D, PROBES_2D, Sample
from training.kernels.work import Counts

_BLOCK_2D = (32, 8)
_WAVES = (8, 128)
_COMPARED = ("instructions", "global_loads", "sectors", "load_rounds")


def derivation_errors(kernels: Sequence[GeneratedKernel]) -> dict[str, list[float]]:
    """For each quantity, derived / built - 1 of each twin that is no probe."""
    samples = {sample.name: sample for sample in probe(kernels)}
    errors = defaultdict(list)
    for is_2d in (False, True):
        if alike := [kernel for kernel in kernels if kernel.is_2d == is_2d and kernel.name in samples]:
            for kernel, built in zip(alike, _built_twins(alike, samples), strict=True):
                for quantity, derived, real in _comparisons(samples[kernel.name], kernel, built):
                    if real:
                        errors[quantity].append(derived / real - 1)
    return errors


def error_table(errors: dict[str, list[float]]) -> str:
    lines = [
        "| Derived against built | Comparisons | Median error | 90th percentile | Mean, signed |",
        "|---" * 5 + "|",
    ]
    for quantity, values in errors.items():
        median, high = np.percentile(np.abs(values), [50, 90])
        lines.append(f"| {quantity} | {len(values)} | {median:.1%} | {high:.1%} | {np.mean(values):+.1%} |")
    return "\n".join(lines)


def _built_twins(kernels: Sequence[GeneratedKernel], samples: dict[str, Sample]) -> list[dict[str, Counts]]:
    kernels = list(map(at_counting_size, kernels))
    typical, probes = samples[kernels[0].name], PROBES_2D if kernels[0].is_2d else PROBES_1D
    candidates = [
        candidate
        for candidate in CANDIDATES
        if candidate not in probes
        and not remaps(candidate)
        and can_launch(typical, factors_of(candidate), _block(kernels[0]))
    ]
    built: list[dict[str, Counts]] = [{} for _ in kernels]
    with tempfile.TemporaryDirectory(prefix="clangpass-train-") as folder:
        program = Program.build(kernels, candidates, Path(folder))
        for candidate in candidates:
            launches = [each for each in _launches(kernels) if _fills(each, factors_of(candidate))]
            for launch, (counts, _) in program.count(launches, candidate).items():
                built[launch.position][candidate] = counts
    return built


def _launches(kernels: Sequence[GeneratedKernel]) -> list[Launch]:
    return [Launch(position, kernel.threads, _block(kernel)) for position, kernel in enumerate(kernels)]


def _block(kernel: GeneratedKernel) -> Shape:
    return _BLOCK_2D if kernel.is_2d and not kernel.has_fixed_block else kernel.block


def _fills(launch: Launch, factors: Factors) -> bool:
    """Whether the twin's launch has whole warps and no idle copies, as a large launch has."""
    grid = [threads // block for threads, block in zip(launch.threads, launch.block, strict=True)]
    threads = launch.block[0] * launch.block[1] // (factors.thread_x * factors.thread_y)
    return threads % WARP_SIZE == 0 and grid[0] % factors.block_x == 0 and grid[1] % factors.block_y == 0


def _comparisons(
    sample: Sample, kernel: GeneratedKernel, built: dict[str, Counts]
) -> Iterator[tuple[str, float, float]]:
    from_derived, from_built = Estimator(sample), Estimator(sample, built)
    for candidate, real in built.items():
        derived = from_derived.twins(_block(kernel))[candidate]
        for quantity in _COMPARED:
            yield quantity.replace("_", " "), getattr(derived.work, quantity), getattr(real.work, quantity)
        yield "registers", derived.registers, real.registers
    queries = [Query(gpu, _block(kernel), waves) for gpu in COMMON for waves in _WAVES]
    for rows in zip(from_derived.speedups(queries).tolist(), from_built.speedups(queries).tolist(), strict=True):
        pairs = zip(CANDIDATES, *rows, strict=True)
        yield from (("estimated speedup", derived, real) for candidate, derived, real in pairs if candidate in built)

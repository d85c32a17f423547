"""Turns generated kernels into samples: counts of the original and of a few twins, in blocks of several widths."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from clangpass.decide.launches import SECTOR_BYTES
from clangpass.pipeline.images import narrowest_access
from ir_features.static import kernel_features
from predictor.query import REGISTERS
from training.counting import Program
from training.generator.elements import SIZES
from training.generator.kernel import GeneratedKernel, Shape
from training.generator.program import Launch
from training.sample import ORIGINAL, PROBES_1D, PROBES_2D, Probed, Sample

# A warp that spans several short rows touches other sectors than one that lies in a single row.
WIDTHS_2D = (32, 16, 8)
VECTOR_BYTES = 16


def probe(kernels: Sequence[GeneratedKernel]) -> list[Sample]:
    """A sample of each kernel, except those of which the wrapper refuses a probe."""
    samples: list[Sample] = []
    for is_2d, probes in ((False, PROBES_1D), (True, PROBES_2D)):
        if alike := [kernel for kernel in kernels if kernel.is_2d == is_2d]:
            with tempfile.TemporaryDirectory(prefix="clangpass-train-") as folder:
                samples += _samples(Program.build(alike, probes, Path(folder)))
    return sorted(samples, key=lambda sample: sample.name)


def _samples(program: Program) -> Iterator[Sample]:
    found: list[dict[int, Probed]] = [{} for _ in program.kernels]
    for variant in (ORIGINAL, *program.variants):
        launches = [each for pair in enumerate(program.kernels) for each in _launches(*pair, variant)]
        for launch, counts in program.count(launches, None if variant == ORIGINAL else variant).items():
            found[launch.position].setdefault(launch.block[0], {})[variant] = counts
    module, entries = program.originals()
    for kernel, entry, by_width in zip(program.kernels, entries, found, strict=True):
        if all(len(probed) > len(program.variants) for probed in by_width.values()):
            yield Sample(
                name=kernel.name,
                family=kernel.family,
                source=kernel.text,
                is_2d=kernel.is_2d,
                features={**kernel_features(module, entry), REGISTERS: by_width[kernel.block[0]][ORIGINAL].registers},
                counts=by_width,
                longest_run=VECTOR_BYTES // max(SIZES[each.element] for each in kernel.arrays),
                min_row=SECTOR_BYTES // narrowest_access(module.functions[entry]),
            )


def _launches(position: int, kernel: GeneratedKernel, variant: str) -> list[Launch]:
    if kernel.has_fixed_block or not kernel.is_2d:
        return [Launch(position, kernel.threads, kernel.block)]
    return [Launch(position, kernel.threads, probing_block(kernel.block, width, variant)) for width in WIDTHS_2D]


def probing_block(block: Shape, width: int, variant: str) -> Shape:
    """Merged threads must still fill a warp, and merged blocks must all exist."""
    return width, block[0] * block[1] // width if variant.startswith("thread") else block[1]

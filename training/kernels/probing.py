"""Turns generated kernels into samples: counts of the original and of a few twins, in blocks of several widths."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clangpass.analysis.workload.estimate import Workload
from clangpass.records.formula import Formula
from ir_features.static import kernel_features
from predictor.candidates import remaps
from predictor.query import REGISTERS
from training.kernels.counting import KernelFailed, Program, at_counting_size, texts_of, workloads_of
from training.kernels.generator.elements import SIZES
from training.kernels.generator.kernel import GeneratedKernel, Shape
from training.kernels.generator.program import Launch
from training.kernels.sample import (
    ORIGINAL,
    PROBES_1D,
    PROBES_2D,
    REMAPPED,
    REMAPPED_1D,
    REMAPPED_2D,
    Counted,
    Probed,
    Sample,
)
from training.kernels.work import Reach

# A warp that spans several short rows touches other sectors than one that lies in a single row.
WIDTHS_2D = (32, 16, 8)
VECTOR_BYTES = 16


def probe(kernels: Sequence[GeneratedKernel]) -> list[Sample]:
    """A sample of each kernel, except those of which the wrapper refuses a probe."""
    groups: dict[tuple[bool, tuple[str, ...]], list[tuple[GeneratedKernel, Workload]]] = defaultdict(list)
    for kernel, workload in zip(kernels, workloads_of(list(map(at_counting_size, kernels))), strict=True):
        groups[kernel.is_2d, _remapped(kernel, workload)].append((kernel, workload))
    samples: list[Sample] = []
    for (is_2d, remapped), pairs in groups.items():
        alike, variants = [kernel for kernel, _ in pairs], (*(PROBES_2D if is_2d else PROBES_1D), *remapped)
        with tempfile.TemporaryDirectory(prefix="clangpass-train-") as folder:
            program = Program.build(list(map(at_counting_size, alike)), variants, Path(folder))
            samples += _samples(program, alike, [workload for _, workload in pairs])
    return sorted(samples, key=lambda sample: sample.name)


def _remapped(kernel: GeneratedKernel, workload: Workload) -> tuple[str, ...]:
    if not workload.may_remap:
        return ()
    if workload.ignores_threads or not (workload.is_turned or workload.turns != Formula.of(1)):
        return REMAPPED
    return REMAPPED_2D if kernel.is_2d else REMAPPED_1D


def _samples(
    program: Program, as_written: Sequence[GeneratedKernel], workloads: Sequence[Workload]
) -> Iterator[Sample]:
    counted = _count(program, workloads, dict.fromkeys(range(len(workloads)), frozenset()))
    shorter = _count_shorter(program, workloads, counted)
    (module, entries), texts = program.originals(), texts_of(as_written)
    for position, full in counted.items():
        kernel = as_written[position]
        registers = full.counts[kernel.block[0]][ORIGINAL].registers
        yield Sample(
            name=kernel.name,
            family=kernel.family,
            source=texts[position],
            is_2d=kernel.is_2d,
            features={**kernel_features(module, entries[position]), REGISTERS: registers},
            traits=workloads[position].traits,
            counted=full,
            shorter=shorter.get(position),
            longest_run=VECTOR_BYTES // max(SIZES[each.element] for each in kernel.arrays),
        )


def _count(program: Program, workloads: Sequence[Workload], halved: Mapping[int, frozenset[int]]) -> dict[int, Counted]:
    """Of the kernels at the positions that `halved` has."""
    found: dict[int, dict[int, Probed]] = {position: {} for position in halved}
    reaches: dict[int, Reach] = {}
    for variant in (ORIGINAL, *program.variants) if halved else ():
        own = (each for position in halved for each in _launches(position, program.kernels[position], variant))
        launches = [each._replace(halved=halved[each.position]) for each in own]
        for launch, (counts, reach) in program.count(launches, None if variant == ORIGINAL else variant).items():
            found[launch.position].setdefault(launch.block[0], {})[variant] = counts
            reaches.setdefault(launch.position, reach)
    return {
        position: Counted(
            _turns(program.kernels[position], workloads[position], halved[position]), counts, reaches[position]
        )
        for position, counts in found.items()
        if all(each in probed or remaps(each) for probed in counts.values() for each in program.variants)
    }


def _count_shorter(program: Program, workloads: Sequence[Workload], full: Mapping[int, Counted]) -> dict[int, Counted]:
    """Two lengths part what a loop costs from what stands around it."""
    halved = {}
    for position, counted in full.items():
        kernel, workload = program.kernels[position], workloads[position]
        sizes = _sizes(kernel)
        places = (each for each in workload.turns.parameters if sizes[each] > 1)
        wanted = frozenset(each for each in places if _turns(kernel, workload, frozenset([each])) < counted.turns)
        if wanted:
            halved[position] = wanted
    while True:
        try:
            return _count(program, workloads, halved)
        except KernelFailed as failure:  # its other arguments do not fit the halved ones
            del halved[failure.position]


def _sizes(kernel: GeneratedKernel) -> list[int]:
    return [int(str(each)) if str(each).isdecimal() else 0 for each in kernel.arguments]


def _turns(kernel: GeneratedKernel, workload: Workload, halved: frozenset[int]) -> float:
    grid = [threads // block for threads, block in zip(kernel.threads, kernel.block, strict=True)]
    sizes = (size // 2 if place in halved else size for place, size in enumerate(_sizes(kernel)))
    return max(workload.turns.at([*grid, 1, *kernel.block, 1, *sizes]), 1)


def _launches(position: int, kernel: GeneratedKernel, variant: str) -> list[Launch]:
    if kernel.has_fixed_block or not kernel.is_2d:
        return [Launch(position, kernel.threads, kernel.block)]
    return [Launch(position, kernel.threads, probing_block(kernel.block, width, variant)) for width in WIDTHS_2D]


def probing_block(block: Shape, width: int, variant: str) -> Shape:
    """Merged threads must still fill a warp, and merged blocks must all exist."""
    return width, block[0] * block[1] // width if variant.startswith("thread") else block[1]

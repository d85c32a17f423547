"""Counts a real kernel and its probes on a patch: the first few thousand threads of a launch that fills a GPU.

The harness gives the arguments, so the kernel does its real work. The patch holds whole merged blocks only.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from clangpass.records import mapping
from clangpass.records.variant import Variant
from clangpass.tools.harness.harness import Launch
from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.probe import allow_shared
from ir_features.emulator.bench import Bench
from ir_features.emulator.rehearsal import Depth, Rehearsal
from ir_features.lift.classes import CLASSES
from predictor.gpus import WARP_SIZE
from training.kernels.generator.frames import BLOCK_1D, BLOCK_2D
from training.kernels.generator.kernel import Shape
from training.kernels.launches.lazy import LazyInputs
from training.kernels.launches.sampling import STEPS_PER_THREAD
from training.kernels.probing import WIDTHS_2D, probing_block
from training.kernels.reading.losses import Lost
from training.kernels.sample import ORIGINAL, PROBES_1D, PROBES_2D, Probed
from training.kernels.work import SECTOR_BYTES, Counts, Reach, Work

_COPIES = 4
_PATCH_1D, _PATCH_2D = (4096, 1), (128, 32)
_LEAST_BUSY_SHARE = 1 / 3
_SAME_IN_ANY_BLOCK = ("instructions", "global_loads", "global_stores", "atomics", "distinct_sectors")


@dataclass(frozen=True)
class _Patch:
    launch: Launch
    threads: Shape

    @property
    def exists(self) -> bool:
        """Whether it consists of whole blocks, and the grid has that many."""
        axes = zip(self.threads, self.launch.grid, self.launch.block, strict=False)
        return all(size % block == 0 and size <= grid * block for size, grid, block in axes)

    def in_blocks_of(self, block: Shape) -> "_Patch":
        """The same threads by their global indices."""
        (x, y, z), old = self.launch.grid, self.launch.block
        grid = -(-x * old[0] // block[0]), -(-y * old[1] // block[1]), z * old[2]
        return replace(self, launch=replace(self.launch, grid=grid, block=(*block, 1)))


class PatchCounter:
    """`twins` has the entry of each probe."""

    def __init__(self, bench: Bench, signature: Signature, twins: Mapping[str, str]) -> None:
        self._bench, self._entries = bench, {ORIGINAL: signature.entry, **twins}
        self._inputs = LazyInputs(bench, signature)

    def count(self, launches: Sequence[Launch]) -> tuple[Launch, dict[int, Probed], Reach]:
        """The first launch that can be counted, its counts by the block's width, and its reach."""
        losses = []
        for launch in launches:
            try:
                return launch, self._count(launch), self._reach(launch)
            except Lost as lost:
                losses.append(lost)
        raise losses[0]

    def _count(self, launch: Launch) -> dict[int, Probed]:
        names = (ORIGINAL, *(PROBES_2D if launch.block[1] > 1 else PROBES_1D))
        if not self._entries.keys() >= set(names):
            raise Lost("twin-failed", "the wrapper refused a probe")
        if launch.block[1] > 1:
            patch = _Patch(launch, _PATCH_2D)
            blocks = {width: {name: probing_block(BLOCK_2D, width, name) for name in names} for width in WIDTHS_2D}
        else:
            patch, blocks = _Patch(launch, _PATCH_1D), {BLOCK_1D[0]: dict.fromkeys(names, BLOCK_1D)}
        if patch.exists and self._is_free(patch, {block for each in blocks.values() for block in each.values()}):
            return {
                width: {name: self._counts(name, patch.in_blocks_of(block)) for name, block in each.items()}
                for width, each in blocks.items()
            }
        return {launch.block[0]: {name: self._counts(name, _own_patch(launch)) for name in names}}

    def _reach(self, launch: Launch) -> Reach:
        blocks = (min(grid, 2) * block for grid, block in zip(launch.grid[:2], launch.block, strict=False))
        return Reach.by_threads(self._run(ORIGINAL, _Patch(launch, (next(blocks), next(blocks)))).counts)

    def _is_free(self, patch: _Patch, blocks: set[Shape]) -> bool:
        """Whether the kernel does the same in these blocks as in its own."""

        layers = patch.launch.block[2]
        try:
            own = self._run(ORIGINAL, patch)
            if own.counts["shared_bytes"] or own.counts["barriers"]:
                return False
            others = (self._run(ORIGINAL, patch.in_blocks_of(block), layers) for block in sorted(blocks))
            return all(_trace(each) == _trace(own) for each in others)
        except Lost:
            return False

    def _counts(self, name: str, patch: _Patch) -> Counts:
        found, threads = self._run(name, patch), math.prod(patch.threads)
        if name == ORIGINAL and found.busy_threads < _LEAST_BUSY_SHARE * threads:
            raise Lost("idle", "few of its first threads have work")
        contended = (each for each in found.usages if each.atomics)
        sectors = sum(min((each.high - each.low) / SECTOR_BYTES, each.places) for each in contended)
        typed = dict(zip(CLASSES, found.counts["typed"], strict=True))
        record = found.counts | {"typed": typed, "grid": _merged(_blocks(patch), _variant(name).block)}
        return Counts(Work.from_launch(record, threads, max(sectors, 1)), found.counts["registers"])

    def _run(self, name: str, patch: _Patch, layers: int = 1) -> Rehearsal:
        """A twin is launched as the hook would launch it. `layers` are blocks along z."""
        launch, variant, entry = patch.launch, _variant(name), self._entries[name]
        own = mapping.Mapping.of(variant)
        grid, block = own.merged_launch(launch.grid, launch.block)
        across, down = _merged(_blocks(patch), variant.block)
        chosen = [x + grid[0] * (y + grid[1] * z) for z in range(layers) for y in range(down) for x in range(across)]
        shape = [] if name == ORIGINAL else [own.shape_argument(launch.grid, launch.block)]
        arguments = [*shape, *self._inputs.arguments(launch)]
        steps = 2 * variant.copies * STEPS_PER_THREAD
        limits = len(chosen) * math.prod(block) * steps, steps
        allow_shared(self._bench, entry, launch)
        survey, found = self._bench.rehearse(
            entry, grid, block, launch.shared_bytes, arguments, *limits, Depth.COUNT, chosen
        )
        if survey.fault:
            raise Lost("faults" if name == ORIGINAL else "probe-faults", f"{name}: {survey.message}")
        return found


def _variant(name: str) -> Variant:
    return Variant() if name == ORIGINAL else Variant.parse(name)


def _merged(sizes: tuple[int, ...], factors: Shape) -> Shape:
    return -(-sizes[0] // factors[0]), -(-sizes[1] // factors[1])


def _blocks(patch: _Patch) -> Shape:
    return _merged(patch.threads, patch.launch.block[:2])


def _trace(found: Rehearsal) -> object:
    extents = [(each.low, each.high, each.places, each.stored_places) for each in found.usages]
    return extents, [found.counts[key] for key in _SAME_IN_ANY_BLOCK]


def _own_patch(launch: Launch) -> _Patch:
    """For a kernel that depends on its block."""
    x, y, z = launch.block
    rows = _COPIES if y > 1 else 1
    if z > 1 or x % _COPIES or y % rows or x * y % (_COPIES * WARP_SIZE):
        raise Lost("block-shape", f"it depends on its block of {x}x{y}x{z}, in which a probe has no whole warps")
    patch = _Patch(launch, (x * _COPIES, y * rows))
    if not patch.exists:
        raise Lost("block-shape", "its grid has too few blocks along an axis")
    return patch

"""Draws kernels from all families until there are enough that differ by more than their names."""

import math
from collections.abc import Callable, Iterator
from itertools import count

from predictor.tokens import tokenize
from training.kernels.generator import (
    arithmetic,
    bodies,
    delegating,
    indexed,
    layouts,
    loops,
    naive,
    pictures,
    products,
    reductions,
    stencils,
    streaming,
    tensors,
    tiles,
    utilities,
)
from training.kernels.generator.draft import MODERN_MARK, WIDE_MARK, Draft
from training.kernels.generator.kernel import GeneratedKernel

# Each writes a kernel's body. The numbers are shares of the corpus.
FAMILIES: dict[Callable[[Draft], list[str]], int] = {
    streaming.elementwise: 135,
    streaming.linear_combination: 80,
    streaming.elementwise_2d: 50,
    streaming.conversion: 25,
    streaming.half_precision: 15,
    streaming.records: 35,
    streaming.masked: 30,
    indexed.gather: 50,
    indexed.scatter: 20,
    indexed.table_lookup: 15,
    indexed.remap_2d: 12,
    indexed.sparse_product: 20,
    indexed.atomic_reduction: 25,
    indexed.histogram: 20,
    layouts.strided: 35,
    layouts.flattened: 30,
    layouts.row_per_block: 18,
    layouts.broadcast_2d: 20,
    layouts.transpose: 20,
    layouts.image: 22,
    stencils.stencil_1d: 28,
    stencils.convolution_1d: 20,
    stencils.stencil_2d: 50,
    stencils.convolution_2d: 18,
    stencils.stencil_3d: 12,
    products.matrix_product: 40,
    products.matrix_vector: 35,
    products.all_pairs: 25,
    products.chunks: 12,
    products.search: 8,
    arithmetic.formula: 20,
    arithmetic.iteration: 40,
    arithmetic.hashing: 10,
    arithmetic.escape_time: 7,
    arithmetic.field_2d: 10,
    delegating.accessors: 18,
    delegating.sampling: 10,
    delegating.helper_loop: 20,
    reductions.tree_reduction: 40,
    reductions.shuffle_reduction: 36,
    reductions.warp_per_row: 14,
    reductions.vote: 8,
    reductions.scan: 22,
    reductions.shared_histogram: 18,
    reductions.row_statistics: 36,
    tiles.tiled_product: 24,
    tiles.tiled_transpose: 18,
    tiles.tiled_stencil_1d: 14,
    tiles.tiled_stencil_2d: 12,
    tiles.tiled_pairs: 12,
    tiles.staged: 16,
}
FIRST_KERNELS = 2000
"""So many kernels of each seed come from FAMILIES. Measured times refer to them, so they must never change."""

# The rest are written as real code more often is. Some of the first families return, with other habits.
WIDE_FAMILIES: dict[Callable[[Draft], list[str]], int] = {
    utilities.initialise: 50,
    utilities.offsets_and_steps: 45,
    utilities.pitched: 25,
    utilities.modes: 45,
    utilities.library_call: 25,
    utilities.compare_exchange: 12,
    tensors.per_channel: 45,
    tensors.rearrange: 50,
    tensors.pooling: 35,
    tensors.convolution_layer: 18,
    tensors.unfold: 14,
    tensors.volume: 45,
    pictures.colours: 25,
    pictures.resample: 25,
    pictures.window: 30,
    pictures.differences: 25,
    bodies.optimiser: 25,
    bodies.cell_update: 75,
    bodies.mesh_flux: 25,
    bodies.field_update_2d: 25,
    loops.along_axis: 50,
    loops.segments: 20,
    loops.nearest: 20,
    loops.shared_table: 12,
    streaming.elementwise: 60,
    streaming.linear_combination: 50,
    streaming.elementwise_2d: 20,
    streaming.conversion: 10,
    streaming.records: 12,
    streaming.masked: 20,
    indexed.gather: 15,
    layouts.flattened: 12,
    layouts.transpose: 8,
    products.matrix_product: 12,
}
WIDE_KERNELS = 2600
"""Up to this number they come from WIDE_FAMILIES."""

# The next add weight where the choice between twins is hardest: 2D kernels and loops whose threads share loads.
SHARING_FAMILIES: dict[Callable[[Draft], list[str]], int] = {
    products.matrix_product: 60,
    products.sums_of_products: 50,
    products.matrix_vector: 25,
    products.all_pairs: 20,
    stencils.stencil_2d: 70,
    stencils.convolution_2d: 20,
    stencils.stencil_3d: 15,
    stencils.stencil_1d: 15,
    layouts.broadcast_2d: 35,
    layouts.transpose: 15,
    streaming.elementwise_2d: 30,
    bodies.field_update_2d: 25,
    pictures.differences: 15,
    tensors.per_channel: 25,
    tensors.pooling: 15,
    tensors.unfold: 15,
    tiles.tiled_product: 25,
    tiles.tiled_stencil_2d: 15,
    reductions.tree_reduction: 10,
}
SHARING_KERNELS = 3200

# The next gain from a twin's forms and its own launch, more than from merging.
NAIVE_FAMILIES: dict[Callable[[Draft], list[str]], int] = {
    naive.rows_along_x: 100,
    naive.one_thread_a_block: 60,
    naive.sums_in_memory: 90,
    naive.line_updates: 70,
    naive.window: 70,
    naive.members_in_place: 35,
    naive.map_and_total: 25,
    products.sums_of_products: 25,
    products.matrix_product: 25,
    arithmetic.iteration: 40,
    arithmetic.hashing: 25,
    layouts.flattened: 15,
    tensors.per_channel: 20,
}
NAIVE_KERNELS = 3800
# The last are of every family, in lambdas and behind views. The model reads them as they are respelt.
ALL_FAMILIES = FAMILIES | WIDE_FAMILIES | {family: share // 2 for family, share in NAIVE_FAMILIES.items()}
_STAGES = (
    (FIRST_KERNELS, "/", FAMILIES),
    (WIDE_KERNELS, WIDE_MARK, WIDE_FAMILIES),
    (SHARING_KERNELS, f"{WIDE_MARK}sharing/", SHARING_FAMILIES),
    (NAIVE_KERNELS, f"{WIDE_MARK}naive/", NAIVE_FAMILIES),
    (math.inf, MODERN_MARK, ALL_FAMILIES),
)
"""Where each ends, the mark in its drafts' seeds, and its families."""


def generate(seed: int) -> Iterator[GeneratedKernel]:
    """An endless stream of kernels, no two of which have the same tokens."""
    seen: set[tuple[str, ...]] = set()
    for attempt in count():
        mark = next(mark for end, mark, _ in _STAGES if len(seen) < end)
        kernel = _write(f"kernel{len(seen):06d}", Draft(f"{seed}{mark}{attempt}"))
        tokens = tuple(tokenize(kernel.text))
        if tokens not in seen:
            seen.add(tokens)
            yield kernel


def enlarged(kernel: GeneratedKernel, scale: int) -> GeneratedKernel:
    """The same kernel for `scale` squared times the threads. Its text differs only where it spells out its sizes."""
    return _write(kernel.name, Draft(kernel.seed, scale))


def _write(name: str, draft: Draft) -> GeneratedKernel:
    family = draft.weighted(next(families for _, mark, families in reversed(_STAGES) if mark in draft.seed))
    return draft.finish(name, family.__name__, family(draft))

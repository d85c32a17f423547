"""Gives a kernel launches that fill a large GPU, each proven on the emulator.

docs/training/harnesses.md has the method.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace

from clangpass.tools.harness.choices import BLOCK, SIZE, Choices
from clangpass.tools.harness.guesses import Guesses, guess
from clangpass.tools.harness.harness import Dim, Harness
from clangpass.tools.harness.infer import store_lines
from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.probe import Prober
from clangpass.tools.harness.roles import find_roles
from clangpass.tools.harness.search import Candidate, Search
from ir_features.emulator.bench import Bench
from ir_features.lift.classes import typed_operation
from ir_features.lift.kernel import lift_kernel
from ir_features.lift.program import Program
from ir_features.traces.regions import hot_regions
from predictor.gpus import WARP_SIZE
from training.kernels.launches.duration import H100
from training.kernels.launches.sampling import Sample, Sampler
from training.kernels.launches.scaling import HELD, LEAST_THREADS, MOST_NS, Scaled, ScaledSearch, Scaler
from training.kernels.launches.timed import Loss, Output, Proof, TimingHarness, TimingLaunch

__all__ = ["Loss", "Output", "Proof", "TimingHarness", "TimingLaunch", "timing_harness"]

_STEPS_PER_SMALL_LAUNCH = 500_000
_SMALL_EFFORT = (300, 5_000_000)
_USUAL_THREADS, _MOST_THREADS = 2**24, 2**26
_BEYOND_L2_BYTES = 2 * H100.l2_mib * 2**20
_OTHER_BLOCK_THREADS = (256, 1024, 512, 64, 128)
_OTHER_BLOCKS_TRIED = 4


def timing_harness(bench: Bench, program: Program, signature: Signature, given: Harness) -> TimingHarness:
    """`given` holds what the user has settled, of which sizes and counts are not used.

    The bench must count. A kernel can end the process, so call this in one of its own: see `verify.isolation`.
    """
    roles = find_roles(program, signature)
    if not any(each.startswith("%ctaid") for each in roles.specials):
        return TimingHarness(loss=Loss.ONE_BLOCK, message="it never reads blockIdx, so all blocks would do the same")
    buffers = {path: replace(each, count=None, before=0) for path, each in given.buffers.items()}
    given, guesses = replace(given, sizes=(), buffers=buffers), guess(signature, roles)
    lines = len(store_lines(program, signature.entry))
    with closing(Prober(bench, signature)) as prober:
        small = Search(prober, guesses, given, lines, _STEPS_PER_SMALL_LAUNCH).best(_SMALL_EFFORT)
    sampler = Sampler(bench, signature)
    with closing(sampler.inputs):
        scaler = Scaler(sampler, signature, roles)
        choices = Choices(_for_timing(guesses), given, [small.state[SIZE]])
        search = ScaledSearch(scaler, choices, small)
        first = search.run()
        if not first.proven:
            return _lost(small, search.first)
        is_fixed = not any(each.startswith("%ntid") for each in roles.specials)
        blocks = given.blocks[1:] if given.blocks or is_fixed else _other_blocks(choices.options[BLOCK], first)
        launches = tuple(each.proven for each in (first, *_widened(scaler, first, blocks)) if each.proven)
        regions = hot_regions(sampler.trace(first.fitness.samples[0]))
    return TimingHarness(launches, _counts(program, signature.entry, first.fitness.samples[0]), regions)


def _for_timing(guesses: Guesses) -> Guesses:
    """A block is at least a warp, unless the kernel has its size built in."""
    blocks = [each for each in guesses.blocks if math.prod(each) >= WARP_SIZE or each == guesses.blocks[0]]
    values = {
        path: list(dict.fromkeys([options[0], "size", *HELD, *options]))
        if "size" in options and 2 in options
        else options
        for path, options in guesses.values.items()
    }
    return replace(guesses, blocks=blocks, values=values)


def _lost(small: Candidate, first: Scaled) -> TimingHarness:
    """The cause is why the small harness does not scale as it is, which says more than why the last guess failed."""
    if not small.probe.does_work:
        cause = " ".join(small.probe.survey.message.split()) or "it wrote nothing new"
        return TimingHarness(loss=Loss.NO_HARNESS, message=f"no launch of any size was found; at the closest, {cause}")
    flaw = first.fitness.flaws[0]
    return TimingHarness(loss=flaw.loss, message=f"with {LEAST_THREADS} threads or more, {flaw.message}")


def _other_blocks(blocks: Iterable[Dim], first: Scaled) -> tuple[Dim, ...]:
    usual = [each for each in blocks if math.prod(each) in _OTHER_BLOCK_THREADS and each != first.harness.blocks[0]]
    return tuple(sorted(usual, key=lambda each: _OTHER_BLOCK_THREADS.index(math.prod(each))))[:_OTHER_BLOCKS_TRIED]


def _widened(scaler: Scaler, first: Scaled, other_blocks: tuple[Dim, ...]) -> Iterator[Scaled]:
    """The largest size, a ragged one between, and other blocks at those sizes."""

    def as_good(block: Dim, threads: int, *, is_ragged: bool = False) -> Scaled | None:
        scaled = scaler.prove(scaler.measure(first.harness, block, threads, is_ragged=is_ragged))
        return scaled if scaled.proven and scaled.is_comparable >= first.is_comparable else None

    block, largest = first.harness.blocks[0], _most_threads(first)
    while largest > LEAST_THREADS and not (large := as_good(block, largest)):
        largest //= 2
    middle = 2 ** int(math.log2(largest * LEAST_THREADS) / 2)
    if middle > LEAST_THREADS and (between := as_good(block, middle, is_ragged=True) or as_good(block, middle)):
        yield between
    if largest > LEAST_THREADS and large:
        yield large
    wanted = [largest, middle]
    for other in other_blocks:
        if wanted and (scaled := as_good(other, wanted[0])):
            wanted.pop(0)
            yield scaled


def _most_threads(first: Scaled) -> int:
    """If time and footprint grew as the threads do."""
    fitness, threads = first.fitness, _USUAL_THREADS
    own = fitness.samples[0].launch.threads
    while threads < _MOST_THREADS and fitness.touched_bytes * threads / own < _BEYOND_L2_BYTES:
        threads *= 2
    while threads > LEAST_THREADS and fitness.estimated_ns * threads / own > MOST_NS:
        threads //= 2
    return threads


def _counts(program: Program, entry: str, sample: Sample) -> dict[str, int]:
    """Each block that ran stands for an equal share of the grid."""
    operations: Counter[str] = Counter()
    basic_blocks = lift_kernel(program, entry, counting=True).basic_blocks
    for runs, instructions in zip(sample.found.basic_block_runs, basic_blocks, strict=True):
        for instruction in instructions if runs else ():
            operations[typed_operation(instruction)] += runs
    return {name: round(count * sample.weight) for name, count in sorted(operations.items())}

"""Derives any candidate's counts from those of the original and of the few twins that were built.

F copies pay once for what they share, so along one axis a count per logical thread is `original - shared * (1 - 1/F)`.
Probes with F = 4 give what blocks share and what threads share. What only threads share comes from their being
neighbours, and ends where a vector is full. What a twin's form saves at any factor, as a sum in a register does, is
taken off the original first.
"""

from collections.abc import Mapping
from typing import NamedTuple

from predictor.candidates import Factors, factors_of, remaps
from predictor.gpus import MAX_REGISTERS_PER_THREAD
from training.kernels.generator.kernel import Shape
from training.kernels.sample import ORIGINAL, Probed, Sample
from training.kernels.work import Counts, Work

_PROBE_COPIES = 4
_AXIS_PROBES = ("thread:4", "thread:1x4", "block:4", "block:1x4")  # in the order of Factors


def can_launch(sample: Sample, factors: Factors, block: Shape) -> bool:
    """Whether the twin fits the block, and the probes speak for it: none shows rows of a 2D block an eighth as long."""
    if factors.coarsens_y and not (sample.is_2d and block[1] > 1):
        return False
    if block[1] > 1 and factors.thread_x > _PROBE_COPIES:
        return False
    return block[0] % factors.thread_x == 0 and block[1] % factors.thread_y == 0


def derive(probed: Probed, factors: Factors, longest_run: int) -> Counts:
    probed = {name: counts for name, counts in probed.items() if not remaps(name)}
    for name, counts in probed.items():
        if factors == (Factors() if name == ORIGINAL else factors_of(name)):
            return counts
    columns = zip(*(counts.work for counts in probed.values()), strict=True)
    work = Work(*(_count(dict(zip(probed, column, strict=True)), factors, longest_run) for column in columns))
    return Counts(work, _registers(probed, factors))


class _Axis(NamedTuple):
    """What the probes along one axis save of a count."""

    by_blocks: float
    by_threads: float
    by_two_threads: float | None
    longest_run: int | None

    def saving(self, threads: int, blocks: int) -> float:
        by_blocks, by_threads = self.by_blocks / _saved(_PROBE_COPIES), self.by_threads / _saved(_PROBE_COPIES)
        by_either = min(by_blocks, by_threads, key=abs) if by_blocks * by_threads > 0 else 0.0
        of_threads = by_either * _saved(threads) + (by_threads - by_either) * self._share_of_run(threads)
        if threads == 2 and self.by_two_threads is not None:
            of_threads = self.by_two_threads
        of_blocks = (by_blocks - by_either) * _saved(blocks) + by_either * (_saved(threads * blocks) - _saved(threads))
        return of_threads + of_blocks

    def _share_of_run(self, threads: int) -> float:
        if not self.longest_run or self.longest_run == 1:
            return _saved(threads)
        probed = _saved(min(_PROBE_COPIES, self.longest_run))
        return _saved(min(threads, self.longest_run)) * _saved(_PROBE_COPIES) / probed


def _count(probed: Mapping[str, float], factors: Factors, longest_run: int) -> float:
    by_two, by_four = probed["block:2"], probed["block:4"]
    original = min(probed[ORIGINAL], max(by_two + 2 * (by_two - by_four), by_two))
    saves = {name: original - count for name, count in probed.items()}
    x = _Axis(saves["block:4"], saves["thread:4"], saves.get("thread:2"), longest_run)
    saving = x.saving(factors.thread_x, factors.block_x)
    if factors.coarsens_y:
        y = _Axis(saves["block:1x4"], saves["thread:1x4"], None, None)
        along_y = y.saving(factors.thread_y, factors.block_y)
        saving += along_y - _overlap(x, y, saves["thread:2x2"], (saving, along_y), factors)
    # However many copies a thread runs, it does no less than one that runs fewer.
    return max(original - saving, min(original, _PROBE_COPIES * min(probed.values())) / factors.copies)


def _overlap(x: _Axis, y: _Axis, by_square: float, savings: tuple[float, float], factors: Factors) -> float:
    """What both axes share must not be saved twice. `thread:2x2` shows how much that is."""
    halves = (x.saving(2, 1), y.saving(2, 1))
    in_square = sum(halves) - by_square
    if min(savings) <= 0:
        return max(in_square, 0.0) if min(factors.thread_x, factors.thread_y) > 1 else 0.0
    shared = max(x.by_blocks, x.by_threads, y.by_blocks, y.by_threads) / _saved(_PROBE_COPIES)
    ratio = in_square / (halves[0] * halves[1]) if min(halves) > 0 else 1 / shared
    return min(max(ratio, 0.0) * savings[0] * savings[1], *savings)


def _saved(copies: int) -> float:
    return 1 - 1 / copies


def _registers(probed: Probed, factors: Factors) -> int:
    """Each further copy keeps as many values live as those of the probes did."""
    original, looping = probed[ORIGINAL], 0
    if original.work.shares_with_block:
        # A block's copies run in a loop, whose cost does not grow with them.
        looping = max(probed["block:4"].registers - original.registers, 0) * (factors.block_x * factors.block_y > 1)
        factors = factors._replace(block_x=1, block_y=1)
    weights = {name: factor - 1 for name, factor in zip(_AXIS_PROBES, factors, strict=True) if factor > 1}
    if not weights:
        return original.registers + looping
    probe = sum(probed[name].registers * weight for name, weight in weights.items()) / sum(weights.values())
    per_copy = max(probe - original.registers, 0) / (_PROBE_COPIES - 1)
    registers = min(original.registers, probe) + per_copy * (factors.copies - 1) + looping
    return min(round(registers), MAX_REGISTERS_PER_THREAD)

"""Searches the guesses for a harness under which a kernel stays in bounds, ends, and does all that it can do."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from clangpass.harness.expressions import evaluate
from clangpass.harness.guesses import AXES, Guesses
from clangpass.harness.harness import Buffer, Dim, Harness, names_at
from clangpass.harness.probe import Probe, Prober
from ir_features.emulator.bench import OVER_BUDGET

RAGGED_SIZES = (5, 11, 21, 41, 83, 151, 301, 587, 1109, 2203, 4391, 8779, 17551)
STEPS_PER_LAUNCH = 2_000_000
MOST_STEPS = 20_000_000
_LEAST_SIZE = 41
_LEAST_BLOCKS = 3
_MOST_THREADS = 16_384
_MOST_HARNESSES = 3
_NARROW_BLOCK_THREADS = 16
# In launches and in steps, not in seconds, so that every machine finds the same harness.
_EFFORT_TO_FIND = (500, 40_000_000)
_EFFORT_TO_IMPROVE = (60, 6_000_000)

Key = tuple[str, str]
State = Mapping[Key, Any]
_SIZE, _BLOCK, _SHARED = ("size", ""), ("block", ""), ("shared", "")


@dataclass(frozen=True)
class Candidate:
    harness: Harness
    """It has one size and one block shape."""
    probe: Probe


def quality(probe: Probe) -> tuple[int, ...]:
    """Many threads rank above the absence of races, or a race would be hidden by running one thread."""
    survey = probe.survey
    if not probe.does_work:
        return 0, not survey.fault, survey.reached_sites
    return (
        1,
        survey.several_blocks + (survey.active_threads >= 4),
        probe.is_defined,
        len(probe.store_lines),
        2 * survey.non_finite_words < max(survey.changed_words, 1),
        not any(each.before for each in probe.launch.buffers.values()),
        3 * survey.active_threads >= probe.launch.threads,
        survey.reached_sites,
    )


class Search:
    def __init__(self, prober: Prober, guesses: Guesses, given: Harness, store_lines: int, budget: int) -> None:
        self._prober, self._given, self._store_lines, self._budget = prober, given, store_lines, budget
        self._options: dict[Key, Sequence[Any]] = {
            _SHARED: guesses.shared_bytes if given.shared_bytes is None else [given.shared_bytes],
            _BLOCK: given.blocks[:1] or guesses.blocks,
            _SIZE: given.sizes[:1] or ("ragged", "whole", RAGGED_SIZES[2], RAGGED_SIZES[0]),
        }
        for path, values in guesses.values.items():
            self._options["value", path] = [given.values[path]] if path in given.values else values
        for index, axis in enumerate(AXES):
            self._options["grid", axis] = [given.grid[index]] if given.grid else guesses.grids[index]
        for path, strides in guesses.strides.items():
            stride = given.buffers.get(path, Buffer()).stride
            self._options["stride", path] = [stride] if stride else strides
        self._tried: dict[tuple[Any, ...], Candidate] = {}
        self._state: State = {key: options[0] for key, options in self._options.items()}
        self._best = self._try(self._state)

    def run(self) -> list[Candidate]:
        """The best, which may not work, and then those that reach stores which it does not."""
        deadline = self._after(_EFFORT_TO_FIND)
        for state in self._moves():
            if self._best.probe.is_defined:
                deadline = tuple(map(min, deadline, self._after(_EFFORT_TO_IMPROVE)))
            if self._is_ideal() or len(self._tried) >= deadline[0] or self._prober.spent_steps >= deadline[1]:
                break
            candidate = self._try(state)
            if quality(candidate.probe) > quality(self._best.probe):
                self._state, self._best = state, candidate
        if not self._best.probe.does_work:
            self._try_patiently()
        chosen, reached = [self._best], self._best.probe.store_lines
        for candidate in sorted(self._tried.values(), key=lambda each: quality(each.probe), reverse=True):
            if candidate.probe.is_defined and candidate.probe.store_lines - reached and len(chosen) < _MOST_HARNESSES:
                chosen.append(candidate)
                reached |= candidate.probe.store_lines
        return chosen

    def _after(self, effort: tuple[int, int]) -> tuple[int, ...]:
        return len(self._tried) + effort[0], self._prober.spent_steps + effort[1]

    def _try_patiently(self) -> None:
        """A kernel with its sizes built in may be long under any harness. The earliest guess that was is retried."""
        long = (each for each in self._tried.values() if each.probe.survey.fault == OVER_BUDGET)
        if self._budget < MOST_STEPS and (candidate := next(long, None)):
            probe = self._prober.probe(candidate.probe.asked, MOST_STEPS)
            if probe.does_work or not self._best.probe.survey.fault:
                self._best = Candidate(candidate.harness, probe)

    def _is_ideal(self) -> bool:
        probe = self._best.probe
        spread = (probe.launch.grid != (1, 1, 1)) + (probe.launch.threads >= 4)
        ideal = (1, spread, True, self._store_lines, True, True, True)
        return all(have >= want for have, want in zip(quality(probe), ideal, strict=False))

    def _moves(self) -> Iterator[State]:
        """One change at a time from the best so far, likelier ones first. Then several at once, to leave a plateau."""
        open_keys = [key for key, options in self._options.items() if len(options) > 1]
        scalars = [key for key in open_keys if key[0] == "value" and "size" in self._options[key]]
        chance = random.Random(0)
        yield from self._cheaper()
        while open_keys:
            before = self._best
            for rank in range(max(len(self._options[key]) for key in open_keys)):
                yield from (
                    {**self._state, key: self._options[key][rank]}
                    for key in open_keys
                    if rank < len(self._options[key])
                )
                if rank == 1:
                    yield from self._alike(scalars)
            for _ in range(_EFFORT_TO_FIND[0] if self._best is before else 0):
                changed = chance.sample(open_keys, chance.randint(1, len(open_keys)))
                options = {key: self._options[key][: chance.choice((4, 12))] for key in changed}
                yield {**self._state, **{key: chance.choice(each) for key, each in options.items()}}
                if self._best is not before:
                    break
            if self._best is before:
                return

    def _cheaper(self) -> Iterator[State]:
        """Where the first guess ran too long, a smaller problem keeps more of it than other arguments would."""
        narrow = [block for block in self._options[_BLOCK] if math.prod(block) == _NARROW_BLOCK_THREADS][:1]
        for size in self._options[_SIZE] if self._best.probe.survey.fault == OVER_BUDGET else ():
            if not self._best.probe.does_work:
                yield from ({**self._state, _SIZE: size, _BLOCK: block} for block in narrow or [self._state[_BLOCK]])

    def _alike(self, scalars: list[Key]) -> Iterator[State]:
        """Many kernels want their numbers equal, or all but the guard's small."""
        integers = [key for key in scalars if 2 in self._options[key]]
        yield {**self._state, **dict.fromkeys(integers, "size")}
        for value in (3, 2, 1):
            for kept in (None, *(key for key in integers if self._options[key][0] == "size")):
                yield {**self._state, **{key: "size" if key == kept else value for key in integers}}

    def _try(self, state: State) -> Candidate:
        key = tuple(state.values())
        if key not in self._tried:
            harness = self._harness(state)
            self._tried[key] = Candidate(harness, self._prober.probe_at(harness, *harness.shapes()[0], self._limit()))
        return self._tried[key]

    def _limit(self) -> int:
        """Once a harness is usable, guesses under which the kernel never ends should not use the search up."""
        if self._tried and self._best.probe.is_defined:
            return min(self._budget, 4 * self._best.probe.survey.steps + self._budget // 8)
        return self._budget

    def _harness(self, state: State) -> Harness:
        values = {path: value for (kind, path), value in state.items() if kind == "value"}
        buffers = {
            path: replace(self._given.buffers.get(path, Buffer()), stride=stride)
            for (kind, path), stride in state.items()
            if kind == "stride"
        }
        block, size = state[_BLOCK], state[_SIZE]
        x, y, z = (state["grid", axis] for axis in AXES)
        harness = Harness((), (block,), (x, y, z), state[_SHARED], values, buffers)
        if isinstance(size, str):
            ragged = size_for(harness, block, (_LEAST_BLOCKS,) * 3, _MOST_THREADS)
            size = ragged if size == "ragged" else whole_size(ragged, block)
        return replace(harness, sizes=(size,))


def size_for(harness: Harness, block: Dim, least_grid: Dim, most_threads: int) -> int:
    """The first ragged size with that many blocks along each axis that grows, or the last with few enough threads."""
    grids = {size: [evaluate(each, names_at(size, block)) for each in harness.grid or ()] for size in RAGGED_SIZES}
    smallest, largest = grids[RAGGED_SIZES[0]], grids[RAGGED_SIZES[-1]]
    wanted = [least if high > low else 0 for least, low, high in zip(least_grid, smallest, largest, strict=True)]
    least_size = _LEAST_SIZE if any(wanted) else max(_LEAST_SIZE, max(block) * 3 // 4)
    chosen = RAGGED_SIZES[0]
    for size, grid in grids.items():
        if math.prod(grid) * math.prod(block) > most_threads:
            break
        chosen = size
        if size >= least_size and all(have >= want for have, want in zip(grid, wanted, strict=True)):
            break
    return chosen


def whole_size(size: int, block: Dim) -> int:
    """The nearest below that the block's width divides, by a power of two."""
    width = max(block)
    return width << max((size // width).bit_length() - 1, 1)

"""Searches the guesses for a harness under which a kernel stays in bounds, ends, and does all that it can do."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from clangpass.tools.harness.choices import BLOCK, SIZE, Choices, State
from clangpass.tools.harness.expressions import evaluate
from clangpass.tools.harness.guesses import Guesses
from clangpass.tools.harness.harness import Dim, Harness, names_at
from clangpass.tools.harness.probe import Probe, Prober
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


@dataclass(frozen=True)
class Candidate:
    harness: Harness
    """It has one size and one block shape."""
    probe: Probe
    state: State
    last_resorts: int

    @property
    def quality(self) -> tuple[int, ...]:
        """Many threads and varied inputs rank above the absence of races, or one thread or zeros would hide a race."""
        probe, survey = self.probe, self.probe.survey
        if not probe.does_work:
            return 0, not survey.fault, survey.reached_sites
        return (
            1,
            survey.several_blocks + (survey.active_threads >= 4),
            -self.last_resorts,
            probe.is_defined,
            len(probe.store_lines),
            2 * survey.non_finite_words < max(survey.changed_words, 1),
            not survey.threads_alike,
            not any(each.before for each in probe.launch.buffers.values()),
            3 * survey.active_threads >= probe.launch.threads,
            survey.reached_sites,
        )


class Search:
    def __init__(self, prober: Prober, guesses: Guesses, given: Harness, store_lines: int, budget: int) -> None:
        self._prober, self._store_lines, self._budget = prober, store_lines, budget
        self._choices = Choices(
            guesses, given, given.sizes[:1] or ("ragged", "whole", RAGGED_SIZES[2], RAGGED_SIZES[0])
        )
        self._options = self._choices.options
        self._tried: dict[tuple[Any, ...], Candidate] = {}
        self._state = self._choices.first
        self._best = self._try(self._state)

    def best(self, effort: tuple[int, int] = _EFFORT_TO_FIND) -> Candidate:
        """It may not work. The effort is in launches and in steps."""
        deadline = self._after(effort)
        for state in itertools.chain(self._cheaper(), self._choices.around(lambda: self._state, self._alike)):
            if self._best.probe.is_defined:
                deadline = tuple(map(min, deadline, self._after(_EFFORT_TO_IMPROVE)))
            if self._is_ideal() or len(self._tried) >= deadline[0] or self._prober.spent_steps >= deadline[1]:
                break
            candidate = self._try(state)
            if candidate.quality > self._best.quality:
                self._state, self._best = state, candidate
        return self._best

    def run(self) -> list[Candidate]:
        """The best, and then those that reach stores which it does not."""
        if not self.best().probe.does_work:
            self._try_patiently()
        chosen, reached = [self._best], self._best.probe.store_lines
        for candidate in sorted(self._tried.values(), key=lambda each: each.quality, reverse=True):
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
                self._best = replace(candidate, probe=probe)

    def _is_ideal(self) -> bool:
        probe = self._best.probe
        spread = (probe.launch.grid != (1, 1, 1)) + (probe.launch.threads >= 4)
        ideal = (1, spread, 0, True, self._store_lines, True, True, True, True)
        return all(have >= want for have, want in zip(self._best.quality, ideal, strict=False))

    def _cheaper(self) -> Iterator[State]:
        """Where the first guess ran too long, a smaller problem keeps more of it than other arguments would."""
        narrow = [block for block in self._options[BLOCK] if math.prod(block) == _NARROW_BLOCK_THREADS][:1]
        for size in self._options[SIZE] if self._best.probe.survey.fault == OVER_BUDGET else ():
            if not self._best.probe.does_work:
                yield from ({**self._state, SIZE: size, BLOCK: block} for block in narrow or [self._state[BLOCK]])

    def _alike(self) -> Iterator[State]:
        """Many kernels want their numbers equal, or all but the guard's small."""
        scalars = [key for key in self._choices.open_keys if key[0] == "value" and "size" in self._options[key]]
        integers = [key for key in scalars if 2 in self._options[key]]
        yield {**self._state, **dict.fromkeys(integers, "size")}
        for value in (3, 2, 1):
            for kept in (None, *(key for key in integers if self._options[key][0] == "size")):
                yield {**self._state, **{key: "size" if key == kept else value for key in integers}}

    def _try(self, state: State) -> Candidate:
        key = tuple(state.values())
        if key not in self._tried:
            harness = self._harness(state)
            probe = self._prober.probe_at(harness, *harness.shapes()[0], self._limit())
            self._tried[key] = Candidate(harness, probe, state, self._choices.last_resorts(state))
        return self._tried[key]

    def _limit(self) -> int:
        """Once a harness is usable, guesses under which the kernel never ends should not use the search up."""
        if self._tried and self._best.probe.is_defined:
            return min(self._budget, 4 * self._best.probe.survey.steps + self._budget // 8)
        return self._budget

    def _harness(self, state: State) -> Harness:
        harness, block, size = self._choices.harness(state), state[BLOCK], state[SIZE]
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

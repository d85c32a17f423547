"""Searches, from the harness that works at a small size, for formulas that also work with a million threads.

It prefers, in this order: output that can be compared, more stores reached, finite results, whole warps, and threads
that each have a place of their own. Its effort is counted in steps and not in time, so that it repeats exactly.
"""

import bisect
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from clangpass.tools.harness.choices import BLOCK, Choices, Key, State
from clangpass.tools.harness.expressions import evaluate
from clangpass.tools.harness.harness import Dim, Harness, names_at
from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.probe import stored_lines
from clangpass.tools.harness.roles import Role, Roles
from clangpass.tools.harness.search import Candidate
from predictor.gpus import WARP_SIZE
from training.kernels.launches.fitness import Fitness, Flaw, fitness_of
from training.kernels.launches.proof import Prover
from training.kernels.launches.sampling import Sampler
from training.kernels.launches.timed import Loss, Output, TimingLaunch

LEAST_THREADS = 2**20
MOST_NS = 1_000_000
MOST_NS_OF_SMALLEST = 2 * MOST_NS
HELD = (32, "block_x")
"""What a number that must not grow is held at: a loop that is neither trivial nor long, or a row that fills a block."""
_MOST_GROWING = 3
# In launches and in steps, as in search.py.
_EFFORT_TO_FIND = (250, 30_000_000)
_EFFORT_TO_IMPROVE = (40, 5_000_000)
_COMPARABLE = (Output.EXACT, Output.FLOAT_ATOMICS)


@dataclass(frozen=True)
class Scaled:
    harness: Harness
    """It has one size and one block shape."""
    fitness: Fitness
    proven: TimingLaunch | None = None

    @property
    def is_comparable(self) -> bool:
        return self.proven is not None and self.proven.output in _COMPARABLE

    @property
    def merits(self) -> tuple[int, ...]:
        """Of one that is fit to time."""
        surveys = [each.survey for each in self.fitness.samples]
        return (
            len({line for each in surveys for line in stored_lines(each)}),
            2 * sum(each.non_finite_words for each in surveys) < max(sum(each.changed_words for each in surveys), 1),
            math.prod(self.harness.blocks[0]) % WARP_SIZE == 0,
            min(self.fitness.busy_share, self.fitness.places_per_thread) > 3 / 4,
            self.fitness.estimated_ns <= MOST_NS,
        )

    @property
    def quality(self) -> tuple[float, ...]:
        return (1, self.is_comparable, *self.merits) if self.proven else (0, -self.fitness.distance)


class Scaler:
    def __init__(self, sampler: Sampler, signature: Signature, roles: Roles) -> None:
        self.sampler, self.roles, self._signature = sampler, roles, signature
        self._prover = Prover(sampler, signature, roles)

    def measure(self, harness: Harness, block: Dim, threads: int, *, is_ragged: bool = False) -> Scaled:
        size = _size_with(harness, block, threads)
        if size is None:
            return Scaled(harness, Fitness([Flaw(Loss.IDLE, "its grid does not grow with the size")]))
        harness = replace(harness, sizes=(size + 13 * is_ragged,), blocks=(block,))
        most_ns = MOST_NS_OF_SMALLEST if threads == LEAST_THREADS else MOST_NS
        return Scaled(harness, fitness_of(self.sampler, self._signature, harness, most_ns))

    def prove(self, scaled: Scaled) -> Scaled:
        if scaled.fitness.flaws:
            return scaled
        result = self._prover.prove(scaled.harness, scaled.fitness)
        if isinstance(result, Flaw):
            return replace(scaled, fitness=replace(scaled.fitness, flaws=[result]))
        return replace(scaled, proven=result)


class ScaledSearch:
    def __init__(self, scaler: Scaler, choices: Choices, small: Candidate) -> None:
        self._scaler, self._choices, self._small = scaler, choices, small
        block = small.state[BLOCK]
        self._start = {**small.state, BLOCK: block if block in choices.options[BLOCK] else choices.options[BLOCK][0]}
        self._tried: set[tuple[Any, ...]] = {tuple(self._start.values())}
        self._state: State = self._start
        self.first = self._best = scaler.prove(self._measure(self._start))

    def run(self) -> Scaled:
        deadline = self._after(_EFFORT_TO_FIND)
        for state in itertools.chain(self._restrained(), self._choices.around(lambda: self._state, self._restrained)):
            if self._best.proven:
                deadline = tuple(map(min, deadline, self._after(_EFFORT_TO_IMPROVE)))
            if self._is_ideal() or len(self._tried) >= deadline[0] or self._scaler.sampler.spent_steps >= deadline[1]:
                break
            if (key := tuple(state.values())) in self._tried:
                continue
            self._tried.add(key)
            scaled = self._measure(state)
            if not scaled.fitness.flaws and (1, True, *scaled.merits) > self._best.quality:
                scaled = self._scaler.prove(scaled)
            if scaled.quality > self._best.quality and (scaled.proven or scaled.fitness.flaws):
                self._state, self._best = state, scaled
        return self._best

    def _measure(self, state: State) -> Scaled:
        return self._scaler.measure(self._choices.harness(state), state[BLOCK], LEAST_THREADS)

    def _after(self, effort: tuple[int, int]) -> tuple[int, ...]:
        return len(self._tried) + effort[0], self._scaler.sampler.spent_steps + effort[1]

    def _is_ideal(self) -> bool:
        """Its output can be compared, and it is otherwise as good as the small harness."""
        small, best = self._small.probe, self._best
        is_finite = 2 * small.survey.non_finite_words < max(small.survey.changed_words, 1)
        has_warps = any(math.prod(each) % WARP_SIZE == 0 for each in self._choices.options[BLOCK])
        ideal = (1, True, len(small.store_lines), is_finite, has_warps, True, True)
        return bool(best.proven) and all(have >= want for have, want in zip(best.quality, ideal, strict=True))

    def _restrained(self) -> Iterator[State]:
        """Holds all but a few of the numbers that grow: loops and strides must stay small while the grid grows."""
        for held, start in itertools.product(HELD, (self._state, self._choices.first)):
            growing = [key for key in start if self._is_open_scalar(key) and "size" in str(start[key])]
            bounds = [key for key in growing if Role.BOUND in self._scaler.roles.of[key[1]]]
            likeliest = sorted(growing, key=lambda key: key not in bounds)
            few = (itertools.combinations(likeliest, count) for count in range(1, _MOST_GROWING + 1))
            for kept in itertools.islice(itertools.chain([growing, bounds], *few, [()]), 32):
                yield {**start, **{key: "size" if key in kept else held for key in growing}}

    def _is_open_scalar(self, key: Key) -> bool:
        return key[0] == "value" and HELD[0] in self._choices.options[key]


def _size_with(harness: Harness, block: Dim, threads: int) -> int | None:
    """One that the block divides, and that fills the least grid with so many threads."""

    def threads_at(size: int) -> float:
        return math.prod(block) * math.prod(evaluate(each, names_at(size, block)) for each in harness.grid or ())

    unit = math.lcm(*block)
    sizes = range(unit, 2**31, unit)
    index = bisect.bisect_left(sizes, float(threads), key=threads_at)
    if index == len(sizes):
        return None
    if threads_at(sizes[-1]) > threads_at(sizes[index]):
        index = bisect.bisect_right(sizes, threads_at(sizes[index]), key=threads_at) - 1
    return sizes[index]

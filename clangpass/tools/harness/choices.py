"""The space that a search for a harness walks: for each thing that the user left open, the guesses for it."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from clangpass.tools.harness.guesses import AXES, Guesses
from clangpass.tools.harness.harness import Buffer, Harness

Key = tuple[str, str]
State = Mapping[Key, Any]
SIZE, BLOCK, SHARED = ("size", ""), ("block", ""), ("shared", "")
_LEAPS = 500


class Choices:
    def __init__(self, guesses: Guesses, given: Harness, sizes: Sequence[int | str]) -> None:
        self._given, self._last_resorts = given, guesses.last_resorts
        self.options: dict[Key, Sequence[Any]] = {
            SHARED: guesses.shared_bytes if given.shared_bytes is None else [given.shared_bytes],
            BLOCK: given.blocks[:1] or guesses.blocks,
            SIZE: sizes,
        }
        for path, values in guesses.values.items():
            self.options["value", path] = [given.values[path]] if path in given.values else values
        for index, axis in enumerate(AXES):
            self.options["grid", axis] = [given.grid[index]] if given.grid else guesses.grids[index]
        for path, strides in guesses.strides.items():
            stride = given.buffers.get(path, Buffer()).stride
            self.options["stride", path] = [stride] if stride else strides
        self.first: State = {key: options[0] for key, options in self.options.items()}
        self.open_keys = [key for key, options in self.options.items() if len(options) > 1]

    def harness(self, state: State) -> Harness:
        """It has no size yet."""
        values = {path: value for (kind, path), value in state.items() if kind == "value"}
        buffers = {
            path: replace(self._given.buffers.get(path, Buffer()), stride=stride)
            for (kind, path), stride in state.items()
            if kind == "stride"
        }
        x, y, z = (state["grid", axis] for axis in AXES)
        return Harness((), (state[BLOCK],), (x, y, z), state[SHARED], values, buffers)

    def last_resorts(self, state: State) -> int:
        """How many of its guesses are such."""
        return sum(state[kind, path] in self._last_resorts[path] for kind, path in self.open_keys if kind == "value")

    def around(self, best: Callable[[], State], hunches: Callable[[], Iterator[State]]) -> Iterator[State]:
        """One change at a time from the best so far, likelier ones first. Then several at once, to leave a plateau."""
        keys, chance = self.open_keys, random.Random(0)
        while keys:
            before = best()
            for rank in range(max(len(self.options[key]) for key in keys)):
                yield from ({**best(), key: self.options[key][rank]} for key in keys if rank < len(self.options[key]))
                if rank == 1:
                    yield from hunches()
            for _ in range(_LEAPS if best() is before else 0):
                changed = chance.sample(keys, chance.randint(1, len(keys)))
                options = {key: self.options[key][: chance.choice((4, 12))] for key in changed}
                yield {**best(), **{key: chance.choice(each) for key, each in options.items()}}
                if best() is not before:
                    break
            if best() is before:
                return

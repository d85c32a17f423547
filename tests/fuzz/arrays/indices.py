"""Writes subscripts that are valid for an item that is within bounds."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tests.fuzz.arrays.views import PLANES, Signature, Slots, View

Offset = tuple[str, str]
"""Along x and y: `0`, `1`, `-1`, `2`, or a variable that may have either sign."""

STENCILS = {
    1: [["-1", "0", "1"], ["0", "1"], ["0", "1", "2"], ["-w", "-1", "0", "1", "w"], ["0", "shift"], ["-1", "1"]],
    2: [
        [("-1", "0"), ("0", "0"), ("1", "0"), ("0", "-1"), ("0", "1")],
        [(dx, dy) for dy in ("-1", "0", "1") for dx in ("-1", "0", "1")],
        [("0", "-1"), ("0", "0"), ("0", "1"), ("0", "2")],
        [("0", "0"), ("1", "0"), ("0", "1"), ("1", "1")],
    ],
}
# Some are neighbours for most items and not for all.
_GATHERS = ["i / 2", "n - 1 - i", "(i + shift) % n", "(unsigned char)i", "i % w", "i - i % 3", "(i ^ 1) % n", "$v % n"]


@dataclass(frozen=True)
class Window:
    """The variable of a loop from -1 to 1."""

    name: str
    axis: int
    is_checked: bool
    """The loop skips what lies beyond the edge."""


@dataclass
class Counters:
    """The variables that a subscript can use."""

    planes: list[str] = field(default_factory=list)
    """Each is below PLANES."""
    steps: list[str] = field(default_factory=list)
    """Each is below `count`."""
    items: list[str] = field(default_factory=list)
    """Each is below `n`."""
    windows: list[Window] = field(default_factory=list)

    def copy(self) -> "Counters":
        return replace(self, **{name: [*each] for name, each in vars(self).items()})


def plus(start: str, *terms: str) -> str:
    text = " + ".join([each for each in (start, *terms) if each != "0"] or ["0"])
    return text.replace("+ -", "- ")


class IndexWriter:
    def __init__(self, chance: random.Random, features: Sequence[str], signature: Signature) -> None:
        self._chance, self._features = chance, features
        self._is_flat = signature.dimensions == 1
        self._is_signed = signature.index_type not in ("unsigned", "size_t")
        self._items = ["i"] if self._is_flat else ["i", "y * w + x", "x + w * y"]
        if "mixed-spellings" not in features:
            self._items = [chance.choice(self._items)]
        self.axes = [("i", "n")] if self._is_flat else [("x", "w"), ("y", "h")]

    def signed(self, name: str) -> str:
        return name if self._is_signed else f"int({name})"

    def own(self, view: View, counters: Counters) -> str:
        """An element that belongs to the item."""
        item = self._chance.choice(self._items)
        if view.slots is Slots.REVERSED:
            item = "n - 1 - i"
        elif view.slots is Slots.TRANSPOSED:
            item = "x * h + y"
        elif view.slots is Slots.GROUPS:
            item = plus(f"{view.group} * i", str(self._chance.randrange(view.group)))
        plane = "0"
        if view.planes > 1:
            plane = self._chance.choice(["0", "1", str(PLANES - 1), *counters.planes * 3, *counters.steps * 3])
        terms = [{"0": "0", "1": "n"}.get(plane, f"{plane} * n"), "0" if view.is_moved else item]
        self._chance.shuffle(terms)
        return plus(*terms, str(view.bias))

    def readable(self, view: View, counters: Counters) -> str:
        if view.slots is not Slots.ANY:
            return self.own(view, counters)
        others = [*counters.items * 2, *_GATHERS * ("gather" in self._features)]
        if "broadcast" in self._features:
            others += ["0", "shift % n", *(f"{each} % n" for each in counters.steps)]
            others += [] if self._is_flat else ["x", "y"]
        if not self._is_flat:
            others += [form.format(each) for each in counters.steps for form in ("y * w + {}", "{} * w + x")] * 2
        return self._chance.choice(others) if others and self._chance.random() < 0.5 else self.own(view, counters)

    def stencil(self, counters: Counters) -> list[Offset]:
        if counters.windows:
            names = {window.axis: window.name for window in counters.windows}
            return [(names.get(0, "0"), names.get(1, "0"))]
        if self._is_flat:
            return [(each, "0") for each in self._chance.choice(STENCILS[1])]
        return self._chance.choice(STENCILS[2])

    def neighbour(self, view: View, offset: Offset, counters: Counters, *, clamps: bool) -> tuple[str, list[str]]:
        """The subscript, and the conditions under which it is valid."""
        windows = {window.name: window for window in counters.windows}
        coordinates, conditions, may_be_negative = [], [], False
        for (name, size), step in zip(self.axes, offset, strict=False):
            moved = plus(name, step)
            is_near = "interior" in self._features and step in ("1", "-1", *windows)
            if step == "0" or is_near or (step in windows and windows[step].is_checked):
                pass
            elif view.has_halo:
                may_be_negative |= step.startswith("-") or step in windows
            else:
                valid = f"{name} >= {step[1:]}" if step.startswith("-") else f"{moved} < {size}"
                if step in windows:
                    valid = f"{plus(self.signed(name), step)} >= 0 && {valid}"
                if not clamps:
                    conditions.append(valid)
                elif self._chance.random() < 0.5:
                    moved = f"({valid} ? {moved} : {name})"
                else:
                    moved = f"min(max(int({moved}), 0), int({size}) - 1)"
            coordinates.append(moved)
        if self._is_flat:
            index = coordinates[0]
        elif not clamps and self._chance.random() < 0.5:
            index = plus("i", {"0": "0", "1": "w", "-1": "-w"}.get(offset[1], f"{offset[1]} * w"), offset[0])
        else:
            index = f"({coordinates[1]}) * w + {coordinates[0]}"
        return (self.signed(index) if may_be_negative else index), conditions

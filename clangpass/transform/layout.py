"""Where a twin's copies access memory, relative to the first."""

import functools
from dataclasses import dataclass

from clangpass.analysis.addresses.affine import builtin
from clangpass.analysis.addresses.polynomial import Atom, Polynomial
from clangpass.frontend.tree import Type
from clangpass.records.mapping import Axis, Mapping

WIDEST_ACCESS = 16
_ACROSS = "threadIdx.x"


@dataclass(frozen=True)
class Layout:
    mapping: Mapping
    generic_bytes: int = 4
    """What a template's numbers are taken to measure."""

    @property
    def runs(self) -> tuple[int, int]:
        return self.mapping.runs

    def bytes_of(self, element: Type) -> int:
        return element.bytes or self.generic_bytes

    def in_copies(self, value: Polynomial) -> list[Polynomial]:
        """Each copy's, in terms of the first one's indices."""
        moving, fixed = value.split(lambda atom: not atom.axes.isdisjoint(self.mapping.merged))
        key = moving, tuple(each.axes for each in moving.atoms)
        if key not in self._moved:
            axes = [each for index, each in self.mapping.merged.items() if index in moving.axes]
            steps = [tuple(each.step(copy) for each in axes) for copy in range(self.mapping.variant.copies)]
            moved = {each: _moved(moving, dict(zip(axes, each, strict=True))) for each in set(steps)}
            self._moved[key] = [moved[each] for each in steps]
        return [each + fixed for each in self._moved[key]]

    @functools.cached_property
    def _moved(self) -> dict[object, list[Polynomial]]:
        """Most accesses of a kernel move alike."""
        return {}


def _moved(value: Polynomial, steps: dict[Axis, int]) -> Polynomial:
    distances = {axis.index: _distance(axis, step) for axis, step in steps.items() if step}
    places = {axis.index: step for axis, step in steps.items()}
    within_run = sum(step % axis.run for axis, step in steps.items() if axis.index == _ACROSS)

    def moved(atom: Atom) -> Polynomial | None:
        if atom in distances or atom.axes.isdisjoint(distances):
            return distances.get(atom)
        # A run of copies seldom straddles two rows.
        in_run = within_run if atom.part else 0
        own = [places.get(index, 0) - in_run * (index == _ACROSS) for index in sorted(atom.axes)]
        first = Atom(f"{atom}{own}", atom.axes, None, atom.is_address, part=atom.part) if any(own) else atom
        return Polynomial.of(first) + Polynomial.of(in_run * (atom.part == "remainder"))

    return value.substituted(moved) if distances else value


@functools.cache
def _distance(axis: Axis, step: int) -> Polynomial:
    sizes, rest = axis.distance(step)
    return builtin(axis.index) + builtin(f"physical {axis.index}") * Polynomial.of(sizes) + Polynomial.of(rest)


def access_bytes(size: int) -> int:
    """The widest access that divides so many bytes."""
    return min(size & -size, WIDEST_ACCESS)


def longest_run(element_bytes: int) -> int:
    """The fewest elements that fill the widest accesses."""
    return WIDEST_ACCESS // access_bytes(element_bytes)

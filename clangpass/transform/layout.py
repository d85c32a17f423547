"""Which logical threads the copies of a thread stand for."""

import functools
from dataclasses import dataclass

from clangpass.analysis.addresses.affine import builtin
from clangpass.analysis.addresses.polynomial import Atom, Polynomial
from clangpass.records.variant import Variant

WIDEST_ACCESS = 16
AXES = ("x", "y")


@dataclass(frozen=True)
class Layout:
    variant: Variant
    runs: tuple[int, int]
    """Along x and y, so many of a thread's copies are adjacent. From one run to the next they are strided."""
    generic_bytes: int = 4
    """What a template's numbers are taken to measure."""

    @classmethod
    def plain(cls, variant: Variant) -> "Layout":
        return cls(variant, variant.thread if variant.is_adjacent("thread") else (1, 1))

    @property
    def _block_runs(self) -> tuple[int, int]:
        return self.variant.block if self.variant.is_adjacent("block") else (1, 1)

    @property
    def copies_type(self) -> str:
        parts = ((*self.variant.thread, *self.runs), (*self.variant.block, *self._block_runs))
        factors = (f"::clangpass::Factors<{', '.join(map(str, each))}>" for each in parts)
        return f"::clangpass::Copies<{', '.join(factors)}>"

    def run_from(self, copy: int, axis: str, length: int) -> list[int] | None:
        """The copies that follow along an axis, if this one starts a run of that length."""
        if length > self.runs[AXES.index(axis)] or self._steps(copy)[f"threadIdx.{axis}"][0] % length:
            return None
        return [copy + step * (1 if axis == "x" else self.variant.thread[0]) for step in range(length)]

    def in_copy(self, value: Polynomial, copy: int) -> Polynomial:
        """In terms of the first copy's indices."""
        steps = self._steps(copy)

        def moved(atom: Atom) -> Polynomial:
            if atom.name in steps:
                step, run = steps[atom.name]
                return Polynomial.of(atom) + _distance(atom.name, step, run) if step else Polynomial.of(atom)
            own = [steps[axis][0] for axis in sorted(atom.axes) if axis in steps]
            return Polynomial.of(Atom(f"{atom.name}{own}", atom.axes, None, atom.is_address) if any(own) else atom)

        return value.substituted(moved)

    def _steps(self, copy: int) -> dict[str, tuple[int, int]]:
        """For each index, the copy's place along it and the length of its runs."""
        steps = {}
        parts = (("threadIdx", self.variant.thread, self.runs), ("blockIdx", self.variant.block, self._block_runs))
        for name, factors, runs in parts:
            for axis, factor, run in zip(AXES, factors, runs, strict=True):
                copy, step = divmod(copy, factor)
                steps[f"{name}.{axis}"] = (step, run)
        return steps


@functools.cache
def _distance(index: str, step: int, run: int) -> Polynomial:
    return builtin(f"physical {index}") * Polynomial.of(step - step % run) + Polynomial.of(step % run)


def access_bytes(size: int) -> int:
    """The widest access that divides so many bytes."""
    return min(size & -size, WIDEST_ACCESS)


def longest_run(element_bytes: int) -> int:
    """The fewest elements that fill the widest accesses."""
    return WIDEST_ACCESS // access_bytes(element_bytes)

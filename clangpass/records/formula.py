"""A number that the hook can work out from a launch's dimensions and integer arguments."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

DIMENSIONS = tuple(f"{name}.{axis}" for name in ("gridDim", "blockDim") for axis in "xyz")
"""The first operands, in the order of the hook's Launch. The kernel's parameters follow."""

MAX_FACTORS = 8
"""Of a term that the hook works out."""
_MOST_BITS = 64

Powers = tuple[tuple[int, int], ...]
"""Operands and their exponents."""


@dataclass(frozen=True)
class Formula:
    """A sum of products and quotients."""

    terms: tuple[tuple[Powers, Fraction], ...] = ()

    @classmethod
    def of(cls, constant: int) -> "Formula":
        return cls._sum([((), Fraction(constant))])

    @classmethod
    def operand(cls, number: int) -> "Formula":
        return cls(((((number, 1),), Fraction(1)),))

    @classmethod
    def _sum(cls, terms: Iterable[tuple[Powers, Fraction]]) -> "Formula":
        totals: dict[Powers, Fraction] = {}
        for powers, coefficient in terms:
            totals[powers] = totals.get(powers, Fraction()) + coefficient
        return cls(tuple(sorted(term for term in totals.items() if term[1])))

    def __add__(self, other: "Formula") -> "Formula":
        return self._sum((*self.terms, *other.terms))

    def __mul__(self, other: "Formula") -> "Formula":
        return self._sum((_product(one, two), a * b) for one, a in self.terms for two, b in other.terms)

    def inverse(self) -> "Formula | None":
        """Only a single term has one."""
        if len(self.terms) != 1:
            return None
        ((powers, coefficient),) = self.terms
        return Formula(((tuple((operand, -power) for operand, power in powers), 1 / coefficient),))

    @property
    def is_modest(self) -> bool:
        """Beyond these sizes, the program's own arithmetic would have wrapped."""
        return all(
            degree(powers) <= MAX_FACTORS and max(abs(each.numerator), each.denominator).bit_length() <= _MOST_BITS
            for powers, each in self.terms
        )

    @property
    def operands(self) -> set[int]:
        return {operand for powers, _ in self.terms for operand, _ in powers}

    @property
    def parameters(self) -> set[int]:
        return {each - len(DIMENSIONS) for each in self.operands if each >= len(DIMENSIONS)}

    def at(self, operands: Sequence[float]) -> float:
        return sum(
            float(coefficient) * math.prod(max(operands[operand], power < 0) ** power for operand, power in powers)
            for powers, coefficient in self.terms
        )


def degree(powers: Powers) -> int:
    return sum(abs(power) for _, power in powers)


def _product(one: Powers, two: Powers) -> Powers:
    powers = dict(one)
    for operand, power in two:
        powers[operand] = powers.get(operand, 0) + power
    return tuple(sorted(each for each in powers.items() if each[1]))

"""Polynomials with integer coefficients, over values that are not looked into."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from clangpass.frontend.tree import Expr

Part = Literal["quotient", "remainder"]


class Atom(str):
    """Atoms are compared by their names alone, and that is most of the work on polynomials."""

    axes: frozenset[str]
    """The indices that it depends on, such as `threadIdx.x`."""
    input: Expr | None
    """The kernel's parameter, or the member of one, that it stands for."""
    is_address: bool
    is_byte: bool
    part: Part | None
    """Where it seems to come from dividing `threadIdx.x` by a row's length."""

    def __new__(
        cls,
        name: str,
        axes: frozenset[str] = frozenset(),
        input: Expr | None = None,
        is_address: bool = False,
        is_byte: bool = False,
        part: Part | None = None,
    ) -> "Atom":
        atom = super().__new__(cls, name)
        atom.axes, atom.input, atom.is_address, atom.is_byte = axes, input, is_address, is_byte
        atom.part = part
        return atom


Monomial = tuple[Atom, ...]
_LONG_PRODUCT = 16


@dataclass(frozen=True)
class Polynomial:
    terms: tuple[tuple[Monomial, int], ...] = ()

    @classmethod
    def of(cls, value: Atom | int) -> "Polynomial":
        return cls((((value,), 1) if isinstance(value, Atom) else ((), value),) if value else ())

    @classmethod
    def _sum(cls, terms: Iterable[tuple[Monomial, int]]) -> "Polynomial":
        totals: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            totals[monomial] = totals.get(monomial, 0) + coefficient
        return cls(tuple(sorted(term for term in totals.items() if term[1])))

    def __add__(self, other: "Polynomial") -> "Polynomial":
        return self._sum((*self.terms, *other.terms))

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + other * Polynomial.of(-1)

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        return self._sum((tuple(sorted(one + two)), a * b) for one, a in self.terms for two, b in other.terms)

    @property
    def constant(self) -> int:
        return self.terms[0][1] if self.terms and not self.terms[0][0] else 0

    @property
    def variable_part(self) -> "Polynomial":
        return Polynomial(self.terms[1:]) if self.constant else self

    @property
    def atoms(self) -> list[Atom]:
        return [atom for monomial, _ in self.terms for atom in monomial]

    @property
    def axes(self) -> frozenset[str]:
        return frozenset().union(*(atom.axes for atom in self.atoms))

    def split(self, is_wanted: Callable[[Atom], bool]) -> tuple["Polynomial", "Polynomial"]:
        """The terms that have such an atom, and the others."""
        having = tuple(term for term in self.terms if any(map(is_wanted, term[0])))
        return Polynomial(having), Polynomial(tuple(term for term in self.terms if term not in having))

    def substituted(self, replacement: Callable[[Atom], "Polynomial | None"]) -> "Polynomial":
        """An atom with no replacement stays."""
        terms: list[tuple[Monomial, int]] = []
        for monomial, coefficient in self.terms:
            product: list[tuple[Monomial, int]] = [((), coefficient)]
            for atom in monomial:
                factor = found.terms if (found := replacement(atom)) else (((atom,), 1),)
                product = [(one + two, a * b) for one, a in product for two, b in factor]
                if len(product) > _LONG_PRODUCT:
                    product = list(self._sum((tuple(sorted(one)), a) for one, a in product).terms)
            terms += ((tuple(sorted(one)), a) for one, a in product)
        return self._sum(terms)

"""Polynomials with integer coefficients, over values that are not looked into."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from clangpass.frontend.tree import Expr


@dataclass(frozen=True, order=True)
class Atom:
    name: str
    axes: frozenset[str] = field(default=frozenset(), compare=False)
    """The indices that it depends on, such as `threadIdx.x`."""
    input: Expr | None = field(default=None, compare=False)
    """The kernel's parameter, or the member of one, that it stands for."""
    is_address: bool = field(default=False, compare=False)
    is_byte: bool = field(default=False, compare=False)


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
        return dict(self.terms).get((), 0)

    @property
    def variable_part(self) -> "Polynomial":
        return Polynomial(tuple(term for term in self.terms if term[0]))

    @property
    def atoms(self) -> list[Atom]:
        return [atom for monomial, _ in self.terms for atom in monomial]

    @property
    def axes(self) -> frozenset[str]:
        return frozenset().union(*(atom.axes for atom in self.atoms))

    def substituted(self, replacement: Callable[[Atom], "Polynomial"]) -> "Polynomial":
        terms: list[tuple[Monomial, int]] = []
        for monomial, coefficient in self.terms:
            product: list[tuple[Monomial, int]] = [((), coefficient)]
            for factor in map(replacement, monomial):
                product = [(one + two, a * b) for one, a in product for two, b in factor.terms]
                if len(product) > _LONG_PRODUCT:
                    product = list(self._sum((tuple(sorted(one)), a) for one, a in product).terms)
            terms += ((tuple(sorted(one)), a) for one, a in product)
        return self._sum(terms)

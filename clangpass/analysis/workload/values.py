"""Looks into what `Affine` leaves closed: quotients, and what any other value depends on."""

from typing import NamedTuple

from clangpass.analysis.addresses.affine import Affine
from clangpass.analysis.addresses.polynomial import Atom, Polynomial
from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kernel, Kind
from clangpass.records.formula import DIMENSIONS, Formula

_MAX_TERMS = 16
_MAX_SHIFT = 32
_TURN_MARK = "times@"


class Sources(NamedTuple):
    """What a value depends on."""

    indices: frozenset[str]
    steps: frozenset[int]
    """The offsets of assignments that repeat."""
    is_loaded: bool


def step_of(atom: Atom) -> int | None:
    """The offset of the assignment whose repeats it counts."""
    return int(atom.removeprefix(_TURN_MARK)) if atom.startswith(_TURN_MARK) else None


class Values(Affine):
    def __init__(self, kernel: Kernel, reads: IndexReads) -> None:
        super().__init__(reads)
        # After a pack, a parameter's place among the arguments is not its place in the source.
        self._parameters = [] if kernel.pack_parameters else kernel.function.parameters
        self._closed: dict[Atom, tuple[Expr, Scope]] = {}
        self._sources: dict[Atom, Sources] = {}
        self._formulas: dict[Atom, Formula | None] = {}

    def _opaque(self, node: Expr, scope: Scope) -> Polynomial:
        value = super()._opaque(node, scope)
        self._closed[value.atoms[0]] = node, scope
        return value

    def sources(self, value: Polynomial) -> Sources:
        return _joined([self._sources_of(each) for each in value.atoms])

    def formula(self, value: Polynomial) -> Formula | None:
        """None unless the launch alone decides it."""
        total = Formula()
        for monomial, coefficient in value.terms:
            term = Formula.of(coefficient)
            for factor in map(self._formula_of, monomial):
                if factor is None or len((term := term * factor).terms) > _MAX_TERMS:
                    return None
            total += term
        return total if total.is_modest and len(total.terms) <= _MAX_TERMS else None

    def _sources_of(self, atom: Atom) -> Sources:
        if atom not in self._sources:
            step = step_of(atom)
            own = self._sources[atom] = Sources(atom.axes, frozenset([] if step is None else [step]), False)
            if atom in self._closed:
                node, scope = self._closed[atom]
                inner = [self.sources(self.of(each, scope)) for each in tree.operands(node)]
                is_loaded = node in scope.effects.of(node).loads and any(each.indices for each in inner)
                self._sources[atom] = _joined([own._replace(is_loaded=is_loaded), *inner])
        return self._sources[atom]

    def _formula_of(self, atom: Atom) -> Formula | None:
        if atom not in self._formulas:
            self._formulas[atom] = None  # after `n = n / 2`, the quotient is its own operand
            self._formulas[atom] = self._look_into(atom)
        return self._formulas[atom]

    def _look_into(self, atom: Atom) -> Formula | None:
        if atom in DIMENSIONS:
            return Formula.operand(DIMENSIONS.index(atom))
        if isinstance(atom.input, tree.Name) and (variable := atom.input.variable) in self._parameters:
            is_size = variable.type.kind is Kind.NUMBER and variable.type.is_wide_integer
            return Formula.operand(len(DIMENSIONS) + self._parameters.index(variable)) if is_size else None
        match self._closed.get(atom):
            case tree.Binary(operator="/" | ">>") as node, Scope() as scope:
                right = self.of(node.right, scope)
                if node.operator == ">>":
                    right = Polynomial.of(
                        0 if right.atoms or right.constant not in range(_MAX_SHIFT) else 2**right.constant
                    )
                dividend, divisor = self.formula(self.of(node.left, scope)), self.formula(right)
                inverse = divisor and divisor.inverse()
                return dividend * inverse if dividend and inverse else None
        return None


def _joined(parts: list[Sources]) -> Sources:
    indices = frozenset[str]().union(*(each.indices for each in parts))
    steps = frozenset[int]().union(*(each.steps for each in parts))
    return Sources(indices, steps, any(each.is_loaded for each in parts))

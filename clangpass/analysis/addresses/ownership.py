"""Proves that no thread loads what another stores, where the two places are spelled differently.

    if (j > k && j < n && i > k) a[i * 1024 + j] -= a[i * 1024 + k] * a[k * 1024 + j];

Two addresses are equal only if their rows and their columns are, provided that columns differ by less than a row. Then
`j` would have to be `k`, which the guard rules out. The proviso becomes a limit for the hook, here `n - k <= 1024`.
"""

from collections.abc import Iterator

from clangpass.analysis.addresses.exact import OWN, Exact, index
from clangpass.analysis.addresses.inequalities import AtLeastZero, can_hold, consequences
from clangpass.analysis.addresses.polynomial import Atom, Monomial, Polynomial
from clangpass.analysis.addresses.scope import Scope
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kernel
from clangpass.records.formula import DIMENSIONS
from clangpass.records.limits import MAX_COEFFICIENT, MAX_SUMMANDS, Limit, Limits, Summand
from predictor.tiling import LANES

_ZERO, _ONE = Polynomial(), Polynomial.of(1)
_MAX_PROOFS = 64
_MAX_STRIDES = 3
_MOST_THREADS = 1024
_SHORTEST_ROW = 64
"""For `a[i] = a[i + 2]`, the limit would be that there are at most two threads."""


class Ownership:
    def __init__(self, kernel: Kernel, scope: Scope) -> None:
        self._exact = Exact(scope)
        self._parameters = [] if kernel.pack_parameters else kernel.function.parameters
        self._indices = _indices_read(kernel)
        self._proofs: dict[object, Limits | None] = {}

    def limits_for(self, stored: Expr, loaded: Expr, *, is_shared: bool) -> Limits | None:
        """Within them, only the thread that stored to a place loads from it. None if that cannot be shown."""
        addresses = [self._exact.address(each) for each in (stored, loaded)]
        if addresses[0] is None or addresses[1] is None:
            return None
        sides = tuple(
            (address, *self._exact.conditions(each))
            for address, each in zip(addresses, (stored, loaded), strict=True)
            if address is not None
        )
        if (sides, is_shared) not in self._proofs:
            self._proofs[sides, is_shared] = self._prove(sides, is_shared) if len(self._proofs) < _MAX_PROOFS else None
        return self._proofs[sides, is_shared]

    def _prove(self, sides: tuple[tuple[Polynomial, ...], ...], is_shared: bool) -> Limits | None:
        """Threads that differ only in an index that the kernel never reads are the hook's concern."""
        telling: list[Polynomial] = []
        bounds: list[Polynomial] = []
        for axis in "xyz":
            thread, block, size = (index(f"{name}.{axis}") for name in ("threadIdx", "blockIdx", "blockDim"))
            # Where the kernel uses only `blockIdx.x * blockDim.x + threadIdx.x`, `threadIdx.x` stands for it.
            joined = tuple(tuple(_with(each, thread, thread - block * size) for each in side) for side in sides)
            is_flat = all(block.atoms[0] not in each.atoms for side in joined for each in side)
            if is_flat and any(block.atoms[0] in each.atoms for side in sides for each in side):
                sides, telling, bounds = joined, [*telling, thread], [*bounds, thread]
                continue
            read = [each for each in (thread, block)[: 1 if is_shared else 2] if each.atoms[0] in self._indices]
            telling += read
            bounds += [*read, size - thread - _ONE, Polynomial.of(_MOST_THREADS) - size] if read else []
        (stored, *storing), (loaded, *loading) = sides
        facts = [*storing, *bounds, *map(_in_other_thread, (*loading, *bounds))]
        differences = [each - _in_other_thread(each) for each in telling]
        if not differences:
            return None
        limits = self._split([stored - _in_other_thread(loaded)], facts, differences, _MAX_STRIDES)
        # In shared memory a limit would only say that the block is too small for its warps to count on lockstep.
        return None if is_shared and limits else limits

    def _split(
        self, zeros: list[Polynomial], facts: list[Polynomial], telling: list[Polynomial], depth: int
    ) -> Limits | None:
        """`zeros` are zero where the two addresses are equal. `telling` are all zero only within one thread."""
        known = [*facts, *zeros, *(_ZERO - each for each in zeros)]
        if not any(can_hold([*known, side - _ONE]) for each in telling for side in (each, _ZERO - each)):
            return frozenset()
        *done, last = zeros
        for stride, rows, rest in _strides(last) if depth else ():
            too_far = [self._ruled_out(facts, side - stride) for side in (rest, _ZERO - rest)]
            if (
                None not in too_far
                and (further := self._split([*done, rows, rest], facts, telling, depth - 1)) is not None
            ):
                return further.union(*(each or () for each in too_far))
        return None

    def _ruled_out(self, facts: list[Polynomial], goal: Polynomial) -> Limits | None:
        """The limits within which `goal` is below zero."""
        if not can_hold([*facts, goal]):
            return frozenset()
        needs = consequences([*map(AtLeastZero, facts), AtLeastZero(goal, True)], self._is_known_to_the_hook) or ()
        denied = (self._limit(_ZERO - each.value - _ONE) for each in needs if each.follows_from_goal)
        return frozenset([group]) if (group := frozenset(filter(None, denied))) else None

    def _is_known_to_the_hook(self, monomial: Monomial) -> bool:
        return len(monomial) == 1 and self._operand(monomial[0]) is not None

    def _operand(self, atom: Atom) -> int | None:
        if isinstance(atom.input, tree.Name) and atom.input.variable in self._parameters and not atom.is_address:
            return len(DIMENSIONS) + self._parameters.index(atom.input.variable)
        return DIMENSIONS.index(atom) if atom in DIMENSIONS else None

    def _limit(self, value: Polynomial) -> Limit | None:
        terms = value.variable_part.terms
        if len(terms) > MAX_SUMMANDS or any(abs(factor) > MAX_COEFFICIENT for _, factor in value.terms):
            return None
        summands = (
            Summand(self._operand(atom) or 0, not (atom.input and atom.input.type.number.startswith("U")), factor)
            for (atom,), factor in terms
        )
        return Limit(value.constant, tuple(summands))


def _indices_read(kernel: Kernel) -> set[str]:
    """All of them, if it might read one in any other way than by name."""
    nodes = kernel.function.nodes_in_reach
    named = {each.base: each.name for each in nodes if isinstance(each, tree.Member)}
    builtins = [each for each in nodes if isinstance(each, tree.Builtin)]
    is_hidden = any(isinstance(each, tree.GroupQuery) or getattr(each, "keyword", "") == "asm" for each in nodes)
    if is_hidden or not all(each in named for each in builtins):
        return set(LANES)
    return {f"{each.name}.{named[each]}" for each in builtins}


def _with(value: Polynomial, old: Polynomial, new: Polynomial) -> Polynomial:
    return value.substituted(lambda atom: new if atom == old.atoms[0] else None)


def _in_other_thread(value: Polynomial) -> Polynomial:
    return value.substituted(lambda atom: Polynomial.of(Atom(f"{atom}'", OWN)) if atom.axes else None)


def _strides(zero: Polynomial) -> Iterator[tuple[Polynomial, Polynomial, Polynomial]]:
    """The ways to write it as `stride * rows + rest`, with the likeliest stride first."""
    if any(each.is_address for each in zero.atoms):
        return
    moving = [(monomial, abs(factor)) for monomial, factor in zero.terms if any(atom.axes for atom in monomial)]
    found = {(tuple(atom for atom in monomial if not atom.axes), factor) for monomial, factor in moving}
    constants = {(monomial, abs(factor)) for monomial, factor in zero.terms if not any(atom.axes for atom in monomial)}
    for atoms, size in sorted(
        (found - {((), 1)}) or {(atoms, size) for atoms, size in constants if atoms or size >= _SHORTEST_ROW},
        key=lambda each: (len(each[0]), each[1], each[0]),
        reverse=True,
    )[:_MAX_STRIDES]:
        rows = rest = _ZERO
        for monomial, factor in zero.terms:
            others = _without(monomial, atoms)
            quotient = 0 if others is None else (abs(factor) + size // 2) // size * (1 if factor > 0 else -1)
            rows += Polynomial(((others or (), quotient),))
            rest += Polynomial(((monomial, factor - quotient * size),))
        yield Polynomial(((atoms, size),)), rows, rest


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    rest = list(monomial)
    for each in factors:
        if each not in rest:
            return None
        rest.remove(each)
    return tuple(rest)

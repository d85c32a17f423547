"""How often a loop turns: `for (k = first; k < end; k += step)` gives `(end - first) / step`."""

from collections.abc import Iterator

from clangpass.analysis.addresses.polynomial import Polynomial
from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.workload.values import Values, step_of
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, unparenthesized
from clangpass.records.formula import Formula

AnyLoop = tree.Loop | tree.DoLoop


def trips_of(loop: AnyLoop, scope: Scope, values: Values) -> Formula | None:
    """For the thread that turns most often. None where data decides."""
    found = (_trips(loop, each, scope, values) for each in _comparisons(loop.condition))
    return next(filter(None, found), None)


def _comparisons(condition: Expr | None) -> Iterator[tree.Binary]:
    match condition and unparenthesized(condition):
        case tree.Binary(operator="&&") as both:
            yield from (*_comparisons(both.left), *_comparisons(both.right))
        case tree.Binary(operator="<" | "<=" | ">" | ">=" | "!=") as comparison:
            yield comparison


def _trips(loop: AnyLoop, comparison: tree.Binary, scope: Scope, values: Values) -> Formula | None:
    low, high = (values.of(each, scope) for each in (comparison.left, comparison.right))
    gap = (low - high if comparison.operator[0] == ">" else high - low) + Polynomial.of(
        comparison.operator in ("<=", ">=")
    )
    distance = step = Polynomial()
    for monomial, coefficient in gap.terms:
        term = Polynomial(((monomial, coefficient),))
        own = [each for each in monomial if loop.start <= (step_of(each) or -1) < loop.end]
        if own and not _only_adds(step_of(own[0]), scope):
            return None
        if own:
            step -= Polynomial(((tuple(each for each in monomial if each is not own[0]), coefficient),))
        elif not any(each.axes or step_of(each) for each in monomial):
            distance += term
        elif coefficient > 0 or values.sources(term).is_loaded:
            return None  # otherwise it only makes some threads, or later turns of an outer loop, start later
    length, stride = values.formula(distance), values.formula(step)
    inverse = stride and stride.inverse()
    if not (length and inverse) or not any(coefficient > 0 for _, coefficient in (length * inverse).terms):
        return None
    return length * inverse


def _only_adds(offset: int | None, scope: Scope) -> bool:
    """`Affine` takes the first step of `k = k * 2` for every one."""
    plain = (
        each for own in scope.assignments.values() for each in own if each.start == offset and each.operator == "="
    )
    values = (unparenthesized(each.value) for each in plain if each.value)
    return all(isinstance(each, tree.Binary) and each.operator in "+-" for each in values)

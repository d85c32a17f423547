"""Tells whether linear inequalities over the integers can all hold, by eliminating one unknown after another.

A product of atoms counts as an unknown of its own, so "they cannot" is always true, and "they can" may not be.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from clangpass.analysis.addresses.polynomial import Monomial, Polynomial

_MAX_INEQUALITIES = 200


class AtLeastZero(NamedTuple):
    value: Polynomial
    follows_from_goal: bool = False


def consequences(given: Iterable[AtLeastZero], is_kept: Callable[[Monomial], bool]) -> set[AtLeastZero] | None:
    """What follows for the unknowns that are kept. None if they cannot all hold."""
    known = set(map(_tightened, given))
    while True:
        if any(not each.value.atoms and each.value.constant < 0 for each in known):
            return None
        known = {each for each in known if each.value.atoms}
        signs = Counter((one, factor > 0) for each in known for one, factor in each.value.variable_part.terms)
        unknowns = sorted({one for one, _ in signs if not is_kept(one)})
        if not unknowns:
            return known
        if len(known) > _MAX_INEQUALITIES:
            return set()
        known = _without(known, min(unknowns, key=lambda each: signs[each, True] * signs[each, False]))


def can_hold(given: Iterable[Polynomial]) -> bool:
    return consequences(map(AtLeastZero, given), lambda _: False) is not None


def _without(known: set[AtLeastZero], unknown: Monomial) -> set[AtLeastZero]:
    factors = {each: dict(each.value.terms).get(unknown, 0) for each in known}
    lower, upper = ([each for each in known if factors[each] * sign > 0] for sign in (1, -1))
    sums = (
        AtLeastZero(
            low.value * Polynomial.of(-factors[high]) + high.value * Polynomial.of(factors[low]),
            low.follows_from_goal or high.follows_from_goal,
        )
        for low in lower
        for high in upper
    )
    return {each for each in known if not factors[each]} | set(map(_tightened, sums))


def _tightened(given: AtLeastZero) -> AtLeastZero:
    """Among integers, `2 * x - 1 >= 0` is `x - 1 >= 0`."""
    divisor = math.gcd(*(factor for _, factor in given.value.variable_part.terms))
    if divisor <= 1:
        return given
    terms = ((one, factor // divisor) for one, factor in given.value.terms)
    return given._replace(value=Polynomial(tuple(each for each in terms if each[1])))

"""A thread's turns and a launch's bytes, as formulas.

For `c[i * n + j]` as the sum of `a[i * depth + k] * b[k * n + j]`, in floats on a grid of X by Y threads:

    turns = depth        bytes = 4 * (X * Y + Y * depth + depth * X)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from operator import mul

from clangpass.analysis.addresses.polynomial import Atom
from clangpass.analysis.facts import Facts
from clangpass.analysis.remapping import best_lane, tie_to_launch
from clangpass.analysis.workload.accesses import (
    UNKNOWN_TRIPS,
    USUAL_BYTES,
    Access,
    Nest,
    Survey,
    stride_of,
    usual_turns,
)
from clangpass.analysis.workload.traits import array_of, moves_in, traits_of
from clangpass.analysis.workload.values import Values, step_of
from clangpass.records.formula import DIMENSIONS, MAX_FACTORS, Formula, degree
from predictor.query import TRAITS

MAX_TERMS = 4
"""Of a formula for the hook, whose time it bounds. The largest terms are kept."""
_USUAL_OPERANDS = (64, 64, 1, 32, 8, 1)
_USUAL_ARGUMENT = 2048
_MOST = Fraction(2**30)
_SECTOR_BYTES = 32


@dataclass(frozen=True)
class Workload:
    turns: Formula
    """Of a thread's innermost loops together, or 1."""
    bytes: Formula
    """Of global memory that the launch touches."""
    traits: tuple[float, ...]

    @property
    def may_remap(self) -> bool:
        return self._has("may_remap")

    @property
    def is_turned(self) -> bool:
        """Whether a twin that remaps has its lanes follow another index."""
        return self.traits[TRAITS.index("sectors_left_turned")] < 1

    @property
    def ignores_threads(self) -> bool:
        """It never reads `threadIdx`, so its blocks are likely to have one thread."""
        return self._has("ignores_threads")

    @property
    def has_unknown_loops(self) -> bool:
        return self._has("unknown_loops")

    @property
    def has_grid_stride(self) -> bool:
        return self._has("grid_stride")

    @property
    def has_generic_elements(self) -> bool:
        return self._has("generic")

    @property
    def has_neighbours(self) -> bool:
        """Whether neighbouring threads access neighbouring elements."""
        return self._has("unit_loads") or self._has("unit_stores")

    def _has(self, trait: str) -> bool:
        return bool(self.traits[TRAITS.index(trait)])


def workload_of(facts: Facts, generic_bytes: int = USUAL_BYTES, hidden: Sequence[range] = ()) -> Workload:
    """`generic_bytes` is the size of a template's elements. Accesses at `hidden` offsets are left out."""
    survey = Survey.of(facts.kernel, facts.reads, facts.scope, hidden) if hidden else facts.survey
    may_remap = not tie_to_launch(facts)
    of_launch = {
        "may_remap": may_remap,
        "sectors_left_turned": best_lane(survey).sectors_left if may_remap else 1,
        "ignores_threads": "threadIdx" not in facts.reads.of_function(facts.kernel.function),
    }
    outer = {turning for nest in survey.nests for turning in nest[:-1]}
    innermost = [nest for nest in survey.nests if nest[-1] not in outer]
    by_array: dict[frozenset[Atom], list[Formula]] = {}
    for access in survey.accesses:
        by_array.setdefault(array_of(access), []).append(_bytes(access, survey.values, generic_bytes))
    return Workload(
        _shortened(sum(map(_turns, innermost), Formula.of(not innermost))),
        _shortened(sum((max(each, key=_usual) for each in by_array.values()), Formula())),
        traits_of(survey, max(sum(map(usual_turns, innermost)), 1), of_launch),
    )


def _turns(nest: Nest) -> Formula:
    trips = (each.trips or Formula.of(UNKNOWN_TRIPS) for each in nest)
    return reduce(lambda product, each: _shortened(product * each), trips, Formula.of(1))


def _bytes(access: Access, values: Values, generic_bytes: int) -> Formula:
    """Each index and loop that the address depends on multiplies its places, unless it slides a window."""
    address, size = access.address, access.bytes or generic_bytes
    indices = values.sources(address).indices
    strides = [stride_of(address, each) for each in indices]
    sliding = {step_of(each) for each in address.atoms if step_of(each) and stride_of(address, each) in strides}
    loops = tuple(
        each
        for each in moves_in(access, values)
        if not any(each.loop.start <= (at or 0) < each.loop.end for at in sliding)
    )
    lane = stride_of(address, "threadIdx.x")
    if not (loops or lane.atoms):
        size = max(min(size * abs(lane.constant), _SECTOR_BYTES), size)
    names = (each.replace("threadIdx", "blockDim").replace("blockIdx", "gridDim") for each in indices)
    return reduce(mul, (Formula.operand(DIMENSIONS.index(each)) for each in names), Formula.of(size) * _turns(loops))


def _usual(formula: Formula) -> float:
    return formula.at([*_USUAL_OPERANDS, *[_USUAL_ARGUMENT] * (max(formula.parameters, default=0) + 1)])


def _shortened(formula: Formula) -> Formula:
    """A constant beyond the hook's range is cut to it."""
    fitting = (
        (powers, max(min(coefficient, _MOST), -_MOST).limit_denominator(int(_MOST)))
        for powers, coefficient in formula.terms
        if degree(powers) <= MAX_FACTORS
    )
    largest = sorted(fitting, key=lambda term: -abs(_usual(Formula((term,)))))[:MAX_TERMS]
    return Formula(tuple(sorted(largest)))

"""Compares what the original and a twin did in one launch.

Global memory must be equal, a struct's padding included. So must atomic updates, surface stores and what `printf`
shows, in any order, and the terms of floating-point sums. Loads are not compared.
"""

from clangpass.check.inputs import Inputs
from clangpass.check.machine.memory import Memory, Sum, Trace, values_in
from clangpass.check.machine.numbers import F64
from clangpass.check.machine.places import ARRAY_BITS, parameter_at

OTHER_TERMS = "it adds other terms"


def rounds_otherwise(original: Trace, twin: Trace) -> bool:
    """Either may work out a sum that it then has no use for, so only those that both have count."""
    pairs = ((original.sums - twin.sums, twin.sums), (twin.sums - original.sums, original.sums))
    return any(own and not _terms(own).isdisjoint(_terms(other)) for own, other in pairs)


def difference(original: Trace, twin: Trace, memory: Memory, inputs: Inputs) -> str | None:
    if original.stored != twin.stored:
        for cell in sorted(original.stored.keys() | twin.stored.keys()):
            right, found = (
                each[cell] if cell in each else memory.initial(cell) for each in (original.stored, twin.stored)
            )
            if not values_in(found) <= values_in(right):
                return f"it leaves another value {_place(cell, inputs)}"
    if original.events != twin.events:
        return "its atomic updates or its output differ"
    if twin.contested.anywhere - memory.hidden.anywhere - original.contested.anywhere:
        return "its threads race where the original's do not"
    # A comparison or a conversion can hide from memory that a sum was reordered.
    if _may_round(original.sums - twin.sums) and _may_round(twin.sums - original.sums):
        return OTHER_TERMS
    return None


def _may_round(sums: set[Sum]) -> bool:
    """The compiler may count a loop's turns in a double, in steps as long as it has unrolled."""
    terms = (F64.decode(term) for x, y, *_ in sums for term in (x, y))
    return any(each[-1] != "f64" for each in sums) or not all(each.is_integer() and each < 2**32 for each in terms)


def _terms(sums: set[Sum]) -> set[tuple[int, int]]:
    return {each[:2] for each in sums}


def _place(cell: int, inputs: Inputs) -> str:
    for place, pointer in inputs.pointers.items():
        if pointer >> ARRAY_BITS == cell >> ARRAY_BITS:
            return f"at byte {cell - pointer} of argument {parameter_at(place) + 1}"
    return "in memory"

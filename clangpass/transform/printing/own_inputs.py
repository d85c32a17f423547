"""Gives each copy its own inputs to the products that copies would share, so that it rounds as the original does.

    out[i] = s * t + x[i];        auto&& s_0 = own(s, 0);  auto&& t_0 = own(t, 0);  out[i_0] = s_0 * t_0 + x[i_0];
                                  auto&& s_1 = own(s, 1);  auto&& t_1 = own(t, 1);  out[i_1] = s_1 * t_1 + x[i_1];

`own` costs no machine instruction. A parameter passes through it first of all, and a load where the original has it.
"""

import re
from collections import defaultdict
from collections.abc import Callable

from clangpass.analysis.products.common import Inputs
from clangpass.analysis.products.constants import Factor
from clangpass.analysis.varying.sources import is_in_memory
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Binary, Expr
from clangpass.transform.printing.names import Names
from clangpass.transform.printing.text import Edits, Wrap, Wraps

_OWN = "::clangpass::own("


class OwnInputs:
    def __init__(self, inputs: Inputs, source: Source, names: Names) -> None:
        self._inputs = inputs
        spellings = {each: source.spelling(each.start, each.end) for each in inputs.parameters}
        self._firsts = {spelling: each for each, spelling in reversed(spellings.items())}
        self._stems = {
            spelling: names.fresh_stem("own_" + re.sub(r"\W+", "_", spelling).strip("_"))
            for spelling in dict.fromkeys(spellings.values())
        }
        self._spellings = spellings

    def declarations(self, copy: int, number: str, text_of: Callable[[Expr], str]) -> list[str]:
        return [
            f"auto&& {stem}_{copy} = {_OWN}{text_of(self._firsts[spelling])}, {number});"
            for spelling, stem in self._stems.items()
        ]

    def edits(self, copy: int) -> Edits:
        return {each.start: (each.end, f"{self._stems[spelling]}_{copy}") for each, spelling in self._spellings.items()}

    def wraps(self, number: str) -> Wraps:
        found = [(each, Wrap(each.end, _OWN, f", {number})", is_in_memory(each))) for each in self._inputs.others]
        wraps: dict[int, list[Wrap]] = defaultdict(list)
        for operand, wrap in [
            *(_wrap_unfused(each, side) for each in self._inputs.unfused for side in (each.left, each.right)),
            *(_wrap_factor(each, number) for each in self._inputs.factors),
            *found,
        ]:
            wraps[operand.start].append(wrap)
        return {start: sorted(each, key=lambda wrap: -wrap.end) for start, each in wraps.items()}


def _wrap_unfused(product: Binary, side: Expr) -> tuple[Expr, Wrap]:
    """With both sides wrapped, no operator of the user's is a better match."""
    return side, Wrap(side.end, f"::clangpass::Unfused<{product.type.number.lower()}>(", ")", is_place=True)


def _wrap_factor(factor: Factor, number: str) -> tuple[Expr, Wrap]:
    """A divisor has to stay in sight, so its dividend is taken instead."""
    product, function = factor.product, "::clangpass::own_negated(" if factor.is_subtracted else _OWN
    conversion = {"FLOAT": "1.f * ", "DOUBLE": "1.0 * "}.get(product.type.number, "")
    operand = factor.constant if product.operator == "*" else product.left
    return operand, Wrap(operand.end, f"{function}{conversion}(", f"), {number})", is_in_memory(operand))

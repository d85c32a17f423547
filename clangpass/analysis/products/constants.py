"""Finds the constant factors that the compiler negates in an original, but would not in a twin.

    out[i] = b[i] - 4 * a[i];

becomes `fma(a[i], -4, b[i])` if its basic block has no other use of that 4. In a twin, the other copies have.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from clangpass.analysis.products.floats import Floats
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Node, unparenthesized

_NUMBER = re.compile(r"[( ]*([-+]?) *((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)[fF]?[) ]*")
_SIMPLIFIED = (0, 1, 2)
"""A product by one of these is gone by then."""


@dataclass(frozen=True)
class Factor:
    product: tree.Binary
    constant: Expr
    """The right operand of a division by a power of two, or either of a multiplication."""
    is_subtracted: bool
    """Otherwise it is negative, and added."""


def negated_factors(floats: Floats, body: Node) -> Iterator[tuple[Expr, Factor]]:
    """Each with its sum."""
    for nodes in _stretches(floats, body):
        sums = [each for each in nodes if floats.is_sum(each)]
        binaries = (each for each in nodes if isinstance(each, tree.Binary | tree.Assign)) if sums else ()
        operands = (tree.operands(each) for each in binaries)
        used = (each for pair in operands if any(map(floats.is_float, pair)) for each in pair)
        uses = Counter(_value(floats, each) for each in used if not floats.is_unknown(each))
        for node in sums:
            assert isinstance(node, tree.Binary | tree.Assign)
            for place, term in enumerate(tree.operands(node)):
                products = [each for each in floats.products(term) if each in nodes]
                is_subtracted = place == 1 and node.operator[0] == "-"
                found = _factor_in(floats, products[0], is_subtracted) if len(products) == 1 else None
                if found and uses[_value(floats, found.constant)] == 1 and (is_subtracted or node.operator[0] == "+"):
                    yield node, found


def _factor_in(floats: Floats, product: Expr, is_subtracted: bool) -> Factor | None:
    node = unparenthesized(product)
    if not (
        isinstance(node, tree.Binary) and node.operator in "*/" and floats.is_float(node) and floats.is_unknown(node)
    ):
        return None
    for each in (node.right,) if node.operator == "/" else (node.left, node.right):
        if not floats.is_unknown(each):
            value = _value(floats, each)
            is_number, is_negative = isinstance(value, float), isinstance(value, float) and value < 0
            if node.operator == "/":
                is_kept = isinstance(value, float) and math.frexp(value)[0] == 0.5 and 1 / value not in _SIMPLIFIED
            else:
                is_kept = not is_number or abs(float(value)) not in _SIMPLIFIED
            if (
                is_kept
                and is_subtracted != is_negative
                and (node.type.number or (node.operator == "*" and floats.is_float(each)))
            ):
                return Factor(node, each, is_subtracted)
    inner = (node.left, node.right) if node.operator == "*" else ()
    return next(filter(None, (_factor_in(floats, each, is_subtracted) for each in inner)), None)


def _value(floats: Floats, constant: Expr) -> float | str:
    spelling = floats.spelling(floats.behind_names(constant))
    number = _NUMBER.fullmatch(spelling)
    return float(number[1] + number[2]) if number else spelling


def _stretches(floats: Floats, body: Node) -> Iterator[dict[Node, None]]:
    """The nodes between branches. A loop of constant length is left out, since its turns share their constants."""
    starts = [body]
    for start in starts:
        own = [start]
        for node in own:
            if isinstance(node, tree.If):
                own.append(node.condition)
                starts += filter(None, (node.then, node.otherwise))
            elif isinstance(node, tree.Loop | tree.DoLoop):
                starts += [node.body] if node.condition and floats.is_unknown(node.condition) else []
            elif not isinstance(node, tree.NestedScope):
                own += node.children
        yield dict.fromkeys(own)

"""Says for each sum what decides whether a product is fused into it.

    mul.f32 p, s, s;  mul.f32 q, a, a;  sub.f32 d, p, q;

ptxas fuses `p` here, but `q` if `p` has a second use. It fuses only a product that has no rounding modifier, into
sums of its own basic block that have none, and only if all its uses are such. The PTX manual promises none of that,
so two sums count as alike only if their products have the same uses.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from clangpass.check.machine.numbers import format_of
from clangpass.check.machine.program import JUMPS, Block, Op, Routine

Fusing = tuple[str, str]
"""For each of a sum's terms. The first of an `fma` is its product."""
ROUNDED, FUSED = "", "fused"
_MODES = frozenset(("rn", "rz", "rm", "rp"))


@dataclass
class _Product:
    sums: int = 0
    has_other_use: bool = False


def fusing_in(routine: Routine) -> dict[Op, Fusing]:
    stretches = list(_stretches(routine))
    read_elsewhere = set().union(*map(_read_before_written, stretches))
    terms: dict[Op, list[_Product | None]] = {}
    for stretch in stretches:
        for slot, product in _follow_products(stretch, terms).items():
            product.has_other_use |= slot in read_elsewhere
    return {op: _describe(op, products) for op, products in terms.items()}


def is_sum(op: Op) -> bool:
    return op.opcode in ("add", "sub", "fma", "mad") and bool(format_of(op.modifiers[-1]))


def is_product(op: Op) -> bool:
    """An approximate division ends in a multiplication."""
    is_float = op.opcode in ("mul", "div", "rcp") and format_of(op.modifiers[-1])
    return bool(is_float) and _MODES.isdisjoint(op.modifiers)


def _follow_products(stretch: list[Op], terms: dict[Op, list[_Product | None]]) -> dict[int, _Product]:
    """Fills in `terms`, and gives the products that are in registers at the end."""
    held: dict[int, _Product] = {}
    for op in stretch:
        read = [held.get(slot) for slot in op.ins] if held else [None] * len(op.ins)
        may_fuse = op.opcode in ("add", "sub") and _MODES.isdisjoint(op.modifiers)
        passes_on = op.opcode in ("mov", "neg") and len(op.ins) == len(op.outs) == 1
        if is_sum(op):
            terms[op] = read if may_fuse else [None, None]
        for product in filter(None, () if passes_on else read):
            product.sums += may_fuse
            product.has_other_use |= not may_fuse
        for slot in op.outs:
            held.pop(slot, None)
        if result := _Product() if is_product(op) else read[0] if passes_on else None:
            held[op.outs[0]] = result
    return held


def _describe(op: Op, products: list[_Product | None]) -> Fusing:
    if op.opcode in ("fma", "mad"):
        return FUSED, ROUNDED
    first, second = (f"of {each.sums}" if each and not each.has_other_use else ROUNDED for each in products)
    return (f"first {first}", f"second {second}") if first and second else (first, second)


def _stretches(routine: Routine) -> Iterator[list[Op]]:
    """The basic blocks that ptxas sees: neither a barrier nor a lone jump ends one."""
    entries = Counter(each for block in routine.blocks for each in block.successors)
    entries[routine.blocks[0]] += 1
    joined: dict[Block, Block] = {}
    for block in routine.blocks:
        branches = block.end and block.end.guard and block.end.opcode in JUMPS
        if not branches and len(following := block.successors) == 1 and entries[following[0]] == 1:
            joined[block] = following[0]
    continued = set(joined.values())
    for first in (each for each in routine.blocks if each not in continued):
        chain = [first]
        while chain[-1] in joined:
            chain.append(joined[chain[-1]])
        yield [op for block in chain for op in block.all_ops]


def _read_before_written(stretch: list[Op]) -> set[int]:
    read: set[int] = set()
    for op in reversed(stretch):
        if not op.guard:
            read.difference_update(op.outs)
        read.update(op.ins)
    return read

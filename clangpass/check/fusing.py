"""Says for each sum what decides whether a product is fused into it.

    mul.f32 p, s, s;  mul.f32 q, a, a;  sub.f32 d, p, q;

ptxas fuses `p` here, but `q` if `p` has a second use. It fuses a product that has no rounding modifier, if all its uses
are sums that have none. They must be in its own basic block, unless a factor is a constant or a parameter. The PTX
manual promises none of that, so two sums count as alike only if their products have the same uses. A later driver that
fused by another rule would thus still be given the same choices in both kernels.

An approximate division counts as a product, and an exact division or root ends a basic block. The rule was read off the
disassembly, and tests/check/machine_code.py holds it to that.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from clangpass.check.machine.numbers import format_of
from clangpass.check.machine.program import Block, Op, Routine
from ir_features.ptx.operands import JUMPS

Fusing = tuple[str, str]
"""For each of a sum's terms. The first of an `fma` is its product."""
ROUNDED, FUSED = "", "fused"
_MODES = frozenset(("rn", "rz", "rm", "rp"))


@dataclass
class _Product:
    stretch: int
    has_constant: bool
    sums: int = 0
    has_other_use: bool = False
    is_used_elsewhere: bool = False

    @property
    def is_fusible(self) -> bool:
        return not self.has_other_use and (self.has_constant or not self.is_used_elsewhere)


def fusing_in(routine: Routine) -> dict[Op, Fusing]:
    if not any(map(is_product, routine.ops)):
        return {op: _describe(op, [None, None]) for op in routine.ops if is_sum(op)}
    stretches, makers = list(_stretches(routine)), routine.makers
    copies = {slot: op.ins[0] for slot, op in makers.items() if passes_on(op)}
    loads = {slot: op for slot, op in makers.items() if op.opcode == "ld" and op.ins[0] in routine.constants}
    constants = routine.constants | {
        slot for slot, op in loads.items() if {"param", "const"}.intersection(op.modifiers)
    }
    made = {
        op: _Product(number, any(origin_of(each, copies) in constants for each in op.ins))
        for number, stretch in enumerate(stretches)
        for op in filter(is_product, stretch)
    }
    lasting = {op.outs[0]: product for op, product in made.items() if op.outs[0] in makers}
    lasting |= {slot: lasting[origin] for slot in copies if (origin := origin_of(slot, copies)) in lasting}
    read_elsewhere = set().union(*map(_read_before_written, stretches))
    terms: dict[Op, list[_Product | None]] = {}
    for number, stretch in enumerate(stretches):
        for slot, product in _follow_products(stretch, number, made, lasting, terms).items():
            product.has_other_use |= slot in read_elsewhere
    return {op: _describe(op, products) for op, products in terms.items()}


def is_sum(op: Op) -> bool:
    return op.opcode in ("add", "sub", "fma", "mad") and bool(format_of(op.modifiers[-1]))


def is_product(op: Op) -> bool:
    """An approximate division ends in a multiplication."""
    is_float = op.opcode in ("mul", "div", "rcp") and format_of(op.modifiers[-1])
    return bool(is_float) and _MODES.isdisjoint(op.modifiers)


def passes_on(op: Op) -> bool:
    return op.opcode in ("mov", "neg") and len(op.ins) == len(op.outs) == 1


def origin_of(slot: int, copies: dict[int, int]) -> int:
    for _ in copies:
        if slot not in copies:
            break
        slot = copies[slot]
    return slot


def _follow_products(
    stretch: list[Op],
    number: int,
    made: dict[Op, _Product],
    lasting: dict[int, _Product],
    terms: dict[Op, list[_Product | None]],
) -> dict[int, _Product]:
    """Fills in `terms`, and gives the products that it leaves in registers which are also written elsewhere."""
    held: dict[int, _Product] = {}
    for op in stretch:
        read = [held.get(slot) or lasting.get(slot) for slot in op.ins]
        may_fuse = op.opcode in ("add", "sub") and is_sum(op) and _MODES.isdisjoint(op.modifiers)
        if is_sum(op):
            terms[op] = read if may_fuse else [None, None]
        for product in filter(None, () if passes_on(op) else read):
            product.sums += may_fuse
            product.has_other_use |= not may_fuse
            product.is_used_elsewhere |= product.stretch != number
        for slot in op.outs:
            held.pop(slot, None)
        if (result := read[0] if passes_on(op) else made.get(op)) and op.outs[0] not in lasting:
            held[op.outs[0]] = result
    return held


def _describe(op: Op, products: list[_Product | None]) -> Fusing:
    if op.opcode in ("fma", "mad"):
        return FUSED, ROUNDED
    first, second = (each if each and each.is_fusible else None for each in products)
    if first and second:
        return f"first of {first.sums}", f"second of {second.sums}"
    # A product that stands before a loop has a use for each turn that was unrolled.
    one, other = (
        ROUNDED if not each else "far" if each.is_used_elsewhere else f"of {each.sums}" for each in (first, second)
    )
    return one, other


def _stretches(routine: Routine) -> Iterator[list[Op]]:
    """The basic blocks that ptxas sees."""
    for chain in _chains(routine):
        stretch: list[Op] = []
        for op in chain:
            stretch.append(op)
            if _becomes_branch(op):
                yield stretch
                stretch = []
        yield stretch


def _becomes_branch(op: Op) -> bool:
    """An exact division or root has a slow path."""
    if op.opcode in ("div", "rem", "sqrt", "rcp", "rsqrt"):
        is_approximate = "approx" in op.modifiers or "full" in op.modifiers
        return not is_approximate or (op.opcode == "rsqrt" and op.modifiers == ("approx", "f64"))
    return bool(op.guard) or op.opcode in ("call", "membar", "fence")


def _chains(routine: Routine) -> Iterator[list[Op]]:
    """Neither a barrier nor a lone jump ends one."""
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

"""Says what is known of each sum without running it, for those that no launch reaches.

mul.f32 p, d, d;  fma.rn.f32 r, s, x, p;        fused: the parameter s, and something      rounded: two sums
"""

from collections.abc import Hashable

from clangpass.check.fusing import Fusing, is_product, is_sum, origin_of, passes_on
from clangpass.check.machine.numbers import format_of, width_of
from clangpass.check.machine.program import Op, Routine


def outlines_in(routine: Routine, fusing: dict[Op, Fusing]) -> dict[Op, Hashable]:
    makers = {slot: op for slot, op in routine.makers.items() if len(op.outs) == 1}
    copies = {slot: op.ins[0] for slot, op in makers.items() if passes_on(op) or _converts(op)}
    places = _parameter_places(routine)

    def product_in(slot: int) -> Op | None:
        maker = makers.get(origin_of(slot, copies))
        return maker if maker and is_product(maker) else None

    def kind_of(slot: int, user: Op, *, in_detail: bool) -> str:
        origin, floating = origin_of(slot, copies), format_of(user.modifiers[-1])
        if origin in places or not in_detail:
            return str(places.get(origin, ""))
        # A zero is often what is left of a variable in a branch that the compiler has split off.
        if origin in routine.constants and floating and (magnitude := routine.registers[origin] & floating.magnitude):
            return f"constant {magnitude}"
        maker = makers.get(origin)
        return "product" if product_in(slot) else "sum" if maker and is_sum(maker) else ""

    def outline(op: Op) -> Hashable:
        if not any(fusing[op]):
            return None
        products = op if len(op.ins) == 3 else product_in(op.ins[0]), product_in(op.ins[-1])
        # Unrolling changes what a factor is made by, so that counts only where the compiler has a choice.
        factors = (
            tuple(sorted(kind_of(slot, each, in_detail=all(products)) for slot in each.ins[:2])) if each else ()
            for each in products
        )
        return frozenset(zip(fusing[op], (each if any(each) else () for each in factors), strict=True))

    return {op: outline(op) for op in routine.ops if op in fusing}


def _converts(op: Op) -> bool:
    return op.opcode == "cvt" and len(op.ins) == 1


def _parameter_places(routine: Routine) -> dict[int, int]:
    loads = (op for op in routine.ops if op.opcode == "ld" and "param" in op.modifiers and not op.is_in_register)
    return {
        slot: routine.registers[op.ins[0]] + op.offsets[0] + lane * width_of(op.modifiers[-1]) // 8
        for op in loads
        for lane, slot in enumerate(op.outs)
        if format_of(op.modifiers[-1]) or op.modifiers[-1][0] == "b"
    }

"""What threads do together: warp operations, and the votes of barriers."""

from collections.abc import Iterator, Sequence
from functools import reduce

from clangpass.check.machine.operations import operation_of
from clangpass.check.machine.program import THREAD, Op, Registers
from clangpass.check.machine.stops import Unsupported

Lanes = dict[int, Registers]
WARP_SIZE = 32
_WORD = 0xFFFF_FFFF


def expected_lanes(op: Op, registers: Registers) -> int:
    return 0 if op.opcode == "activemask" else int(registers[op.ins[-1]]) & _WORD


def pass_barrier(op: Op, threads: list[Registers]) -> None:
    if op.outs:
        votes = [_vote(op, each, -1) for each in threads]
        result = sum(votes) if "popc" in op.modifiers else all(votes) if "and" in op.modifiers else any(votes)
        for registers in threads:
            registers[op.outs[0]] = result


def meet_in_warp(op: Op, lanes: Lanes) -> None:
    if op.opcode == "bar":
        for registers in lanes.values():
            registers[THREAD].show_to_warp()
        return
    results: Sequence[tuple[int, ...]]
    if op.opcode == "shfl":
        results = list(_shuffled(op, lanes))
    elif op.opcode == "match":
        results = [_match(op, lane, lanes) for lane in lanes]
    else:
        results = [(_joint(op, lanes),)] * len(lanes)
    for registers, values in zip(lanes.values(), results, strict=True):
        for out, value in zip(op.outs, values, strict=False):
            registers[out] = value


def _vote(op: Op, registers: Registers, place: int) -> bool:
    return bool(registers[op.ins[place]] & 1) != any(each[0] == "!" for each in op.source.operands)


def _joint(op: Op, lanes: Lanes) -> int:
    present = sum(1 << lane for lane in lanes)
    if op.opcode == "activemask":
        return present
    if op.opcode == "redux":
        values: list[int] = [each[op.ins[0]] for each in lanes.values()]
        return reduce(operation_of(op.modifiers[1], op.modifiers[-1:]), values)
    ballot = sum(_vote(op, each, 0) << lane for lane, each in lanes.items())
    results = {"ballot": ballot, "all": ballot == present, "any": ballot != 0, "uni": ballot in (0, present)}
    return next(results[each] for each in op.modifiers if each in results)


def _match(op: Op, lane: int, lanes: Lanes) -> tuple[int, int]:
    mask = (1 << int(op.modifiers[-1][1:])) - 1
    alike = [other for other, each in lanes.items() if not (each[op.ins[0]] ^ lanes[lane][op.ins[0]]) & mask]
    are_all = len(alike) == len(lanes)
    return sum(1 << each for each in alike) if are_all or "any" in op.modifiers else 0, are_all


def _shuffled(op: Op, lanes: Lanes) -> Iterator[tuple[int, int]]:
    if "sync" not in op.modifiers:
        raise Unsupported(op.source.mnemonic)
    mode = next(each for each in op.modifiers if each in ("up", "down", "bfly", "idx"))
    value, amounts, limits = op.ins[:3]
    for lane, own in lanes.items():
        amount, segment = own[amounts] & 31, own[limits] >> 8 & 31
        bound = lane & segment | own[limits] & 31 & ~segment
        if mode == "idx":
            source = lane & segment | amount & ~segment
        else:
            source = lane + amount if mode == "down" else lane - amount if mode == "up" else lane ^ amount
        is_inside = source >= bound if mode == "up" else source <= bound
        given = lanes.get(source if is_inside else lane)
        yield given[value] if given else 0, is_inside

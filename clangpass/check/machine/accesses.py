"""The instructions that touch memory."""

from collections.abc import Callable
from functools import cache

from clangpass.check.machine.numbers import Operation, reader_of, scrambled, width_of
from clangpass.check.machine.operations import operation_of
from clangpass.check.machine.program import THREAD, Op, Program, Registers, Step
from clangpass.check.machine.stops import Fault, Unsupported

WRITES = frozenset(("st", "atom", "red", "sust", "sured"))
_WITHOUT_EFFECT = ("fence", "membar", "prefetch", "prefetchu", "nanosleep")
_WIDEST_CELL = 4


def access_step(op: Op) -> Step | None:
    if op.opcode in _WITHOUT_EFFECT or (op.opcode == "cp" and not op.offsets):
        return lambda _: None
    make = _MAKERS.get(op.opcode)
    return make(op) if make else None


def cell_bytes(program: Program) -> int:
    """No access touches a part of a cell."""
    accesses = (op for op in program.ops if op.opcode in ("ld", "ldu", "st", "atom", "red"))
    return min((_WIDEST_CELL, *(element_bytes(op) for op in accesses if "param" not in op.modifiers)))


def element_bytes(op: Op) -> int:
    if not (size := width_of(op.modifiers[-1]) // 8):
        raise Unsupported(op.source.mnemonic)
    return size


def lanes_of(op: Op) -> int:
    return _shape_of(op.modifiers)[0]


@cache
def _shape_of(modifiers: tuple[str, ...]) -> tuple[int, int]:
    """An access's lanes, and the mask of its addresses."""
    lanes = next((int(each[1]) for each in modifiers if each in ("v2", "v4", "v8")), 1)
    return lanes, (1 << (32 if any(each.startswith(("shared", "local")) for each in modifiers) else 64)) - 1


def _misaligned(size: int) -> Fault:
    return Fault(f"a misaligned access of {size} bytes")


def _load(op: Op) -> Step:
    size, base, offset, mask = element_bytes(op), op.ins[0], op.offsets[0], _shape_of(op.modifiers)[1]
    lanes, read, whole = list(enumerate(op.outs)), reader_of(op.modifiers[-1]), size * len(op.outs)

    def from_register(r: Registers) -> None:
        for lane, out in lanes:
            r[out] = read(r[base] >> 8 * (offset + lane * size))

    def from_memory(r: Registers) -> None:
        thread, address = r[THREAD], r[base] + offset & mask
        if address % whole:
            raise _misaligned(whole)
        thread.trace.addresses[op] = address
        for lane, out in lanes:
            r[out] = read(thread.load(address + lane * size, size, op, lane))

    def argument(r: Registers) -> None:
        known, address = r[THREAD].memory.loaded_arguments, r[base] + offset
        for lane, out in lanes:
            if (value := known.get((op, address))) is None:
                value = known[op, address] = read(r[THREAD].load(address, size, op, lane))
            r[out] = value
            address += size

    return from_register if op.is_in_register else argument if "param" in op.modifiers else from_memory


def _store(op: Op) -> Step:
    size, base, offset, (count, mask) = element_bytes(op), op.ins[0], op.offsets[0], _shape_of(op.modifiers)
    lanes, ones, whole = list(enumerate(op.ins[1 : 1 + count])), (1 << 8 * size) - 1, size * count

    def to_register(r: Registers) -> None:
        for lane, source in lanes:
            shift = 8 * (offset + lane * size)
            r[base] = r[base] & ~(ones << shift) | (r[source] & ones) << shift

    def to_memory(r: Registers) -> None:
        thread, address = r[THREAD], r[base] + offset & mask
        if address % whole:
            raise _misaligned(whole)
        thread.trace.addresses[op] = address
        for lane, source in lanes:
            thread.store(address + lane * size, size, r[source])

    return to_register if op.is_in_register else to_memory


def _atomic(op: Op) -> Step:
    if lanes_of(op) > 1:
        raise Unsupported(op.source.mnemonic)
    size, update, mask = element_bytes(op), _update_of(op), _shape_of(op.modifiers)[1]
    ones = (1 << 8 * size) - 1

    def step(r: Registers) -> None:
        address = r[op.ins[0]] + op.offsets[0] & mask
        if address % size:
            raise _misaligned(size)
        r[THREAD].trace.addresses[op] = address
        old = r[THREAD].update(address, size, op, tuple(r[each] & ones for each in op.ins[1:]), update)
        for out in op.outs:
            r[out] = old

    return step


def _update_of(op: Op) -> Operation:
    special: dict[str, Operation] = {
        "exch": lambda _, new: new,
        "cas": lambda old, expected, new: new if old == expected else old,
        "inc": lambda old, limit: 0 if old >= limit else old + 1,
        "dec": lambda old, limit: limit if old == 0 or old > limit else old - 1,
    }
    word = next(each for each in op.modifiers if each in (*special, "add", "min", "max", "and", "or", "xor"))
    return special.get(word) or operation_of(word, op.modifiers[-1:])


def _copy(op: Op) -> Step:
    """`cp.async`, done at once. What it is not told to read becomes zero."""

    def step(r: Registers) -> None:
        thread, size = r[THREAD], r[op.ins[2]]
        to, source = r[op.ins[0]] + op.offsets[0] & (1 << 32) - 1, r[op.ins[1]] + op.offsets[1] & (1 << 64) - 1
        kept = min(r[op.ins[3]], size) if len(op.ins) > 3 else size
        thread.store(to, size, thread.load(source, size, op, 0) % (1 << 8 * kept) if kept else 0)

    return step


def _image_load(op: Op) -> Step:
    name = next((each for each in op.modifiers if width_of(each)), "b32")
    texel = scrambled(op.source.mnemonic, name)

    def step(r: Registers) -> None:
        place = [r[each] & (1 << 32) - 1 for each in op.ins]
        for lane, out in enumerate(op.outs):
            r[out] = texel(lane, *place)

    return step


def _image_store(op: Op) -> Step:
    def step(r: Registers) -> None:
        r[THREAD].trace.addresses[op] = 0
        r[THREAD].trace.events[op.modifiers, tuple(r[each] & (1 << 32) - 1 for each in op.ins)] += 1

    return step


_MAKERS: dict[str, Callable[[Op], Step]] = {
    **dict.fromkeys(("ld", "ldu"), _load),
    "st": _store,
    **dict.fromkeys(("atom", "red"), _atomic),
    "cp": _copy,
    **dict.fromkeys(("tex", "tld4", "suld"), _image_load),
    **dict.fromkeys(("sust", "sured"), _image_store),
}

"""Integer instructions. They are exact, since compilers rearrange them freely."""

import operator
from collections.abc import Callable

from clangpass.check.machine.numbers import Operation, mask_and_sign, reader_of, width_of

COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    **{"eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "le": operator.le},
    **{"gt": operator.gt, "ge": operator.ge, "lo": operator.lt, "ls": operator.le},
    **{"hi": operator.gt, "hs": operator.ge},
}
LOGIC: dict[str, Operation] = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_WORD = 0xFFFF_FFFF


def integer_operation(opcode: str, modifiers: tuple[str, ...]) -> Operation | None:
    name = modifiers[-1]
    width = width_of(name)
    if not width or "sat" in modifiers or "relu" in modifiers:
        return None
    mask, read = (1 << width) - 1, reader_of(name)
    if opcode in ("mul", "mad", "madc", "mul24", "mad24"):
        return _product(opcode, modifiers, width, read)
    simple: dict[str, Operation] = {
        **LOGIC,
        "add": lambda a, b: a + b & mask,
        "sub": lambda a, b: a - b & mask,
        "neg": lambda a: -a & mask,
        "not": lambda a: ~a & mask,
        "cnot": lambda a: int(not a & mask),
        "abs": lambda a: abs(read(a)),
        "min": lambda a, b: min(read(a), read(b)),
        "max": lambda a, b: max(read(a), read(b)),
        "div": lambda a, b: _quotient(read(a), read(b)),
        "rem": lambda a, b: read(a) - _quotient(read(a), read(b)) * read(b),
        "shl": lambda a, b: a << min(b & _WORD, width) & mask,
        "shr": lambda a, b: read(a) >> min(b & _WORD, width),
        "sad": lambda a, b, c: abs(read(a) - read(b)) + c & mask,
        "popc": lambda a: (a & mask).bit_count(),
        "clz": lambda a: width - (a & mask).bit_length(),
        "brev": lambda a: int(f"{a & mask:0{width}b}"[::-1], 2),
        "bfe": lambda a, start, length: _field(read(a), start & 255, length & 255, is_signed=name[0] == "s"),
        "bfi": lambda a, b, start, length: b ^ (b ^ a << (start & 255)) & ((1 << (length & 255)) - 1 << (start & 255)),
        "lop3": _look_up,
    }
    return simple.get(opcode) or _on_bits(opcode, modifiers, width, read)


def _product(opcode: str, modifiers: tuple[str, ...], width: int, read: Callable[[int], int]) -> Operation:
    mask = (1 << width) - 1
    if opcode.endswith("24"):
        is_signed, shift = modifiers[-1][0] == "s", 16 if "hi" in modifiers else 0
        return lambda a, b, c=0: (
            (_field(a, 0, 24, is_signed=is_signed) * _field(b, 0, 24, is_signed=is_signed) >> shift) + c & mask
        )
    if "lo" in modifiers:
        return lambda a, b, c=0: a * b + c & mask
    if "wide" in modifiers:
        sign = mask_and_sign(modifiers[-1])[1]
        return lambda a, b, c=0: ((a & mask ^ sign) - sign) * ((b & mask ^ sign) - sign) + c
    return lambda a, b, c=0: (read(a) * read(b) >> width) + c & mask


def _on_bits(opcode: str, modifiers: tuple[str, ...], width: int, read: Callable[[int], int]) -> Operation | None:
    match opcode:
        case "shf":
            amount: Operation = (lambda c: c & 31) if "wrap" in modifiers else (lambda c: min(c & _WORD, 32))
            if "l" in modifiers:
                return lambda a, b, c: (b << 32 | a & _WORD) << amount(c) >> 32 & _WORD
            return lambda a, b, c: (b << 32 | a & _WORD) >> amount(c) & _WORD
        case "prmt" if len(modifiers) == 1:
            return _permute
        case "bfind":

            def highest(a: int) -> int:
                place = max(read(a), ~read(a)).bit_length() - 1
                return width - 1 - place if "shiftamt" in modifiers and place >= 0 else place

            return highest
        case "dp4a" | "dp2a":
            count, skipped = int(opcode[2]), 16 if "hi" in modifiers else 0
            size, (left, right) = 32 // count, (each[0] == "s" for each in modifiers[-2:])
            return lambda a, b, c: (
                c
                + sum(
                    _field(a, k * size, size, is_signed=left) * _field(b, skipped + k * 8, 8, is_signed=right)
                    for k in range(count)
                )
            )
    return None


def _quotient(a: int, b: int) -> int:
    return -1 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _field(value: int, start: int, length: int, *, is_signed: bool) -> int:
    field = value >> start & (1 << length) - 1
    return field - (1 << length) if is_signed and length and field >> length - 1 else field


def _look_up(a: int, b: int, c: int, table: int) -> int:
    terms = ((a if k & 4 else ~a) & (b if k & 2 else ~b) & (c if k & 1 else ~c) for k in range(8) if table >> k & 1)
    return sum(term & _WORD for term in terms)


def _permute(a: int, b: int, selectors: int) -> int:
    both, result = b << 32 | a & _WORD, 0
    for place in range(4):
        selector = selectors >> 4 * place
        byte = both >> 8 * (selector & 7) & 255
        result |= ((byte >> 7) * 255 if selector & 8 else byte) << 8 * place
    return result


def with_carry(opcode: str, modifiers: tuple[str, ...]) -> Callable[..., tuple[int, int]]:
    """Its last operand and its second result are the carry flag."""
    width = width_of(modifiers[-1])
    mask, takes_carry = (1 << width) - 1, opcode.endswith("c")
    product = _product(opcode, modifiers, width, reader_of(modifiers[-1]))

    def operation(*operands: int) -> tuple[int, int]:
        *values, carry = operands
        a, b = (product(*values[:2]), values[2]) if opcode.startswith("mad") else values
        total = (a & mask) + (-1 if opcode.startswith("sub") else 1) * ((b & mask) + carry * takes_carry)
        return total & mask, total >> width & 1 if "cc" in modifiers else carry

    return operation

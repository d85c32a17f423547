"""Numbers as registers hold them: bit patterns, in Python's integers. Bits above a type's width mean nothing."""

import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

Operation = Callable[..., int]

_LITERAL = re.compile(r"0[fFdD]([0-9a-fA-F]+)|(-?(?:0[xXbB])?[0-9][0-9a-fA-F]*|0[xX][0-9a-fA-F]+)U?")
_INTEGER = re.compile(r"[bsu](8|16|32|64|128)")


def literal(text: str) -> int | None:
    if not (match := _LITERAL.fullmatch(text)):
        return None
    if match[1]:
        return int(match[1], 16)
    return int(match[2], 8 if re.fullmatch(r"-?0[0-9]+", match[2]) else 0)


@dataclass(frozen=True, eq=False)
class Format:
    bits: int
    fraction_bits: int
    decode: Callable[[int], float]
    encode: Callable[[float], int]
    """To the nearest. Every NaN becomes the same one."""
    decode_three: Callable[[int, int, int], tuple[float, ...]]

    @property
    def magnitude(self) -> int:
        return (1 << self.bits - 1) - 1

    @property
    def infinity(self) -> int:
        return self.magnitude >> self.fraction_bits << self.fraction_bits


def _format(bits: int, fraction_bits: int, as_float: str, as_integer: str) -> Format:
    floating, integer = struct.Struct(f"<{as_float}"), struct.Struct(f"<{as_integer}")
    pack_float, unpack_float, pack_bits, unpack_bits = floating.pack, floating.unpack, integer.pack, integer.unpack
    mask = (1 << bits) - 1

    def decode(pattern: int) -> float:
        value: float = unpack_float(pack_bits(pattern & mask))[0]
        return value

    def encode(value: float) -> int:
        if value != value:
            return mask >> 1
        try:
            pattern: int = unpack_bits(pack_float(value))[0]
        except OverflowError:
            return encode(value * math.inf)
        return pattern

    pack_three, unpack_three = struct.Struct(f"<3{as_integer}").pack, struct.Struct(f"<3{as_float}").unpack
    return Format(
        bits, fraction_bits, decode, encode, lambda a, b, c: unpack_three(pack_three(a & mask, b & mask, c & mask))
    )


F16, F32, F64 = _format(16, 10, "e", "H"), _format(32, 23, "f", "I"), _format(64, 52, "d", "Q")


def _to_bfloat(value: float) -> int:
    single = F32.encode(value)
    return 0x7FFF if value != value else (single + 0x7FFF + (single >> 16 & 1)) >> 16


BF16 = Format(
    16, 7, lambda a: F32.decode(a << 16), _to_bfloat, lambda a, b, c: F32.decode_three(a << 16, b << 16, c << 16)
)
FORMATS = {"f16": F16, "bf16": BF16, "f32": F32, "f64": F64}


@cache
def format_of(name: str) -> Format | None:
    """Of a type's lanes."""
    return FORMATS.get(name.removesuffix("x2"))


@cache
def width_of(name: str) -> int:
    """In bits. 0 for a word that is no type."""
    if floating := format_of(name):
        return floating.bits * (2 if name.endswith("x2") else 1)
    return int(name[1:]) if _INTEGER.fullmatch(name) else int(name == "pred")


@cache
def reader_of(name: str) -> Callable[[int], int]:
    """From a register to the value that an integer type sees in it."""
    mask, sign = mask_and_sign(name)
    return (lambda bits: (bits & mask ^ sign) - sign) if sign else mask.__and__


def mask_and_sign(name: str) -> tuple[int, int]:
    """An integer type's bits, and its sign bit or 0."""
    values = 1 << width_of(name)
    return values - 1, values // 2 if name[0] == "s" else 0


def scrambled(mnemonic: str, name: str) -> Operation:
    """For a function whose meaning does not matter: its result depends on its name and on every operand."""
    salt, width, floating = int.from_bytes(mnemonic.encode()), width_of(name) or 32, format_of(name)
    if floating and floating.bits == width:
        return lambda *operands: floating.encode(0.5 + hash((salt, *operands)) % 1_000_003 / 1_000_003)
    return lambda *operands: hash((salt, *operands)) % (1 << width)

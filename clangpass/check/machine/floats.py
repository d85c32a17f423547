"""Floating-point instructions. Those that only approximate get last bits of their own, so they equal no other."""

import math
import operator
import zlib
from collections.abc import Callable
from functools import lru_cache

from clangpass.check.machine.integers import COMPARISONS
from clangpass.check.machine.numbers import F64, Format, Operation, format_of, reader_of, scrambled, width_of

_Real = Callable[..., float]


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _root(a: float) -> float:
    return math.sqrt(a) if a >= 0 else math.nan


def _extreme(choose: Callable[..., float]) -> _Real:
    """Of two zeros, the negative one is less."""
    return lambda *values: choose(
        (each for each in values if each == each), key=lambda each: (each, math.copysign(1, each)), default=math.nan
    )


_FUNCTIONS: dict[str, _Real] = {
    **{"add": operator.add, "sub": operator.sub, "mul": operator.mul, "neg": operator.neg, "abs": abs},
    **dict.fromkeys(("fma", "mad"), lambda a, b, c: a * b + c),
    "div": _divide,
    "rcp": lambda a: _divide(1, a),
    "sqrt": _root,
    "rsqrt": lambda a: _divide(1, _root(a)),
    "min": _extreme(min),
    "max": _extreme(max),
    "copysign": lambda a, b: math.copysign(b, a),
    "sin": lambda a: math.sin(a) if math.isfinite(a) else math.nan,
    "cos": lambda a: math.cos(a) if math.isfinite(a) else math.nan,
    "tanh": math.tanh,
    "ex2": lambda a: math.inf if a > 1000 else 2.0**a,
    "lg2": lambda a: math.log2(a) if a > 0 else math.nan if a else -math.inf,
}
_TESTS: dict[str, Callable[[float], bool]] = {
    **{"finite": math.isfinite, "infinite": math.isinf, "notanumber": math.isnan},
    "number": lambda a: a == a,
}
_TO_INTEGER: dict[str, Callable[[float], int]] = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}
_OF_TWO = ("add", "sub", "mul", "div")
_REMEMBERED = 4096
"""Results of each operation, since a twin works out what its original just has."""
_UNMODELLED = {"NaN", "xorsign", "oob", "satfinite", "rna", "rs", "pack"}


def float_operation(opcode: str, modifiers: tuple[str, ...]) -> Operation | None:
    floating = format_of(modifiers[-1])
    assert floating
    decode, decode_three = floating.decode, floating.decode_three
    if opcode == "testp" and (test := _TESTS.get(modifiers[0])):
        return lambda a: test(decode(a))
    if opcode not in _FUNCTIONS or _UNMODELLED.intersection(modifiers):
        return None
    function, encode = _FUNCTIONS[opcode], _encoder(floating, modifiers)

    def of_any(*operands: int) -> int:
        return encode(function(*map(decode, operands)))

    def of_two(a: int, b: int) -> int:
        x, y, _ = decode_three(a, b, 0)
        return encode(function(x, y))

    def fused(a: int, b: int, c: int) -> int:
        x, y, z = decode_three(a, b, c)
        return encode(x * y + z)

    operation: Operation = fused if opcode in ("fma", "mad") else of_two if opcode in _OF_TWO else of_any
    if not modifiers[-1].endswith("x2"):
        return lru_cache(maxsize=_REMEMBERED)(operation)
    shift = floating.bits
    return lambda *operands: operation(*operands) | operation(*(each >> shift for each in operands)) << shift


def _encoder(floating: Format, modifiers: tuple[str, ...]) -> Callable[[float], int]:
    nearest, direction = floating.encode, next((each for each in modifiers if each in ("rz", "rm", "rp")), "")
    if "ftz" in modifiers:
        plain = _encoder(floating, tuple(each for each in modifiers if each != "ftz"))
        least = floating.decode(1 << floating.fraction_bits)
        return lambda value: plain(value * 0 if -least < value < least else value)
    if "sat" in modifiers or "relu" in modifiers:
        most = 1.0 if "sat" in modifiers else math.inf
        return lambda value: nearest(min(value, most) if value > 0 else 0.0)
    # A double has no spare bits by which to round it in a direction.
    if "approx" in modifiers or "full" in modifiers or (direction and floating is F64):
        salt = zlib.crc32(" ".join(modifiers).encode()) % 7 + 1
        return lambda value: nearest(value) ^ (salt if value and math.isfinite(value) else 0)
    if not direction:
        return nearest

    def directed(value: float) -> int:
        pattern = nearest(value)
        excess = abs(floating.decode(pattern)) - abs(value)
        if direction != "rz" and (direction == "rp") == (value > 0):
            return pattern + (excess < 0)
        return pattern - (excess > 0)

    return directed


def float_comparison(relation: str, floating: Format) -> Callable[[int, int], bool]:
    decode, if_unordered = floating.decode, relation == "nan" or relation[2:] == "u"
    compare = COMPARISONS.get(relation[:2], lambda *_: relation == "num")

    def comparison(a: int, b: int) -> bool:
        x, y = decode(a), decode(b)
        return compare(x, y) if x == x and y == y else if_unordered

    return comparison


def conversion(modifiers: tuple[str, ...]) -> Operation:
    to, source = modifiers[-2:]
    from_format, to_format = format_of(source), format_of(to)
    if not (width_of(to) and width_of(source)) or source.endswith("x2") or _UNMODELLED.intersection(modifiers):
        return scrambled(".".join(modifiers), to)
    rounding = next((_TO_INTEGER[each] for each in modifiers if each in _TO_INTEGER), None)
    read = from_format.decode if from_format else reader_of(source)
    if to_format:
        encode, shift = _encoder(to_format, modifiers), to_format.bits
        if to.endswith("x2"):
            return lambda a, b: encode(read(a)) << shift | encode(read(b))
        if rounding:
            return lambda a: encode(math.copysign(rounding(x), x) if math.isfinite(x := read(a)) else x)
        return lambda a: encode(float(read(a)))
    least = -(1 << width_of(to) - 1) if to[0] == "s" else 0
    most = least + (1 << width_of(to)) - 1
    if from_format or "sat" in modifiers:
        whole = rounding or math.trunc
        return lambda a: whole(min(max(x, least), most)) if (x := read(a)) == x else 0
    widen, narrow = reader_of(source), reader_of(to)
    return lambda a: narrow(widen(a))

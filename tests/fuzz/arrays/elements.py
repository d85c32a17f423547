"""The types that arrays hold. Values in a kernel are unsigned, so each type says how it converts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scalar:
    name: str
    size: int
    read: str = "unsigned({})"
    """Keeps every bit."""
    made: str = "$v"
    """Never a NaN, whose bits may vary."""
    is_integer: bool = True


@dataclass(frozen=True)
class Element:
    name: str
    alignment: int
    members: tuple[tuple[str, Scalar], ...]
    """How to reach each, such as `.x`. There is no padding, which a copy may or may not move."""

    @property
    def size(self) -> int:
        return sum(scalar.size for _, scalar in self.members)

    @property
    def is_scalar(self) -> bool:
        return len(self.members) == 1

    @property
    def is_integer(self) -> bool:
        return all(scalar.is_integer for _, scalar in self.members)

    @property
    def made(self) -> str:
        if self.is_scalar:
            return self.members[0][1].made
        return f"{self.name}{{{', '.join(f'({scalar.name})({scalar.made})' for _, scalar in self.members)}}}"


def _alone(scalar: Scalar) -> Element:
    return Element(scalar.name, scalar.size, (("", scalar),))


def _record(name: str, alignment: int, **members: Scalar) -> Element:
    return Element(name, alignment, tuple((f".{member}", scalar) for member, scalar in members.items()))


_BYTE, _SHORT, _WORD = Scalar("unsigned char", 1), Scalar("short", 2), Scalar("unsigned", 4)
_LONG = Scalar("unsigned long long", 8, "fold({})", "$v * 0x100000003ull")
_HALF = Scalar("__half", 2, "unsigned(__half_as_ushort({}))", "__uint2half_rn($v % 512)", False)
FLOAT = Scalar("float", 4, "__float_as_uint({})", "float($v % 4096) * 0.37f", False)
_DOUBLE = Scalar("double", 8, "fold(__double_as_longlong({}))", "double($v) / 3", False)

BYTE = _alone(_BYTE)
ELEMENTS = {
    "bytes": [BYTE, _alone(Scalar("signed char", 1))],
    "shorts": [_alone(_SHORT), _alone(Scalar("unsigned short", 2))],
    "words": [_alone(_WORD), _alone(Scalar("int", 4)), _alone(_LONG)],
    "halves": [_alone(_HALF), _alone(_HALF), _record("__half2", 4, x=_HALF, y=_HALF)],
    "floats": [_alone(FLOAT), _alone(FLOAT), _alone(_DOUBLE)],
    "structs": [
        _record("Pair", 4, first=_WORD, second=_WORD),
        _record("Rgb", 1, red=_BYTE, green=_BYTE, blue=_BYTE),
        _record("Sample", 2, level=_SHORT, tag=_BYTE, flags=_BYTE),
    ],
    "vectors": [
        _record("uchar4", 4, x=_BYTE, y=_BYTE, z=_BYTE, w=_BYTE),
        _record("short2", 4, x=_SHORT, y=_SHORT),
        _record("float2", 8, x=FLOAT, y=FLOAT),
        _record("float3", 4, x=FLOAT, y=FLOAT, z=FLOAT),
        _record("uint4", 16, x=_WORD, y=_WORD, z=_WORD, w=_WORD),
    ],
}

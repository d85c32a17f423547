"""The element types of generated kernels."""

from typing import NamedTuple


class Element(NamedTuple):
    name: str
    arithmetic: str  # the type that sums of elements are kept in
    size: int

    @property
    def is_real(self) -> bool:
        return self.arithmetic in ("float", "double")

    @property
    def suffix(self) -> str:
        """What ends a literal or the name of a math function."""
        return "f" if self.arithmetic == "float" else ""


FLOAT = Element("float", "float", 4)
DOUBLE = Element("double", "double", 8)
HALF = Element("__half", "float", 2)
INT = Element("int", "int", 4)
UNSIGNED = Element("unsigned int", "unsigned int", 4)
BYTE = Element("unsigned char", "int", 1)
SHORT = Element("short", "int", 2)
LONG = Element("long long", "long long", 8)
SIZES = {each.name: each.size for each in (FLOAT, DOUBLE, HALF, INT, UNSIGNED, BYTE, SHORT, LONG)}

# How often each is drawn.
REALS = {FLOAT: 65, DOUBLE: 35}
WORDS = {FLOAT: 50, DOUBLE: 25, INT: 18, UNSIGNED: 7}
NUMBERS = {FLOAT: 45, DOUBLE: 26, INT: 12, UNSIGNED: 4, BYTE: 7, SHORT: 3, LONG: 3}

"""Gives each variable and parameter an address, which is the same in a kernel and its twins.

All spaces share one range of addresses, so `cvta` changes nothing. Arrays lie far apart, so any index is in bounds.
"""

import re
import zlib
from collections import Counter

from clangpass.check.machine.numbers import literal
from ir_features.ptx import Variable

WINDOW_BITS = 28
SHARED, LOCAL, PARAMETERS = 1, 2, 3
"""An address's bits above `WINDOW_BITS`. Any other value means global memory."""
ARRAY_BITS = 40
_PARAMETER_BITS = 16
_SHARED_VARIABLE_BITS = 20
_NAME_IN_FUNCTION = re.compile(r"_ZZ.*E\d+(?=[A-Za-z_])")


def parameter_address(index: int) -> int:
    """A twin's own first parameter has the index -1."""
    return (PARAMETERS << WINDOW_BITS) + (index + 1 << _PARAMETER_BITS)


def parameter_at(address: int) -> int:
    return (address - parameter_address(0)) >> _PARAMETER_BITS


def array_address(key: int) -> int:
    """In the middle of a range of its own."""
    return (1 + hash((key, 0)) % (1 << 22) << ARRAY_BITS) + (1 << ARRAY_BITS - 1)


def is_far_before_array(address: int) -> bool:
    return bool(address >> ARRAY_BITS) and address % (1 << ARRAY_BITS) < (1 << ARRAY_BITS - 1) - (1 << WINDOW_BITS)


class Places:
    def __init__(self) -> None:
        self._shared: dict[tuple[str, int], int] = {}
        self.initialised: dict[int, Variable] = {}
        """By the upper bits of their addresses."""

    def copy(self) -> "Places":
        """For a twin, whose verdict must not depend on the twins before it."""
        places = Places()
        places._shared, places.initialised = dict(self._shared), dict(self.initialised)
        return places

    def of_shared(self, variable: Variable, namesakes: Counter[str]) -> int:
        """A twin's are declared in another function, so only their own names and their order count."""
        name = "" if variable.linkage == "extern" else _NAME_IN_FUNCTION.sub("", variable.name)
        namesakes[name] += bool(name)
        number = self._shared.setdefault((name, namesakes[name]), len(self._shared))
        return (SHARED << WINDOW_BITS) + (number + 1 << _SHARED_VARIABLE_BITS)

    def of_global(self, variable: Variable) -> int:
        is_literal = variable.name.startswith(("$str", "__const_", "__unnamed", "_$_str"))
        address = array_address(zlib.crc32((variable.initializer if is_literal else variable.name).encode("latin-1")))
        if variable.initializer:
            self.initialised[address >> ARRAY_BITS] = variable
        return address


def initial_bytes(variable: Variable) -> bytes | None:
    """None where it holds an address."""
    values, size = [literal(each) for each in variable.initial_values], variable.element_bytes
    if None in values:
        return None
    given = b"".join(((each or 0) % (1 << 8 * size)).to_bytes(size, "little") for each in values)
    return given.ljust(variable.size, b"\0")

"""What a call of `printf` shows."""

import re
from itertools import count, takewhile

from clangpass.check.machine.memory import View
from clangpass.check.machine.program import Op

_CONVERSION = re.compile(rb"%[-+ #0-9.h]*(l*|z)([a-zA-Z%])")
_LONGEST = 1024


def printed(thread: View, call: Op, form: int, arguments: int) -> tuple[object, ...]:
    text = _string(thread, call, form)
    shown: list[object] = [text]
    for length, letter in _CONVERSION.findall(text):
        if letter != b"%":
            size = 8 if length or letter in b"aAeEfFgGps" else 4
            arguments += -arguments % size
            value = thread.load(arguments, size, call, 0)
            shown.append(_string(thread, call, value) if letter == b"s" else value)
            arguments += size
    return tuple(shown)


def _string(thread: View, call: Op, address: int) -> bytes:
    size = thread.memory.cell_bytes
    cells = (thread.load(each, size, call, 0) for each in count(address - address % size, size))
    letters = (letter for cell in cells for letter in cell.to_bytes(size, "little"))
    own = (letter for place, letter in zip(range(_LONGEST), letters, strict=False) if place >= address % size)
    return bytes(takewhile(bool, own))

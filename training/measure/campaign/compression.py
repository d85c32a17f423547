"""Compresses PTX. A twin's copies differ in their registers' numbers, and repeat once those are kept apart as steps.

add.f32 %f7, %f5, %f6;    add.f32 %f_, %f_, %f_;    and for %f: 7 -2 1
"""

import lzma
import re
from itertools import accumulate, chain, pairwise

MAX_BYTES = 64 * 2**20
"""Unpacked."""

_REGISTERS = (b"%r", b"%rd", b"%rs", b"%f", b"%fd", b"%p")
_GAP, _BETWEEN = b"\0", b"\1"


def pack_ptx(text: bytes) -> bytes:
    """PTX holds no zero byte."""
    steps = []
    for name in _REGISTERS:
        pieces = re.split(name + rb"([1-9][0-9]{0,8})", text)
        text = (name + _GAP).join(pieces[::2])
        steps.append(b" ".join(b"%d" % (now - last) for last, now in pairwise([0, *map(int, pieces[1::2])])))
    return lzma.compress(_BETWEEN.join([text, *steps]))


def unpack_ptx(packed: bytes) -> bytes:
    unpacker = lzma.LZMADecompressor()
    text, *steps = unpacker.decompress(packed, 2 * MAX_BYTES).rsplit(_BETWEEN, len(_REGISTERS))
    if not unpacker.eof:
        raise ValueError("a kernel's PTX is cut short, or past the limit of 64 MiB")
    for name, words in zip(_REGISTERS, steps, strict=True):
        first, *rest = text.split(name + _GAP)
        registers = map((b"%" + name + b"%d").__mod__, accumulate(map(int, words.split())))
        text = first + b"".join(chain.from_iterable(zip(registers, rest, strict=True)))
    return text

"""For each thing that a harness must settle, the values worth trying, the likeliest first.

How the PTX uses a number, as a bound, stride, divisor or index, orders the guesses for it. Tile widths and shared
arrays order those for the block. Data varies as widely as its use allows: indices are a shuffled ramp, integers that
are compared start from 0 to 3, and those that steer nothing fill their type. No guess is a magic number, a sorted tree
or a valid state of a random-number generator, and function pointers are null.
"""

import math
import re
import zlib
from dataclasses import dataclass
from typing import TypeVar

from clangpass.tools.harness.expressions import Formula
from clangpass.tools.harness.harness import Dim, Fill, Value
from clangpass.tools.harness.layout import POINTER, Signature, Slot
from clangpass.tools.harness.roles import Guard, Role, Roles

T = TypeVar("T")

AXES = "xyz"
_MAX_THREADS = 1024
_DEFAULT_SHARED_LIMIT = 48 * 1024
_SMALL_FACTOR = 3
_MOST_CONSTANTS = 4
_ARITHMETIC = {Role.USED, Role.STRIDE, Role.DIVISOR}
_FRACTION = 0.37
_EXACT_BITS = 53
_BLOCKS: dict[int, list[tuple[int, ...]]] = {
    1: [(width,) for width in (128, 256, 64, 32, 512, 1024, 16, 8, 4, 2)],
    2: [(16, 16), (32, 8), (8, 8), (32, 32), (32, 4), (4, 4), (2, 2), (128, 1), (64, 2), (32, 1)],
    3: [(8, 4, 4), (16, 16, 1), (8, 8, 8), (4, 4, 4), (32, 4, 2), (128, 1, 1), (2, 2, 2)],
}
_INTEGERS: list[Value] = ["size", 1, 0, 3, "size * size", 2, 32, "16 * size", 7, "block_x"]
_STARTS = re.compile(r"off(set|s)?|start|begin|first|base|low(er)?|lo|min|left|top|pad(ding)?|halo|border|margin|from")
_STEPS = re.compile(r"inc[a-z]?|step|dilation|skip")


@dataclass(frozen=True)
class Guesses:
    blocks: list[Dim]
    grids: list[list[Formula]]
    """For each axis."""
    shared_bytes: list[Formula]
    values: dict[str, list[Value]]
    strides: dict[str, list[Formula]]
    last_resorts: dict[str, list[Value]]
    """Of `values`, those that may make threads compute alike, and so hide a race or a twin's mistake."""


def guess(signature: Signature, roles: Roles) -> Guesses:
    slots = signature.slots
    guards = [each for each in roles.guards if not all(_is_named(path, _STARTS) for path in each.scalars)]
    # Of `width * height`, one factor grows with the size.
    alone = {path for guard in guards if not guard.is_product or len(guard.scalars) == 1 for path in guard.scalars}
    small = {path for guard in guards if guard.is_product for path in guard.scalars[1:]} - alone
    # These steer no branch and no address, so any value is valid.
    plain = {path for path in slots if roles.of[path] and roles.of[path] <= _ARITHMETIC and roles.is_one_function}
    values = {
        path: _scalar(slot, roles.of[path], is_small=path in small)
        if slot.is_scalar
        else _data(slot, roles.of[path], is_plain=path in plain)
        for path, slot in slots.items()
        if slot.type != POINTER
    }
    values |= {path: _data(Slot(path, slot.image.type), {Role.USED}) for path, slot in slots.items() if slot.image}
    for path, options in values.items():
        if constants := [each for each in _distinct(roles.constants[path]) if abs(each) > 1][:_MOST_CONSTANTS]:
            around = Fill(low=min(0, *constants), high=max(constants) + 2)
            values[path] = _distinct([*options[:2], *(constants if slots[path].is_scalar else [around]), *options[2:]])
    strides: dict[str, list[Formula]] = {
        path: [0] if slot.is_scalar else ["size + block_x", "size * size", 16]
        for path, slot in slots.items()
        if slot.target
    }
    shared: list[Formula] = ["8 * threads", "32 * threads", _DEFAULT_SHARED_LIMIT - roles.static_shared_bytes]
    grids = [_grid(axis, roles, guards, small) for axis in AXES]
    last_resorts = {path: _last_resorts(slots[path], each, is_plain=path in plain) for path, each in values.items()}
    return Guesses(_blocks(roles), grids, shared if roles.has_dynamic_shared else [0], values, strides, last_resorts)


def _last_resorts(slot: Slot, options: list[Value], *, is_plain: bool) -> list[Value]:
    if is_plain and not (slot.is_real or slot.image):
        return options[1:]
    if slot.is_scalar and not slot.image:
        return [each for each in options if slot.is_real and isinstance(each, int)]
    return [each for each in options if not isinstance(each, Fill)]


def _distinct(options: list[T]) -> list[T]:
    return list(dict.fromkeys(options))


def _is_named(path: str, words: re.Pattern[str]) -> bool:
    return any(words.fullmatch(word.lower()) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", path.rpartition(".")[2]))


def _blocks(roles: Roles) -> list[Dim]:
    if roles.required_block:
        x, y, z = (*roles.required_block, 1, 1)[:3]
        return [(x, y, z)]
    axes = [axis for axis in AXES if f"%tid.{axis}" in roles.specials]
    if not axes:
        return [(1, 1, 1)]
    # A kernel that never asks for the block's size has it built in: as a tile's width, or a shared array's length.
    hints: list[tuple[int, ...]] = []
    if all(roles.tiles[axis] for axis in axes):
        hints.append(tuple(min(roles.tiles[axis]) for axis in axes))
    for length in (size // width for width in (4, 8) for size in roles.shared_arrays):
        side = round(length ** (1 / len(axes)))
        hints += [(side,) * len(axes)] if side ** len(axes) == length else []
    hints = [each for each in hints if 2 < math.prod(each) <= _MAX_THREADS][:3]
    usual = _BLOCKS[len(axes)]
    is_fixed = f"%ntid.{axes[0]}" not in roles.specials
    shapes = [dict(zip(axes, each, strict=True)) for each in (hints + usual if is_fixed else usual[:1] + hints + usual)]
    return _distinct([(each.get("x", 1), each.get("y", 1), each.get("z", 1)) for each in shapes])


def _grid(axis: str, roles: Roles, guards: list[Guard], small: set[str]) -> list[Formula]:
    if f"%ctaid.{axis}" not in roles.specials:
        return [1]
    own = [guard for guard in guards if f"%ctaid.{axis}" in guard.indices]
    guard = min(own, key=lambda each: len(each.indices), default=None)
    used = [each for each in AXES if f"%ctaid.{each}" in roles.specials]
    by_block = f"ceil(size / block_{axis})"
    if not guard:
        first: Formula = by_block if f"%tid.{axis}" in roles.specials or axis == used[0] else _SMALL_FACTOR
    else:
        # Several axes may be flattened into one index. The first of them then covers the size.
        flattened = [each for each in AXES if f"%ctaid.{each}" in guard.indices]
        widths = [f"block_{each}" for each in AXES if f"%tid.{each}" in guard.indices]
        is_grid_stride = f"%nctaid.{flattened[-1]}" in guard.indices
        share = 2 ** (len(flattened) - 1 + is_grid_stride)
        factor = _SMALL_FACTOR ** len(small.intersection(guard.scalars))
        cover = " / ".join(["size" if factor == 1 else f"{factor} * size", *widths, *[str(share)] * (share > 1)])
        first = 2 if axis != flattened[0] else f"ceil({cover})" if "/" in cover else f"{cover} + 1"
    return _distinct([first, by_block, _SMALL_FACTOR, *([] if axis == used[0] else [1]), "size", 2])


def _scalar(slot: Slot, roles: set[Role], *, is_small: bool) -> list[Value]:
    """Values differ by name, so that two arguments in each other's place would show."""
    variety = zlib.crc32(slot.path.encode())
    if slot.type == "bool":
        return [1, 0] if roles else [1]
    if slot.is_real:
        usual = round(0.3 + variety % 97 / 101, 3)
        reals: list[Value] = [usual, f"size + {_FRACTION}", -usual, 0.01, 3.7, 0, 1]
        return _distinct(["size", *reals]) if Role.BOUND in roles else reals if roles else [usual]
    first: Value
    if not roles:
        return [_SMALL_FACTOR]
    if is_small:
        first = _SMALL_FACTOR
    elif _is_named(slot.path, _STARTS) or _is_named(slot.path, _STEPS):
        first = 1
    elif Role.BOUND in roles or (Role.STRIDE in roles and Role.INDEX in roles and Role.DIVISOR not in roles):
        first = "size"
    elif Role.DIVISOR in roles or Role.LIMIT in roles:
        first = (5, 7, 11)[variety % 3]
    else:
        first = 1 if Role.INDEX in roles else _SMALL_FACTOR
    return _distinct([first, *_INTEGERS])


def _data(slot: Slot, roles: set[Role], *, is_plain: bool = False) -> list[Value]:
    if slot.type == "bool":
        return [Fill(high=2), 1, 0] if roles else [Fill(high=2)]
    low = _FRACTION if slot.is_real else 0  # a cast to an index drops it
    indices: list[Value] = [Fill("shuffle", low), Fill("ramp", low, step=3), Fill(low=1, high=8), Fill(high="size")]
    options: list[Value]
    if slot.is_real:
        options = [Fill(low=-2, high=2), Fill(low=0.05, high=1), Fill(low=1, high=9), Fill(high=300), 0, 1]
        options = [*indices, *options] if Role.INDEX in roles else options
    elif Role.INDEX in roles:
        options = [*indices, Fill(high=2), 0, 1, Fill(low=-1, high=3), Fill("ramp", step="size")]
    else:
        small: list[Value] = [Fill(high=4), Fill(high=256 if slot.size == 1 else 1000)]
        options = [*(small if roles & {Role.TESTED, Role.LIMIT} else small[::-1]), Fill(low=-1, high=2), *indices, 0, 1]
        options = _distinct([_in_every_byte(slot), *options]) if is_plain else options
    return options if roles else options[:1]


def _in_every_byte(slot: Slot) -> Fill:
    """A word may hold four pixels. Signed ones vary there by their sign alone, since their overflow is undefined."""
    if slot.type.startswith("int") and slot.size > 1:
        return Fill(low=-1000, high=1000)
    return Fill(high=2 ** min(8 * slot.size, _EXACT_BITS))

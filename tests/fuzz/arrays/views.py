"""An array kernel's parameters, and where its arguments lie in memory.

Each of `n` items is one thread's work. Memory that is written belongs to one item, through whichever view it is
reached, and the rest is only read. That keeps a kernel free of races, whatever its statements are.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from tests.fuzz.arrays.elements import BYTE, ELEMENTS, Element

PLANES = 5
MAX_SHIFT = 16
_MARGIN = 64
"""Bytes after what is written, which show stray stores on a GPU. Other buffers end at their last valid element."""


class Slots(Enum):
    """Which elements an item may touch."""

    ANY = auto()
    UNIT = auto()
    REVERSED = auto()
    TRANSPOSED = auto()
    GROUPS = auto()
    """`View.group` in a row."""


class Placement(Enum):
    """How a view lies to its partner."""

    SAME = auto()
    AFTER = auto()
    OVERLAPPING = auto()


@dataclass(frozen=True)
class View:
    name: str
    element: Element
    slots: Slots
    planes: int = 1
    """The array repeats every `n` elements."""
    group: int = 1
    bias: int = 0
    """The argument points so many elements early, and each index makes up for it."""
    has_halo: bool = False
    """Neighbours beyond the edges can be read."""
    is_moved: bool = False
    """The kernel first adds the item's index to the parameter."""
    partner: int | None = None
    """An earlier view, whose buffer it shares."""
    placement: Placement | None = None

    @property
    def is_written(self) -> bool:
        return self.name.startswith("out")


@dataclass(frozen=True)
class Signature:
    views: tuple[View, ...]
    index_type: str
    size_type: str
    dimensions: int

    def is_aliased(self, view: View) -> bool:
        pairs = [(each, self.views[each.partner]) for each in self.views if each.placement is Placement.SAME]
        return any(view in pair for pair in pairs)


@dataclass(frozen=True)
class Sizing:
    """A launch's arguments, in terms that hold for any grid and block."""

    rounds: int
    """Items for each thread, along each axis."""
    short_by: tuple[int, int]
    offsets: tuple[int, ...]
    """For each view, in units of its element's alignment."""
    row: int
    shift: int
    count: int


@dataclass(frozen=True)
class Layout:
    buffer_bytes: list[int]
    addresses: list[tuple[int, int]]
    """Each view's buffer, and its offset in bytes."""
    sizes: tuple[int, int, int, int, int]
    """The arguments `n`, `w`, `h`, `shift` and `count`."""
    real_bytes: list[int]
    """For each buffer, the size of its floating-point numbers, or 0."""


def signature_of(chance: random.Random, features: Sequence[str], dimensions: int) -> Signature:
    elements = [chance.choice(options) for kind, options in ELEMENTS.items() if kind in features]
    planes = PLANES if "planes" in features else 1

    def view(name: str, slots: Slots) -> View:
        has_planes = slots in (Slots.ANY, Slots.UNIT) and chance.random() < (0.4 if name.startswith("out") else 0.9)
        has_halo = slots is Slots.ANY and "halo" in features
        group = 2 if slots is Slots.GROUPS else 1
        return View(name, chance.choice(elements), slots, planes if has_planes else 1, group, has_halo=has_halo)

    scattered = [Slots.REVERSED, Slots.GROUPS, *[Slots.TRANSPOSED] * (dimensions > 1)]
    views = [view("out0", Slots.UNIT)]
    if "scattered" in features or chance.random() < 0.3:
        views.append(view("out1", chance.choice(scattered) if "scattered" in features else Slots.UNIT))
    biases = [0, 0, 0, 1, 1, 2, 4]
    for feature, name in (("aliased-outputs", "out2"), ("in-place", "in2")):
        if feature in features:
            partner = chance.randrange(min(2, len(views)))
            views.append(_same(views, partner, name=name, bias=chance.choice(biases)))
    if "byte-view" in features and views[0].element.is_integer:
        size = views[0].element.size
        views.append(_same(views, 0, name="out3", element=BYTE, slots=Slots.GROUPS, group=size, planes=1))
    views.append(view("in0", Slots.ANY))
    if "side-by-side" in features:
        views[-1] = replace(views[-1], partner=0, placement=Placement.AFTER)
    if "overlapping" in features:
        views.append(replace(view("in1", Slots.ANY), partner=len(views) - 1, placement=Placement.OVERLAPPING))
    elif chance.random() < 0.5:
        views.append(view("in1", chance.choice([Slots.ANY, Slots.UNIT])))
    if "moved" in features:
        views = [replace(each, is_moved=each.slots is Slots.UNIT and chance.random() < 0.7) for each in views]
    index_type = next((each.removesuffix("-index") for each in features if each.endswith("-index")), "int")
    return Signature(tuple(views), index_type, chance.choice(["int", index_type]), dimensions)


def _same(views: list[View], partner: int, **changes: object) -> View:
    return replace(views[partner], partner=partner, placement=Placement.SAME, **changes)


def sizing_of(chance: random.Random, features: Sequence[str], signature: Signature, oddness: int) -> Sizing:
    """At oddness 0 everything is aligned. At 1 the sizes are not, and at 2 some pointers."""
    has_odd_sizes = oddness == 1 or (oddness == 2 and chance.random() < 0.4)
    short_by = chance.choice([1, 2, 3, 5, 6, 13] if has_odd_sizes else [0, 0, 16]), chance.randrange(4)
    offsets = [chance.choice([0, 0, 1, 2, 3, 5]) * (oddness == 2) for _ in signature.views]
    if oddness == 2 and not any(offsets):
        offsets[0] = 1
    return Sizing(
        rounds=chance.choice([1, 2, 2]) if "grid-stride" in features else 1,  # a short can count them
        short_by=(0, 0) if "unguarded" in features else short_by,
        offsets=tuple(offsets),
        row=chance.choice([3, 6, 7, 16] if has_odd_sizes else [16, 32]),
        shift=chance.choice([1, 2, 3, 4] if has_odd_sizes else [0, MAX_SHIFT]),
        count=chance.randint(0 if oddness else 2, PLANES),
    )


def layout_of(signature: Signature, sizing: Sizing, threads: tuple[int, int]) -> Layout:

    width, height = (
        size * sizing.rounds - (short if short < size else 0)
        for size, short in zip(threads, sizing.short_by, strict=True)
    )
    if signature.dimensions == 1:
        sizes = (width, sizing.row, 1, sizing.shift, sizing.count)
    else:
        sizes = (width * height, width, height, sizing.shift, min(sizing.count, width, height))
    items, row = sizes[:2]
    buffer_bytes = [0] * len(signature.views)
    origins: list[tuple[int, int]] = []
    starts: list[int] = []
    for number, (view, offset) in enumerate(zip(signature.views, sizing.offsets, strict=True)):
        size, alignment = view.element.size, view.element.alignment
        halo = _round_up(2 * row + MAX_SHIFT, 16) * size * view.has_halo
        buffer, origin = (number, 0) if view.partner is None else origins[view.partner]
        if view.placement is Placement.SAME:
            start = origin
        elif view.placement is Placement.AFTER:
            start = _round_up(buffer_bytes[buffer], alignment)
        else:
            start = _round_up(0 if view.partner is None else starts[view.partner], alignment) + offset * alignment
        starts.append(start)
        origins.append((buffer, start + halo))
        buffer_bytes[buffer] = max(buffer_bytes[buffer], start + 2 * halo + items * view.planes * view.group * size)
    addresses, real_bytes = [], [0] * len(signature.views)
    for view, (buffer, origin) in zip(signature.views, origins, strict=True):
        buffer_bytes[buffer] += _MARGIN * view.is_written
        addresses.append((buffer, origin - view.bias * view.element.size))
        reals = (scalar.size for _, scalar in view.element.members if not scalar.is_integer)
        real_bytes[buffer] = real_bytes[buffer] or next(reals, 0)
    return Layout(buffer_bytes, addresses, sizes, real_bytes)


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple

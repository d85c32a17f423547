"""What a kernel is given, flattened into numbers and pointers that each have a path.

k(Matrix m, float** rows)    m.width   m.data   m.data[]   rows   rows[]   rows[][]
"""

from collections.abc import Iterator
from dataclasses import dataclass

POINTER = "pointer"
_BYTES = {POINTER: 8, "bool": 1}


@dataclass(frozen=True)
class Image:
    """A texture or a surface."""

    extent: tuple[int, int, int]
    channels: int
    type: str
    is_surface: bool


@dataclass(frozen=True)
class Slot:
    path: str
    type: str
    """`pointer`, `bool`, `bfloat16`, or a name that numpy knows."""
    offset: int = 0
    repeats: tuple[tuple[int, int], ...] = ()
    """The length and the stride in bytes of each array that it lies in, outermost first."""
    target: "Layout | None" = None
    """One element of what a pointer points to. A pointer that has none stays null."""
    image: Image | None = None
    """What it is the handle of. Its value in a harness is that of the texels."""

    @property
    def size(self) -> int:
        return _BYTES.get(self.type) or int(self.type.lstrip("abcdefghijklmnopqrstuvwxyz")) // 8

    @property
    def is_real(self) -> bool:
        return "float" in self.type

    @property
    def is_scalar(self) -> bool:
        """There is one of it in a launch."""
        return "[]" not in self.path

    def covers(self, offset: int) -> bool:
        offset -= self.offset
        for length, stride in self.repeats:
            offset = offset % stride if 0 <= offset < length * stride else -1
        return 0 <= offset < self.size


@dataclass(frozen=True)
class Layout:
    size: int
    alignment: int
    slots: tuple[Slot, ...]

    def walk(self) -> Iterator[Slot]:
        for slot in self.slots:
            yield slot
            if slot.target:
                yield from slot.target.walk()


@dataclass(frozen=True)
class Input:
    """A parameter, or a `__device__` or `__constant__` variable."""

    name: str
    symbol: str
    """Its name in PTX."""
    layout: Layout


@dataclass(frozen=True)
class Signature:
    entry: str
    name: str
    """Qualified, with a template's arguments."""
    parameters: tuple[Input, ...]
    variables: tuple[Input, ...]
    """Those that the kernel uses and that have no initial value."""

    @property
    def slots(self) -> dict[str, Slot]:
        return {slot.path: slot for each in (*self.parameters, *self.variables) for slot in each.layout.walk()}

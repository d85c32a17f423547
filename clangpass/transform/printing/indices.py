"""Spells a mapping in CUDA: each copy's indices, from the first one's."""

from dataclasses import dataclass

from clangpass.records.mapping import INDICES, Axis, Mapping
from clangpass.records.variant import STRATEGIES, Strategy
from predictor.tiling import LANES

_MEMBERS = {"threadIdx": "thread", "blockIdx": "block", "blockDim": "block_dim", "gridDim": "grid_dim"}
_SIZES = {"thread": "block_dim", "block": "grid_dim"}

Copy = int | str
"""Its number, or a variable that holds it."""


@dataclass(frozen=True)
class Indices:
    mapping: Mapping
    copies: str
    """The name of a `Copies`."""
    runs: str = ""
    """A variable with the length of the threads' runs, where the launch decides that. The mapping is then strided."""

    def declaration(self, shape: str) -> str:
        function = "first_remapped_copy" if self.mapping.variant.remaps else "first_copy"
        return f"const ::clangpass::Copies {self.copies} = ::clangpass::{function}{self._arguments()}({shape});"

    def is_past_launch(self, shape: str) -> str:
        """For a twin that remaps."""
        return f"::clangpass::is_past_launch{self._arguments()}({shape})"

    def _arguments(self) -> str:
        parts = (self.mapping.axes_of(each) for each in STRATEGIES)
        factors = [f"::clangpass::Factors<{x.factor}, {y.factor}, {x.run}, {y.run}>" for x, y in parts]
        return f"<{', '.join([*factors, *[str(LANES.index(self.mapping.lane))] * self.mapping.variant.remaps])}>"

    def of(self, builtin: str, copy: Copy) -> str:
        first = f"{self.copies}.{_MEMBERS[builtin]}"
        axes = [each for each in self.mapping.axes if INDICES[each.strategy] == builtin]
        parts = [self._along(each, copy) for each in axes]
        return f"::uint3{{{', '.join(parts)}, {first}.z}}" if any("+" in each for each in parts) else first

    def all_of(self, copy: Copy) -> list[str]:
        return [self.of(each, copy) for each in _MEMBERS]

    def number(self, copy: int) -> str:
        return f"{self.copies}.number + {copy}"

    def all_live(self, divided: list[Axis]) -> list[str]:
        """Tests that the last copy stands for a thread, and so all do. Along `divided` axes that is known."""
        last, axes = (
            self.mapping.variant.copies - 1,
            (each for each in self.mapping.merged.values() if each not in divided),
        )
        return [f"{self._along(each, last)} < {self._size(each)}" for each in axes]

    def is_live(self, names: dict[Strategy, str]) -> str:
        """Of the copy whose indices have these names."""
        axes = self.mapping.merged.values()
        return " && ".join(f"{names[each.strategy]}.{each.letter} < {self._size(each)}" for each in axes) or "true"

    def _size(self, axis: Axis) -> str:
        return f"{self.copies}.{_SIZES[axis.strategy]}.{axis.letter}"

    def _along(self, axis: Axis, copy: Copy) -> str:
        first, size = (f"{self.copies}.{axis.strategy}{plural}.{axis.letter}" for plural in ("", "s"))
        if isinstance(copy, int) or axis.factor == 1:
            sizes, rest = axis.distance(axis.step(copy) if isinstance(copy, int) else 0)
            return first + f" + {sizes} * {size}" * bool(sizes) + f" + {rest}" * bool(rest)
        step = f"{copy}{f' / {axis.period}' * (axis.period > 1)} % {axis.factor}"
        if self.runs and axis.strategy == "thread":
            run = f"{self.runs}.{axis.letter}"
            return f"{first} * {run} + ({step} & ~({run} - 1)) * {size} + ({step} & ({run} - 1))"
        if axis.run in (1, axis.factor):
            return f"{first} + {step}" + f" * {size}" * (axis.run == 1)
        return f"{first} + {step} / {axis.run} * {axis.run} * {size} + {step} % {axis.run}"

"""A generated kernel, with what it takes to launch it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from training.kernels.generator.elements import SIZES

Shape = tuple[int, int]
Contents = Literal["values", "unordered", "indices", "offsets"]


class Array(NamedTuple):
    element: str
    contents: Contents  # as in harness.cuh
    length: int  # for offsets, the rows: there is one element more
    limit: int = 0  # of an index, or of a row's length
    is_output: bool = False
    record: str = ""  # the structure that the kernel sees the elements as

    @property
    def bytes(self) -> int:
        return self.length * SIZES[self.element]


Argument = Array | int | str
"""An array, a size, or a C++ constant."""


@dataclass(frozen=True)
class GeneratedKernel:
    name: str
    family: str
    seed: str  # of its draft
    declarations: str  # the types and helpers that the definition needs
    definition: str
    helper_bodies: tuple[str, ...]
    template_arguments: str
    arguments: tuple[Argument, ...]
    threads: Shape  # the largest launch that it is written for; any smaller one is safe too
    block: Shape
    has_fixed_block: bool  # its data's layout or its shared memory depends on the block
    shared_bytes: int  # dynamic ones

    @property
    def text(self) -> str:
        """What a build shows the model."""
        return "\n".join([self.definition, *self.helper_bodies])

    @property
    def arrays(self) -> list[Array]:
        return [each for each in self.arguments if isinstance(each, Array)]

    @property
    def is_2d(self) -> bool:
        return self.block[1] > 1

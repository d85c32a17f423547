"""What a plan asks of a whole launch."""

from collections.abc import Iterable
from dataclasses import dataclass

from clangpass.analysis.facts import Facts
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind
from clangpass.records.mapping import Axis
from clangpass.transform.layout import Layout, access_bytes


@dataclass(frozen=True)
class Requirement:
    """An input that must be a multiple of `length`, or aligned for so many elements."""

    input: Expr | Axis
    """For an axis, it is the block's size that must be a multiple of the factor."""
    length: int


@dataclass(frozen=True)
class Requirements:
    axes: list[Axis]
    inputs: list[tuple[Expr, int]]

    @classmethod
    def of(cls, facts: Facts, found: Iterable[Requirement]) -> "Requirements":
        """The strictest for each input."""
        ordered = [(each.input, each.length) for each in sorted(found, key=lambda each: each.length)]
        axes = sorted({each for each, _ in ordered if isinstance(each, Axis)}, key=lambda each: each.letter)
        inputs = {facts.identities.of(each): (each, length) for each, length in ordered if isinstance(each, Expr)}
        return cls(axes, list(inputs.values()))

    def __bool__(self) -> bool:
        return bool(self.axes or self.inputs)

    @property
    def may_well_fail(self) -> bool:
        """Allocations are aligned, but sizes and offsets are often odd."""
        return not all(node.type.element for node, _ in self.inputs)

    @property
    def are_known_to_the_hook(self) -> bool:
        """It sees the block and the pointers that are arguments, but not those in a struct, nor a template's types."""
        elements = (node.type.element if isinstance(node, tree.Name) else None for node, _ in self.inputs)
        return all(each and each.bytes for each in elements)

    def multiples(self, function: tree.Function, layout: Layout) -> frozenset[tuple[int, int]]:
        """For the hook: of the pointers among the parameters, in bytes."""
        return frozenset(
            (function.parameters.index(node.variable), access_bytes(layout.bytes_of(node.type.element) * length))
            for node, length in self.inputs
            if isinstance(node, tree.Name) and node.type.kind is Kind.POINTER and node.type.element
        )

"""Turns what a layout asks of a launch into the twin's first test, and into a hint for the hook."""

from collections import defaultdict

from clangpass.frontend import tree
from clangpass.frontend.tree import Kernel, Kind
from clangpass.transform.fast_paths import Requirement
from clangpass.transform.layout import AXES, Layout, access_bytes


class Requirements:
    def __init__(self, kernel: Kernel, layout: Layout, found: list[Requirement]) -> None:
        self._kernel, self._layout = kernel, layout
        self.axes = sorted({each.input for each in found if isinstance(each.input, str)})
        """Those along which the factor must divide the block."""
        self._inputs: dict[str, tuple[tree.Expr, int]] = {}
        for each in sorted(found, key=lambda each: each.length):
            if not isinstance(each.input, str):
                self._inputs[kernel.source.spelling(each.input.start, each.input.end)] = (each.input, each.length)

    def __bool__(self) -> bool:
        return bool(self.axes or self._inputs)

    def test(self, shape: str) -> str:
        """One comparison, since every thread makes it."""
        by_modulus: dict[int, list[str]] = defaultdict(list)
        rests = []
        for axis in self.axes:
            by_modulus[self._layout.variant.thread[AXES.index(axis)]].append(f"{shape}.block_{axis}")
        for text, (node, length) in self._inputs.items():
            element = node.type.element
            if element is None:
                by_modulus[length].append(f"unsigned({text})")
            elif element.kind is Kind.NUMBER and element.bytes:
                by_modulus[access_bytes(element.bytes * length)].append(f"::clangpass::low_bits({text})")
            else:
                rests.append(f"::clangpass::misalignment<{length}>({text})")
        for modulus, values in by_modulus.items():
            rests.append(f"({' | '.join(values)}) % {modulus}" if len(values) > 1 else f"{values[0]} % {modulus}")
        return f"({' | '.join(rests)}) == 0" if rests else "true"

    @property
    def may_well_fail(self) -> bool:
        """Allocations are aligned, but sizes and offsets are often odd."""
        return not all(node.type.element for node, _ in self._inputs.values())

    def multiples(self) -> frozenset[tuple[int, int]]:
        """Of the pointers among the parameters, in bytes."""
        found = set()
        for node, length in self._inputs.values():
            if isinstance(node, tree.Name) and node.type.kind is Kind.POINTER and node.type.element:
                size = (node.type.element.bytes or self._layout.generic_bytes) * length
                found.add((self._kernel.function.parameters.index(node.variable), access_bytes(size)))
        return frozenset(found)

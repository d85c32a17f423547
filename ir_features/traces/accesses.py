"""What each instruction's warps touched in global memory. emulator/runtime/device/coalescing.cpp counts it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ir_features.traces.origins import Origin

Spread = Literal["misaligned", "short pieces", "idle lanes", "strided", "scattered"]
"""How a warp's addresses lay, where it touched more sectors than it needed."""
_SPREADS: tuple[Spread, ...] = ("misaligned", "short pieces", "idle lanes", "strided", "scattered")
_KINDS = ("load", "store", "atomic")
_SITE = re.compile(r"'([^']*)'(?: \((.*):(\d+)\))?", re.S)


@dataclass
class Site:
    place: tuple[str, int]
    kind: str
    size: int
    """The bytes of one lane."""
    origin: Origin
    touched: int = 0
    needed: int = 0
    """The fewest sectors that could hold the bytes that each warp asked for."""
    wasted: Counter[Spread] = field(default_factory=Counter)
    stride: int = 0
    """The bytes between strided lanes, in the launch where they wasted most."""
    _stride_waste: int = 0

    def add(self, touched: int, needed: int, stride: int, wasted: Mapping[Spread, int]) -> None:
        self.touched += touched
        self.needed += needed
        self.wasted.update(wasted)
        self._stride_waste, self.stride = max((self._stride_waste, self.stride), (wasted["strided"], stride))


def read_origins(table: Mapping[str, Any]) -> dict[str, Origin]:
    return {text: Origin(tuple(map(tuple, arrays)), *flags) for text, (arrays, *flags) in table.items()}


def add_sites(sites: dict[str, Site], rows: Sequence[Any], origins: Mapping[str, Origin]) -> None:
    for text, kind, size, touched, needed, stride, wasted in rows:
        if text not in sites:
            match = _SITE.match(text)
            assert match
            instruction, file, line = match.groups("")
            sites[text] = Site((file, int(line or 0)), _KINDS[kind], size, origins.get(instruction, Origin()))
        sites[text].add(touched, needed, stride, dict(zip(_SPREADS, wasted, strict=True)))

"""A variant: how far to coarsen threads and blocks, in which layout, and whether the twin has a launch of its own."""

import re
from dataclasses import dataclass
from typing import Literal

from clangpass.support.errors import UsageError

Strategy = Literal["thread", "block"]
STRATEGIES: tuple[Strategy, ...] = ("thread", "block")
FACTORS = (1, 2, 4, 8, 16)
LAYOUTS = ("strided", "adjacent", "loop")
REMAP = "remap"
NAME_MARK = "_clangpass_"
PLAIN_MARK = f"plain{NAME_MARK}"
"""It starts the name of the namespace that has a respelt kernel's twins and types."""
"""Stands between a kernel's name and the variant, in the name of its twin."""
GENERATOR_VERSION = 1
"""Every timing records it. Raise it when a variant's code changes enough to change its speed."""

_FACTORS = re.compile(r"(thread|block):([0-9]{1,9})(?:x([0-9]{1,9}))?")


@dataclass(frozen=True)
class Variant:
    thread: tuple[int, int] = (1, 1)
    block: tuple[int, int] = (1, 1)
    layout: str | None = None
    remaps: bool = False
    """Its threads leave their blocks and lanes. Only such a twin may merge none."""

    @classmethod
    def parse(cls, text: str) -> "Variant":
        parts = [part.strip() for part in text.split(",")]
        remaps = parts[-1] == REMAP and bool(parts.pop())
        layout = parts.pop() if len(parts) > 1 and parts[-1] in LAYOUTS else None
        factors: dict[str, tuple[int, int]] = {}
        for part in parts:
            match = _FACTORS.fullmatch(part)
            if not match:
                raise UsageError(
                    f"bad variant {text!r}: expected thread:F, block:F or both, such as thread:4,block:2x2, "
                    f"optionally followed by one of {', '.join(LAYOUTS)}, and by {REMAP}, which may also stand alone"
                )
            if match[1] in factors:
                raise UsageError(f"bad variant {text!r}: {match[1]} is given twice")
            factors[match[1]] = (int(match[2]), int(match[3] or 1))
            if not set(factors[match[1]]) <= set(FACTORS):
                raise UsageError(f"bad variant {text!r}: factors are 1, 2, 4, 8 and 16")
        return cls(factors.get("thread", (1, 1)), factors.get("block", (1, 1)), layout, remaps)

    def factors(self, strategy: Strategy) -> tuple[int, int]:
        return self.thread if strategy == "thread" else self.block

    @property
    def strategies(self) -> tuple[Strategy, ...]:
        return tuple(strategy for strategy in STRATEGIES if self.factors(strategy) != (1, 1))

    @property
    def needed(self) -> tuple[Strategy, ...]:
        """The strategies that must be legal for it. There are none for `thread:1`, which is the original."""
        return STRATEGIES if self.remaps else self.strategies

    @property
    def copies(self) -> int:
        """Logical threads per physical thread."""
        return self.thread[0] * self.thread[1] * self.block[0] * self.block[1]

    def is_adjacent(self, strategy: Strategy) -> bool:
        """Strided threads keep a warp's accesses coalesced; adjacent blocks keep a block's data together."""
        return strategy == "block" if self.layout is None else self.layout != "strided"

    @property
    def identifier(self) -> str:
        """The variant as part of a C++ name: `thread4_block2x2`."""
        return str(self).replace(":", "").replace(",", "_")

    def __str__(self) -> str:
        parts = []
        for strategy in self.strategies:
            x, y = self.factors(strategy)
            parts.append(f"{strategy}:{x}" if y == 1 else f"{strategy}:{x}x{y}")
        if self.layout or not self.remaps:
            parts = parts or ["thread:1"]
        return ",".join([*parts, *([self.layout] if self.layout else []), *[REMAP] * self.remaps])

"""What the check is told, and what it answers."""

from dataclasses import dataclass
from typing import Literal

from clangpass.records.arguments import Argument
from clangpass.records.variant import Variant

Finding = Literal["same", "differs", "races", "ties", "rounds", "unknown"]
"""With "races", it differs in a launch in which the original's threads store different values to one place.
With "ties", the twin remaps, and the original's threads may count on running in step.
"""


@dataclass(frozen=True)
class Terms:
    """The launches that the hook may give to a twin."""

    variant: Variant
    even_split: bool = False
    whole_warps: bool = False
    alias_classes: tuple[str | None, ...] = ()
    """For each parameter. Pointers of one class may overlap. None is for one that may overlap no other."""
    elements: tuple[tuple[int, int], ...] = ()
    """For each parameter, the size and alignment of what it points to. The original's accesses need not show them."""
    members: tuple[Argument, ...] = ()
    """If there are any, those two are for these parts of the arguments instead."""


@dataclass(frozen=True)
class Verdict:
    finding: Finding
    detail: str = ""

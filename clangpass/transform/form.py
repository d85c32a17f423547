"""What interleaving a function gives."""

from dataclasses import dataclass

from clangpass.transform.clones import Clone
from clangpass.transform.code import Line
from clangpass.transform.fast_paths import Requirement
from clangpass.transform.traffic import Traffic


@dataclass(frozen=True)
class Interleaved:
    lines: list[Line]
    overlaps_loads: bool
    assumes_whole_warps: bool
    requirements: list[Requirement]
    """It is right only where the kernel's inputs meet these."""
    traffic: Traffic
    longest_run: int
    helpers: list[Clone]

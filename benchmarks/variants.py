"""The variants that a benchmark is built with, unless the user names some."""

import re
from pathlib import Path

from clangpass.records.variant import STRATEGIES, Variant
from predictor.candidates import CANDIDATES

LOOP_FORMS = tuple(f"{strategy}:{factor},loop" for strategy in STRATEGIES for factor in (2, 4, 8))
LAUNCH_VARIANT = Variant.parse("thread:2")
"""It keeps the grid, so the GPU has as little to do as for the original."""


def usual_variants(source: Path) -> list[Variant]:
    """A y factor does nothing for a kernel that has no y index, and would take half of its build."""
    reads_y = re.search(r"\b(thread|block)Idx\s*\.\s*y\b", source.read_text(errors="replace"))
    variants = map(Variant.parse, (*CANDIDATES, *LOOP_FORMS))
    return [variant for variant in variants if reads_y or variant.thread[1] == variant.block[1] == 1]

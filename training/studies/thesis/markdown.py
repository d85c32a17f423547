"""The experiments print Markdown, which the docs hold as it is."""

from collections.abc import Sequence

import numpy as np

from training.showing import shown


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """The first column names the row, and the others are figures."""
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return ["| " + " | ".join(shown(str(cell)).replace("|", "\\|") for cell in line) + " |" for line in lines] + [""]


def spread(values: Sequence[float], digits: int) -> str:
    """Of one figure for each seed: the mean, and the standard deviation where they differ."""
    mean = f"{np.mean(values):.{digits}f}"
    return f"{mean} ± {np.std(values, ddof=1):.{digits}f}" if np.ptp(values) > 1e-12 else mean


def seeds_and_cuts(seeds: Sequence[int], cuts: Sequence[str]) -> str:
    named = f"Seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}."
    return f"{named} Cut to save time: {'; '.join(cuts)}." if cuts else named

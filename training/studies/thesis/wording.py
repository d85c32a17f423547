"""How the experiments spell their figures and their settings."""

from collections.abc import Sequence

import numpy as np


def spread(values: Sequence[float], digits: int) -> str:
    """Of one figure for each seed: the mean, and the standard deviation where they differ."""
    mean = f"{np.mean(values):.{digits}f}"
    return f"{mean} ± {np.std(values, ddof=1):.{digits}f}" if np.ptp(values) > 1e-12 else mean


def seeds_and_cuts(seeds: Sequence[int], cuts: Sequence[str]) -> str:
    named = f"Seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}."
    return f"{named} Cut to save time: {'; '.join(cuts)}." if cuts else named

"""How speedups are distributed at each factor, as a table and as box plots: the thesis's Figures 5.3.1 to 5.3.4."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from training.showing import markdown_table, write_figure
from training.studies.thesis.cases import Floats
from training.studies.thesis.forms import ALONG_BOTH, ALONG_X, Form
from training.studies.thesis.times import Times

_PERCENTILES = {"Least": 0, "Lower quartile": 25, "Median": 50, "Upper quartile": 75, "Most": 100}

Distributions = Mapping[str, Floats]
"""By variant."""


def distributions(times: Times, form: Form) -> dict[str, Distributions]:
    """By the kernels' dimensions and the strategy, without those that have no times."""
    found = {}
    for dimensions, speedups, factors in (("1D", times.along_x, ALONG_X), ("2D", times.along_both, ALONG_BOTH)):
        for strategy, own in speedups.items():
            columns = zip(factors[1:], own.values.T[1:], strict=True)
            timed = {form.variant(strategy, each): column[~np.isnan(column)] for each, column in columns}
            found[f"{dimensions}-{strategy}"] = {variant: values for variant, values in timed.items() if len(values)}
    return {name: each for name, each in found.items() if each}


def tabulate(name: str, found: Distributions) -> str:
    rows = [
        [
            variant,
            len(values),
            *(f"{each:.2f}" for each in (values.mean(), *np.percentile(values, [*_PERCENTILES.values()]))),
        ]
        for variant, values in found.items()
    ]
    return markdown_table([name, "Kernels", "Mean", *_PERCENTILES], rows)


def draw(found: Distributions, title: str, axis: str, path: Path) -> None:
    figure = Figure(figsize=(6 + 0.2 * len(found), 5), layout="constrained")
    axes = figure.subplots()
    axes.boxplot(list(found.values()), showmeans=True)
    axes.set_xticks(range(1, len(found) + 1), list(found), rotation=90)
    axes.axhline(1, color="grey", linewidth=0.8)
    axes.set_yscale("log", base=2)
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.set_ylabel(axis)
    write_figure(figure, path)

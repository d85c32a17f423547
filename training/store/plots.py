"""The pictures of `corpus stats`."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from training.showing import shown, write_figure
from training.store.funnel import Funnel
from training.store.report import MOST_ROWS
from training.store.stats import Quality, Relation, Statistics

_BLUE, _ORANGE, _GREY = "#0072b2", "#e69f00", "#bbbbbb"
_STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 10}
_NAME_WIDTH = 32


def draw(found: Statistics, folder: Path) -> list[Path]:
    """The files that it wrote."""
    paths = []
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # of a name that the font cannot spell
        for name, figure in _figures(found):
            paths.append(folder / f"{name}.png")
            write_figure(figure, paths[-1])
    return paths


def _figures(found: Statistics) -> Iterator[tuple[str, Figure]]:
    yield "funnel", _funnel(found.funnel)
    if found.qualities:
        yield "breadth", _breadth(found)
    if varying := [each for each in found.qualities if each.univariate.names]:
        yield "richness", _richness(varying)
    if related := [each for each in found.relations if each.joint]:
        yield "information", _information(related)


def _funnel(funnel: Funnel) -> Figure:
    panels = {"Files": funnel.files, "Kernels": [*funnel.kernels, *funnel.timed]}
    heights = [len(each) for each in panels.values()]
    figure = Figure((11, 1.5 + 0.55 * sum(heights)), layout="constrained")
    for axes, (title, stages) in zip(figure.subplots(2, height_ratios=heights), panels.items(), strict=True):
        counts = [each.count for each in stages]
        _bars(axes, [each.name for each in stages], counts, color=_BLUE)
        lost = axes.barh(
            range(len(stages)), [sum(loss.count for loss in each.losses) for each in stages], left=counts, color=_GREY
        )
        reasons = [
            ", ".join(f"{loss.count:,} {loss.code}" for loss in each.losses[:3]) + ", ..." * (len(each.losses) > 3)
            for each in stages
        ]
        notes = [
            shown(f"{count:,}   (lost: {why})" if why else f"{count:,}")
            for count, why in zip(counts, reasons, strict=True)
        ]
        axes.bar_label(lost, notes, padding=4, fontsize=9)
        axes.set(title=title, xlim=(0, 2.2 * max(*counts, 1)), xticks=[])
        axes.spines.bottom.set_visible(False)
    return figure


def _breadth(found: Statistics) -> Figure:
    figure = Figure((11, 4.5), layout="constrained")
    growth, origins = figure.subplots(1, 2)
    deepest = found.qualities[0].depth
    growth.plot((0, deepest), (0, deepest), ":", color=_GREY, label="every kernel an event of its own")
    for quality, colour in zip(found.qualities, (_BLUE, _ORANGE), strict=False):
        growth.plot(*zip(*quality.growth, strict=True), "o-", color=colour, label=f"{quality.name} counts")
    growth.set(title="Breadth of ever larger subsets", xlabel="depth (kernels)", ylabel="breadth (events)")
    growth.legend()
    largest = found.origins[:MOST_ROWS]
    names = [each.name for each in largest]
    _bars(origins, names, [each.depth for each in largest], color=_GREY, label="depth")
    _bars(origins, names, [each.breadth for each in largest], color=_BLUE, height=0.4, label="breadth")
    origins.set(title="By origin, over static counts", xlabel="kernels, and events", ylim=(max(len(names), 4), -1))
    origins.legend(loc="lower right")
    return figure


def _richness(qualities: list[Quality]) -> Figure:
    """As Dash's figures 7.1 and 7.2."""
    figure = Figure((11, 3.8 * len(qualities)), layout="constrained")
    for row, quality in zip(figure.subplots(len(qualities), 2, squeeze=False), qualities, strict=True):
        methods = {"principal components": quality.principal, "univariate features": quality.univariate}
        for axes, (method, richness) in zip(row, methods.items(), strict=True):
            series = {"explained variance (share)": richness.explained_variance, "entropy (bits)": richness.entropy}
            for (label, values), colour in zip(series.items(), (_BLUE, _ORANGE), strict=True):
                changes = np.diff(values, prepend=0)
                added = np.flatnonzero(changes > 0)
                axes.scatter(added + 1, changes[added], s=12, color=colour, label=label)
            axes.set(title=f"Richness of the {quality.name} counts", xlabel=method, yscale="log")
            axes.set_ylabel("change from one more")
            axes.yaxis.set(major_formatter="{x:g}", minor_formatter="")
            axes.legend()
    return figure


def _information(relations: list[Relation]) -> Figure:
    figure = Figure((11, 4.2 * len(relations)), layout="constrained")
    for panel, relation in zip(figure.subfigures(len(relations), squeeze=False)[:, 0], relations, strict=True):
        assert relation.joint
        panel.suptitle(shown(f"Mutual information with {relation.title} ({sum(relation.labels.values()):,} kernels)"))
        single, by_label = panel.subplots(1, 2)
        best = dict(relation.features[:MOST_ROWS])
        _bars(single, list(best), [each.total for each in best.values()], color=_BLUE, label="found")
        _bars(
            single, list(best), [each.by_chance for each in best.values()], color=_GREY, height=0.4, label="by chance"
        )
        single.set(title=f"Single features, of the labels' {relation.entropy:.2f} bits", xlabel="bits")
        single.margins(x=0.3)
        single.legend(loc="lower right")
        labels = (f"{name} ({count:,})" for name, count in relation.labels.items())
        shares = sorted(zip(relation.joint.by_label, labels, strict=True), reverse=True)[:MOST_ROWS]
        _bars(by_label, [name for _, name in shares], [bits for bits, _ in shares], color=_BLUE)
        joint = f"{relation.joint.total:.2f} bits, {relation.joint.by_chance:.2f} by chance"
        by_label.set(title=f"All instruction shares, by label\n{joint}", xlabel="bits")
    return figure


def _bars(axes: Any, names: Sequence[str], values: Sequence[float], **style: object) -> None:
    """From the top down."""
    axes.barh(range(len(names)), values, **style)
    axes.set_yticks(range(len(names)), [textwrap.fill(shown(each), _NAME_WIDTH, max_lines=3) for each in names])
    axes.yaxis.set_inverted(True)

"""Plots the CNN's features with t-SNE."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.manifold import TSNE

from predictor.traffic import PATTERNS
from training.showing import write_figure
from training.studies.traffic.samples import Sample, labels_of

_MOST_POINTS = 900
_COLOURS = ("#0072b2", "#d55e00", "#cc79a7", "#56b4e9", "#009e73", "#e69f00", "#7b3294", "#000000", "#999999")


def draw_features(samples: Sequence[Sample], features: NDArray[np.float32], path: Path, seed: int) -> None:
    """`features` are those of a network that was trained without fold 0."""
    shown = np.random.default_rng(seed).permutation(len(samples))[:_MOST_POINTS]
    points = TSNE(perplexity=min(30, len(shown) // 3), random_state=seed).fit_transform(features[shown])
    labels, is_held = labels_of(samples)[shown], np.array([samples[each].family.fold == 0 for each in shown])
    figure = Figure(figsize=(7, 4.4), layout="constrained")
    axes = figure.subplots()
    for label, (pattern, colour) in enumerate(zip(PATTERNS, _COLOURS, strict=True)):
        seen, held = points[(labels == label) & ~is_held], points[(labels == label) & is_held]
        axes.scatter(seen[:, 0], seen[:, 1], s=9, color=colour, linewidths=0, label=pattern)
        axes.scatter(held[:, 0], held[:, 1], s=22, color=colour, linewidths=0.8, marker="x")
    axes.set(xticks=[], yticks=[], title="t-SNE of the CNN's features; crosses are unseen families")
    figure.legend(loc="outside right center", frameon=False, markerscale=2.5)
    write_figure(figure, path, dpi=90)

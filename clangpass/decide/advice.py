"""Asks the model which of a compiled kernel's twins runs at each launch on each GPU."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from clangpass.decide.advisor import Advisor, Question, Scores
from clangpass.decide.launches import SHOWN_WAVES, WAVES, Cell, Conditions, likeliest
from clangpass.records.chart import Advice, Picks
from clangpass.records.variant import Variant
from predictor.candidates import CANDIDATES
from predictor.gpus import Gpu


class Compiled(NamedTuple):
    """A kernel as one architecture has it."""

    gpus: tuple[Gpu, ...]
    features: dict[str, float] | None
    twins: Mapping[Variant, Conditions]


def advise(advisor: Advisor, question: Question, compiled: Sequence[Compiled], gpus: tuple[Gpu, ...]) -> Advice:
    """A gain is stated only where it is taken: at the likeliest launch that runs a twin, on the first such GPU."""
    weights, scores, picks = question.launches.weights, dict[Gpu, Scores](), dict[Gpu, Picks]()
    for each in compiled:
        own = advisor.scores(question, each.gpus, each.features)
        scores |= dict.fromkeys(each.gpus, own)
        picks |= advisor.pick(own, each.twins)

    def pick_at(gpu: Gpu, cell: Cell) -> Variant | None:
        return picks[gpu].first[int(np.ravel_multi_index(cell, weights.shape))] if gpu in picks else None

    asked, typical = [each for each in gpus if each in picks], likeliest(weights)
    gpu = next((each for each in asked if any(picks[each].first)), asked[0])
    runs_twin = np.reshape([each is not None for each in picks[gpu].first], weights.shape)
    cell = likeliest(weights * runs_twin) if runs_twin.any() else typical
    speedups, lows = (each[scores[gpu].gpus.index(gpu)] for each in scores[gpu].estimates)
    by_waves = speedups[cell[:-1]][[*map(list(WAVES).index, SHOWN_WAVES)]].T.round(3)
    return Advice(
        {each.sm: own for each, own in picks.items()},
        {each.sm: pick_at(each, typical) for each in gpus},
        gpu.sm,
        tuple(cell),
        pick_at(gpu, cell),
        dict(zip(CANDIDATES, speedups[cell].tolist(), strict=True)),
        dict(zip(CANDIDATES, lows[cell].tolist(), strict=True)),
        dict(zip(CANDIDATES, by_waves.tolist(), strict=True)),
        advisor.margin(gpu),
        advisor.model.metadata.labels,
    )

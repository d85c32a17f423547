"""How far real kernels lie from generated ones, in features and in tokens.

One extreme kernel widens a range, so distances to the nearest generated kernel are given too. Their unit is the real
kernels' spread, which no change to the generator moves.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ir_features.static import FEATURE_NAMES
from predictor import vocabulary
from predictor.query import REGISTERS
from predictor.tokens import SEQUENCE_LENGTH, tokenize
from training.errors import TrainingError
from training.kernels.sample import Sample
from training.showing import table

Matrix = NDArray[np.float64]

_NAMES = (*FEATURE_NAMES, REGISTERS)
_LEAST_SPREAD = 0.25
"""In logarithms. A feature that hardly varies among the real kernels would otherwise outweigh the rest."""
_PHRASE = 4
_SHOWN = 8
_OWN_NAMES = dict.fromkeys(vocabulary.VARIABLES, "a") | dict.fromkeys(vocabulary.FUNCTIONS, "A")


def range_report(generated: Sequence[Sample], real: Sequence[Sample]) -> str:
    if len(generated) < 2 or not real:
        raise TrainingError("comparing ranges takes at least two generated kernels and one real one")
    ours, theirs = (
        np.array([[sample.features[name] for name in _NAMES] for sample in side]) for side in (generated, real)
    )
    outside = (theirs < ours.min(axis=0)) | (theirs > ours.max(axis=0))
    token_rows, unseen = _tokens(generated, real)
    rows = [("Every feature inside the generated range", f"{1 - outside.any(axis=1).mean():.1%}")]
    lines = [f"{len(real):,} real kernels against {len(generated):,} generated ones"]
    lines += table([*rows, *_distances(ours, theirs), *token_rows], "<>")
    if outside.any():
        lines += ["Features that fall outside most often", *_strays(ours, theirs, outside)]
    if unseen:
        commonest = (f"{token} ({kernels})" for token, kernels in unseen.most_common(_SHOWN))
        lines.append(f"Tokens never generated, and how many kernels have them: {', '.join(commonest)}")
    return "\n".join(lines)


def _strays(ours: Matrix, theirs: Matrix, outside: NDArray[np.bool_]) -> list[str]:
    counts = outside.sum(axis=0)
    columns = [each for each in np.argsort(-counts, kind="stable")[:_SHOWN] if counts[each]]
    rows = [(_NAMES[each], str(counts[each]), _span(ours[:, each]), _span(theirs[:, each])) for each in columns]
    return table([("Feature", "Kernels", "Generated", "Real"), *rows], "<>>>")


def _span(values: Matrix) -> str:
    return f"{values.min():.5g} to {values.max():.5g}"


def _distances(ours: Matrix, theirs: Matrix) -> list[tuple[str, str]]:
    ours, theirs = np.log1p(ours), np.log1p(theirs)
    spread = np.maximum(theirs.std(axis=0), _LEAST_SPREAD)
    ours, theirs = ours / spread, theirs / spread
    across, among = _nearest(theirs, ours, rank=0), _nearest(ours, ours, rank=1)
    return [
        (
            f"{subject} to the nearest {other}: median, 90th percentile",
            "{:.2f}, {:.2f}".format(*np.quantile(each, (0.5, 0.9))),
        )
        for subject, other, each in (("Real", "generated kernel", across), ("Generated", "other one", among))
    ]


def _nearest(points: Matrix, others: Matrix, rank: int) -> Matrix:
    """The root mean square over the features. Among its own kind, a point's nearest has rank 1."""
    return np.array([np.sqrt(np.partition(((others - each) ** 2).mean(axis=1), rank)[rank]) for each in points])


def _tokens(generated: Sequence[Sample], real: Sequence[Sample]) -> tuple[list[tuple[str, str]], Counter[str]]:
    """Also how many real kernels have each token that no generated one has."""
    ours, theirs = ([tokenize(sample.source) for sample in side] for side in (generated, real))
    longest = max(map(len, ours))
    longer = np.mean([len(each) > longest for each in theirs])
    ours, theirs = ([each[:SEQUENCE_LENGTH] for each in side] for side in (ours, theirs))
    known = {token for each in ours for token in each}
    phrases = {phrase for each in ours for phrase in _phrases(each)}
    novelty = [np.mean([phrase not in phrases for phrase in _phrases(each)]) for each in theirs]
    rows = [
        ("With a token that was never generated", f"{np.mean([not known.issuperset(each) for each in theirs]):.1%}"),
        (f"Runs of {_PHRASE} tokens never generated, mean share of a kernel", f"{np.mean(novelty):.1%}"),
        (f"Longer than any generated kernel ({longest:,} tokens)", f"{longer:.1%}"),
    ]
    return rows, Counter(token for each in theirs for token in sorted(set(each) - known))


def _phrases(tokens: list[str]) -> list[tuple[str, ...]]:
    """Whatever the variables are called."""
    plain = [_OWN_NAMES.get(each, each) for each in tokens]
    return [tuple(plain[start : start + _PHRASE]) for start in range(len(plain) - _PHRASE + 1)]

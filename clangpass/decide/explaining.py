"""Finds what moves a score, by asking the model again without each line of the source and each feature."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from clangpass.analysis.facts import Facts
from clangpass.analysis.remapping import tie_to_launch
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.analysis.workload.estimate import workload_of
from clangpass.decide.advisor import Advisor
from clangpass.decide.kernel_text import spans_of, text_of
from clangpass.decide.launches import SHOWN_WAVES
from clangpass.frontend.tree import Kernel
from clangpass.records.decision import Decision, Explanation, Influence
from predictor.candidates import CANDIDATES
from predictor.model import Query
from predictor.tokens import SEQUENCE_LENGTH, tokenize

_BRACES = ("{", "}")


def explain(advisor: Advisor, kernel: Kernel, decision: Decision, asked: Query, sizes: Sequence[Query]) -> Explanation:
    """Of the twin that runs at that launch, or else of the legal one that comes nearest.

    Lines are judged without the features, as when twins are chosen, since those would still tell of the line.
    """
    facts = Facts(kernel, IndexReads())
    legal = advisor.candidates(decision.legal, is_2d=asked.block[1] > 1, may_remap=not tie_to_launch(facts))
    variant = decision.scored_variant or max(legal, key=lambda each: decision.scores[str(each)])
    sizes = [each for each in sizes if each.waves in SHOWN_WAVES]
    tokens, features = tokenize(text_of(kernel)), asked.features
    query = replace(asked, features=None)

    def scores(seen: list[str], *queries: Query) -> list[float]:
        return list(advisor.model.estimate(seen, queries).speedups[:, CANDIDATES.index(str(variant))].tolist())

    lines, body = [], tokens.index("{")
    for (file, line), (hidden, spans) in _lines_of(kernel).items():
        kept = [each for index, each in enumerate(tokens) if index < body or index not in hidden or each in _BRACES]
        if len(kept) < len(tokens):
            effort = query.effort and query.effort._replace(traits=workload_of(facts, hidden=spans).traits)
            (without,) = scores(kept, replace(query, effort=effort))
            lines.append(Influence(f"{os.path.normpath(file)}:{line}", _line_in(file, line), without))
    known = {name: value for name, value in (features or {}).items() if value}
    zeroed = (replace(asked, features={**(features or {}), name: 0}) for name in known)
    whole, *withouts = scores(tokens, asked, *zeroed)
    influences = (Influence(name, f"{known[name]:.3g}", each) for name, each in zip(known, withouts, strict=True))
    (from_tokens,) = scores(tokens, query)
    by_waves = scores(tokens, *sizes)
    return Explanation(
        str(variant),
        from_tokens,
        _ranked(lines, from_tokens),
        whole if features else None,
        _ranked(influences, whole),
        {round(each.waves): score for each, score in zip(sizes, by_waves, strict=True)},
    )


def _lines_of(kernel: Kernel) -> dict[tuple[str, int], tuple[set[int], list[range]]]:
    """The tokens and offsets of those that the model reads. A line's tokens are what it adds to the text before it."""
    found: dict[tuple[str, int], tuple[set[int], list[range]]] = defaultdict(lambda: (set(), []))
    text, count = "", 0
    for start, end in spans_of(kernel):
        for line in re.compile(r"[^\n]+").finditer(kernel.source.text, start, end):
            text += f"{line[0]}\n"
            before, count = count, len(tokenize(text))
            position = kernel.source.position(line.start())
            tokens, spans = found[position.file, position.line]
            tokens.update(range(before, count))
            spans.append(range(*line.span()))
            if count >= SEQUENCE_LENGTH:
                return found
    return found


def _line_in(file: str, line: int) -> str:
    try:
        data = Path(file).read_bytes().splitlines()[line - 1]
    except (OSError, IndexError):
        return ""
    text = " ".join(data.decode("utf-8-sig", errors="replace").split())
    return "".join(each if each.isprintable() else "?" for each in text)


def _ranked(influences: Iterable[Influence], score: float) -> list[Influence]:
    return sorted(influences, key=lambda each: abs(math.log(each.without / score)), reverse=True)

"""What `analyze --explain` prints."""

from collections.abc import Iterator

from clangpass.records.decision import Decision, Explanation, Influence

_SHOWN = 5
_LEAST_CHANGE = 0.005
_WIDEST = 70


def explanation_lines(decision: Decision) -> Iterator[str]:
    if not (explained := decision.explanation):
        return
    score, low = decision.scores[explained.variant], decision.lows[explained.variant]
    yield f"  {explained.variant} at {decision.scored_launch}, as the model estimates it:"
    yield f"    predicted {score:.2f}x, where a twin needs {decision.margin:.2f}x"
    yield f"    lower bound {low:.2f}x, where a twin needs 1.00x"
    yield "    by waves: " + ", ".join(f"{each:.2f}x at {waves}" for waves, each in explained.by_waves.items())
    yield from _table("from the source alone", "without", explained.from_tokens, explained.lines)
    if explained.with_features:
        yield from _table(
            "with features of the compiled code", "with zero for", explained.with_features, explained.features
        )


def _table(title: str, change: str, score: float, influences: list[Influence]) -> Iterator[str]:
    shown = [each for each in influences[:_SHOWN] if abs(each.without - score) >= _LEAST_CHANGE]
    yield f"    {title} {score:.2f}x, " + (f"and {change}:" if shown else "which no one of them moves")
    width = max((len(each.place) for each in shown), default=0)
    for each in shown:
        content = each.content if len(each.content) <= _WIDEST else f"{each.content[: _WIDEST - 3]}..."
        yield f"      {each.without:.2f}x  {each.place:{width}}  {content}".rstrip()


def explanation_json(explained: Explanation) -> dict[str, object]:
    return {
        "variant": explained.variant,
        "from_tokens": round(explained.from_tokens, 3),
        "with_features": explained.with_features and round(explained.with_features, 3),
        "lines": [{"line": place, "text": text, "without": round(score, 3)} for place, text, score in explained.lines],
        "features": [
            {"name": name, "value": float(value), "without": round(score, 3)}
            for name, value, score in explained.features
        ],
        "by_waves": {str(waves): round(each, 3) for waves, each in explained.by_waves.items()},
    }

"""How far the comparisons have come, and the table of their results."""

from collections.abc import Iterator, Sequence

from clangpass.records.notes import Note
from clangpass.records.profile import ORIGINAL, Entry
from clangpass.tools.tune.building import is_tuned
from clangpass.tools.tune.times import Series
from clangpass.tools.tune.verdict import judge

_NEGLIGIBLE_SHARE = 0.01
_MOST_ROWS = 40
_WIDEST_NAME = 48


def unsettled(entries: Sequence[Entry]) -> list[Entry]:
    """Those that more runs could change, and that take enough of the time to be worth them."""
    least = _NEGLIGIBLE_SHARE * sum(map(_time, entries))
    return [each for each in entries if _time(each) >= least and not judge(each.trials).is_settled]


def table(entries: Sequence[Entry]) -> Iterator[str]:
    for gpu in sorted({each.subject.gpu for each in entries}):
        own = sorted((each for each in entries if each.subject.gpu == gpu), key=_time, reverse=True)
        if gpu.clock == "measured":
            yield f"Measured on {gpu.name}:"
        else:
            yield f"Estimated on {gpu.name}. These are a CPU's times, and say nothing of a GPU's:"
        head = ("kernel", "launch", "launches", "original", "use", f"{gpu.clock} speedup")
        rows = [head, *map(_row, own[:_MOST_ROWS])]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        yield from ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        if len(own) > _MOST_ROWS:
            yield f"  and {len(own) - _MOST_ROWS} that take less time, in the profile"


def not_timed(notes: Sequence[Note], found: Sequence[Series]) -> Iterator[str]:
    timed = {each.subject.kernel.name for each in found if each.samples}
    launched = {each.subject.kernel.name for each in found}
    for note in notes:
        if not is_tuned(note):
            yield note.remark
        elif note.name not in timed:
            cause = "no twin fits its launches" if note.name in launched else "no launch of it passed the hook"
            yield f"{note.file}:{note.line}: kernel '{note.name}' was not timed: {cause}"


def _time(entry: Entry) -> float:
    return sum(trial.launches * trial.original_us for trial in entry.trials)


def _row(entry: Entry) -> tuple[str, ...]:
    verdict, title = judge(entry.trials), entry.subject.kernel.title
    launches = sum(trial.launches for trial in entry.trials)
    if entry.use != verdict.use:
        result = "as edited"
    elif verdict.winner:
        result = f"{verdict.winner.speedup:.2f}x, at least {verdict.winner.low:.2f}x"
    elif verdict.use == ORIGINAL:
        result = "no twin gains" if verdict.is_settled else "no gain exceeds the noise"
    else:
        result = "too few launches of like length to compare"
    name = title if len(title) <= _WIDEST_NAME else f"{title[: _WIDEST_NAME - 3]}..."
    time = f"{_time(entry) / max(launches, 1):.1f} us"
    return name, str(entry.subject.shape), str(launches), time, entry.use or "the model's choice", result

"""Counts what became of compiles and kernels. A count may be lost, but it never delays or fails a build."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from clangpass.support.cache.store import size_limit
from ir_features.cache_root import cache_root
from ir_features.files import locked, replacing

Group = Literal["sources", "fallbacks", "kernels", "left_alone"]
GROUPS: tuple[Group, ...] = ("sources", "fallbacks", "kernels", "left_alone")
FORMAT_VERSION = 1
_MAX_REASONS, _MAX_REASON_LENGTH = 100, 200
_FILE = "statistics.json"
_LOCK_SECONDS = 0.5


def count(events: Iterable[tuple[Group, str]]) -> None:
    if not size_limit():
        return
    with suppress(OSError):
        cache_root().mkdir(parents=True, exist_ok=True)
        with locked(cache_root() / "statistics.lock", _LOCK_SECONDS), replacing(cache_root() / _FILE) as partial:
            totals = read()
            for group, name in events:
                reason = name[:_MAX_REASON_LENGTH]
                totals[group][reason if reason in totals[group] or len(totals[group]) < _MAX_REASONS else "other"] += 1
            partial.write_text(json.dumps({"version": FORMAT_VERSION, **totals}))


def read() -> dict[Group, Counter[str]]:
    """A damaged file counts as none."""
    try:
        found = json.loads((cache_root() / _FILE).read_text())
        return {group: Counter({name: int(each) for name, each in found[group].items()}) for group in GROUPS}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return {group: Counter() for group in GROUPS}


def reset() -> None:
    (cache_root() / _FILE).unlink(missing_ok=True)

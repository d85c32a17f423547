"""Tells which twins have merged or shared accesses, and so whether a run has tested that code at all."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

_KERNEL = re.compile(r"\dkernel(\d+)(_clangpass_)?")
_ACCESS = re.compile(r"\b(ld|st)\.global[\w.:]*?(?:\.v(\d))?\.[a-z](\d+)\s")


def wide_accesses(ptx: str) -> dict[int, list[str]]:
    """By case: the kinds of access of which the twin has a wider one than any of the original's."""
    widest: dict[tuple[int, str, bool], int] = defaultdict(int)
    for entry in re.split(r"\.(?:entry|func)\b", ptx)[1:]:
        if kernel := _KERNEL.search(entry.partition("(")[0]):
            for kind, lanes, bits in _ACCESS.findall(entry):
                key = int(kernel[1]), kind, bool(kernel[2])
                widest[key] = max(widest[key], int(lanes or 1) * int(bits))
    found = defaultdict(list)
    for (number, kind, is_twin), bits in widest.items():
        if is_twin and bits > widest.get((number, kind, False), bits):
            found[number].append("wide_loads" if kind == "ld" else "wide_stores")
    return found


def saved_accesses(originals: Iterable[Mapping[str, Any]], twins: Iterable[Mapping[str, Any]]) -> dict[int, list[str]]:
    """By case: the kinds of access of which the twin made fewer, from the emulator's counts of the same launches."""
    saved: dict[tuple[int, str], int] = defaultdict(int)
    for sign, launches in ((1, originals), (-1, twins)):
        for launch in launches:
            if kernel := _KERNEL.search(launch["kernel"]):
                for kind in ("loads", "stores"):
                    saved[int(kernel[1]), kind] += sign * launch[f"global_{kind}"]
    found = defaultdict(list)
    for (number, kind), count in saved.items():
        found[number] += [f"fewer_{kind}"] * (count > 0)
    return found

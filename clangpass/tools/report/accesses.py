"""Gathers a trace's instructions into the accesses of the source, and says why one touches more than it needs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from clangpass.tools.harness.layout import Signature
from clangpass.tools.report.data import Access, AccessAfter, Pointer
from ir_features.symbols import demangle
from ir_features.traces.accesses import Site, Spread
from ir_features.traces.origins import Array

MAX_ACCESSES = 60
_TOLERATED = 1.1
"""An array's edges waste a few sectors in any kernel."""
_NOTABLE_FALL = 0.8
_LARGEST_STRUCT = 64
"""Where the type does not tell, a constant stride beyond this is taken to be a row."""
_BY_DATA = "indexed by data"
_CAUSES: dict[Spread, str] = {
    "misaligned": "misaligned",
    "short pieces": "short rows",
    "idle lanes": "idle lanes",
    "scattered": "scattered",
}


class _Key(NamedTuple):
    """Unrolling makes several instructions of one access, and the lines of PTX tell no more than this."""

    file: str
    line: int
    kind: str
    arrays: tuple[Array, ...]


def pointers_of(signature: Signature) -> dict[Array, Pointer]:
    return {
        (number, slot.offset): Pointer(slot.path, slot.target.size, len(slot.target.slots) > 1)
        for number, parameter in enumerate(signature.parameters)
        for slot in parameter.layout.slots
        if slot.target
    }


class Accesses:
    """`shown` gives a file's one spelling."""

    def __init__(self, sites: Iterable[Site], shown: Callable[[str], str]) -> None:
        self._shown = shown
        self._sites: dict[_Key, list[Site]] = defaultdict(list)
        for site in sites:
            self._sites[self._key(site, is_twin=False)].append(site)
        self._after: dict[str, dict[_Key, int]] = {}

    def compare(self, name: str, of_twins: Iterable[Site], of_original: Iterable[Site] = ()) -> None:
        """With the same work, done by twins or partly by them. An access that is in doubt gets no figure."""
        touched, in_doubt = dict.fromkeys(self._sites, 0), set[_Key]()
        for sites, is_twin in ((of_twins, True), (of_original, False)):
            for site in sites:
                found = self._counterparts(self._key(site, is_twin=is_twin))
                if len(found) == 1:
                    touched[found[0]] += site.touched
                else:
                    in_doubt.update(found)
        self._after[name] = self._shared_out({key: count for key, count in touched.items() if key not in in_doubt})

    def _shared_out(self, touched: dict[_Key, int]) -> dict[_Key, int]:
        """One wide access of a twin may serve several lines. Each gets the part that it had in the original."""
        served: dict[_Key, list[_Key]] = defaultdict(list)
        for key in (each for each in touched if each.arrays and not touched[each]):
            if others := [
                each for each in touched if touched[each] and (each.kind, each.arrays) == (key.kind, key.arrays)
            ]:
                served[_nearest(others, key)].append(key)
        for server, keys in served.items():
            before = {key: sum(each.touched for each in self._sites[key]) for key in (server, *keys)}
            parts = {key: touched[server] * before[key] // sum(before.values()) for key in keys}
            touched |= {server: touched[server] - sum(parts.values()), **parts}
        return touched

    def rows(self, pointers: Mapping[Array, Pointer], *, is_invented: bool) -> list[Access]:
        """Those that waste most, in the order of the source. Invented indices are orderly, and real ones may not be."""
        rows = []
        for key, sites in self._sites.items():
            row = self._row(key, sites, pointers)
            may_waste = is_invented and not row.cause and any(each.origin.is_data for each in sites)
            rows.append(replace(row, cause=_BY_DATA) if may_waste else row)
        rows.sort(key=lambda each: (each.needed - each.touched, -each.touched))
        return sorted(rows[:MAX_ACCESSES], key=lambda each: (each.file, each.line, each.kind, each.array))

    def _key(self, site: Site, *, is_twin: bool) -> _Key:
        """A twin has one more parameter, before the others."""
        (file, line), arrays = site.place, site.origin.arrays
        arrays = tuple((each - is_twin if isinstance(each, int) else each, offset) for each, offset in arrays)
        return _Key(self._shown(file) if line else "", line, site.kind, arrays)

    def _counterparts(self, own: _Key) -> list[_Key]:
        """A twin may make an access on another line, as when it stores a sum after its loop."""
        if own in self._sites:
            return [own]
        of_kind = [each for each in self._sites if each.kind == own.kind]
        if found := [each for each in of_kind if set(each.arrays) & set(own.arrays)]:
            return [_nearest(found, own)]
        possible = [each for each in of_kind if not (each.arrays and own.arrays)]
        return [each for each in possible if (each.file, each.line) == (own.file, own.line)] or possible

    def _row(self, key: _Key, sites: list[Site], pointers: Mapping[Array, Pointer]) -> Access:
        touched, needed = sum(each.touched for each in sites), sum(each.needed for each in sites)
        arrays = [each for each in key.arrays if each in pointers] or key.arrays
        names = " or ".join(pointers[each].name if each in pointers else _unnamed(each) for each in arrays)
        cause, stride = None, None
        if touched > _TOLERATED * needed:
            cause, stride = _cause(sites, pointers.get(arrays[0]) if arrays else None)
        after = {
            name: AccessAfter(counts[key], _outcome(counts[key], touched, needed))
            for name, counts in self._after.items()
            if key in counts
        }
        return Access(key.file, key.line, key.kind, names, touched, needed, cause, stride, after)


def _nearest(keys: list[_Key], own: _Key) -> _Key:
    return min(keys, key=lambda each: (each.file != own.file, abs(each.line - own.line)))


def _unnamed(array: Array) -> str:
    owner, offset = array
    if isinstance(owner, str):
        return demangle(owner)
    return f"argument {owner + 1}{f', at byte {offset}' if offset else ''}"


def _cause(sites: list[Site], pointer: Pointer | None) -> tuple[str, int | None]:
    """The one that wastes most, and the bytes between lanes if it has a stride."""
    wasted: Counter[tuple[str, int | None]] = Counter()
    for site in sites:
        for spread, count in site.wasted.items():
            if site.origin.is_data and spread not in ("misaligned", "idle lanes"):
                wasted[_BY_DATA, None] += count
            elif spread == "strided":
                wasted[_strided(site, pointer), site.stride] += count
            else:
                wasted[_CAUSES[spread], None] += count
    return wasted.most_common(1)[0][0]


def _strided(site: Site, pointer: Pointer | None) -> str:
    if pointer and pointer.element_bytes == site.stride:
        return "a struct apart"
    if site.origin.is_by_rows or site.stride > _LARGEST_STRUCT:
        return "a row apart"
    return "a struct apart" if not pointer or pointer.is_struct else "elements apart"


def _outcome(after: int, before: int, needed: int) -> str:
    if after > _TOLERATED * before:
        return "worse"
    if before > _TOLERATED * needed and after <= _TOLERATED * needed:
        return "mended"
    return "better" if after <= _NOTABLE_FALL * before else "same"

"""Counts a second run of the program, with its twins, under the kernels of the first."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clangpass.records.variant import Variant
from clangpass.tools.report.dynamic import Tally, Work
from ir_features.emulator.twins import is_numbered_after, signatures_of_original, variant_in
from ir_features.symbols import lasting_name
from ir_features.traces.records import TraceReader

ORIGINAL = "the original"
_TEMPLATE_ARGUMENTS = re.compile(r"^void (.*?)<.*>(?=\()")


class Code(NamedTuple):
    """Static kernels of several files may have one name."""

    name: str
    digest: str

    @classmethod
    def of(cls, launch: Mapping[str, Any]) -> "Code":
        return cls(lasting_name(launch["kernel"]), launch["trace"]["code"])


@dataclass
class Launches:
    work: Work = field(default_factory=Work)
    by_variant: Counter[str] = field(default_factory=Counter)
    least_threads: int = 0
    most_threads: int = 0
    """Logical ones. A twin's launch is rounded up."""

    def add(self, launch: Mapping[str, Any], variant: str | None, reader: TraceReader) -> None:
        self.work.add(launch, reader)
        self.by_variant[variant or ORIGINAL] += 1
        merged = Variant.parse(variant) if variant else Variant()
        self.least_threads += _least_threads(launch["grid"], launch["block"], merged)
        self.most_threads += launch["threads"] * merged.copies

    def are_those_of(self, first: Tally) -> bool:
        return self.by_variant.total() == first.launches and self.least_threads <= first.threads <= self.most_threads


def _least_threads(grid: list[int], block: list[int], variant: Variant) -> int:
    """Along each axis, the last block or thread may have only one copy at work."""
    sizes, factors = (*grid, *block), (*variant.block, 1, *variant.thread, 1)
    pairs = zip(grid, block, strict=True) if variant.remaps else zip(sizes, factors, strict=True)
    return math.prod((size - 1) * factor + 1 for size, factor in pairs)


class AsBuilt:
    def __init__(self, first_run: Mapping[Code, Tally]) -> None:
        self._places = {code: set(each.trace.places) for code, each in first_run.items() if each.trace}
        self._reader = TraceReader()
        self._originals: dict[Code, Code | None] = {}
        self.launches: dict[Code, Launches] = defaultdict(Launches)

    def add(self, launch: Mapping[str, Any]) -> None:
        code, variant = Code.of(launch), variant_in(launch["kernel"])
        if code not in self._originals:
            self._reader.blank(launch)  # only the first launch describes its code, and namesakes may share that
            self._originals[code] = self._original_of(launch) if variant else code
        if original := self._originals[code]:
            self.launches[original].add(launch, variant, self._reader)

    def _original_of(self, twin: Mapping[str, Any]) -> Code | None:
        """None if in doubt. A twin has its original's lines, and a specialisation's has no template arguments."""
        names = set(map(lasting_name, signatures_of_original(lasting_name(twin["kernel"]))))
        found = [each for each in self._places if {each.name, _TEMPLATE_ARGUMENTS.sub(r"\1", each.name)} & names]
        found += (each for each in self._places if is_numbered_after(twin["kernel"], each.name))
        if len(found) > 1:
            own = set(self._reader.blank(twin).places)
            shared = {each: len(self._places[each] & own) for each in found}
            found = [each for each in found if shared[each] == max(shared.values())]
        return found[0] if len(found) == 1 else None

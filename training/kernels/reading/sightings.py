"""The kernels that a file defines, paired with their entries in PTX, and given their hashes."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from clangpass.frontend.fingerprint import Fingerprint
from clangpass.tools.harness.signatures import split_name
from ir_features.symbols import demangle
from training.kernels.reading.outline import Declaration, Outline
from training.kernels.reading.renaming import Renamer


@dataclass(frozen=True)
class Sighting:
    name: str
    path: str
    line: int
    hash: str | None
    """None if nvcc made no code for it."""
    digest: str
    """As in a profile."""


class FileKernels:
    def __init__(self, outline: Outline) -> None:
        self._unit, self._renamer = outline.unit, Renamer(outline)
        self.written = [each for each in outline.declarations if each.is_kernel]
        self._digest = functools.cache(lambda kernel: Fingerprint(outline.unit, kernel.cursor).written())
        self._by_name: dict[str, list[Declaration]] = defaultdict(list)
        self._by_symbol = {demangle(each.cursor.mangled_name): each for each in self.written if not each.is_template}
        for each in self.written:
            self._by_name[each.qualified_name].append(each)

    def overload_number(self, kernel: Declaration) -> int:
        return self._by_name[kernel.qualified_name].index(kernel)

    def in_build(self, entries: list[str]) -> Iterator[tuple[Sighting, Declaration, str]]:
        """In the order of the source. Entries of libraries' kernels are left out."""
        found = defaultdict(list)
        for entry in entries:
            if candidates := self._candidates(entry):
                found[candidates[0]].append((self.sighting(candidates, entry), entry))
        for kernel in self.written:
            for sighting, entry in found[kernel] or [(self.sighting([kernel], None), "")]:
                yield sighting, kernel, entry

    def sighting(self, candidates: list[Declaration], entry: str | None) -> Sighting:
        kernel = candidates[0]
        position = self._unit.source.position(kernel.cursor.location.offset)
        place = os.path.abspath(position.file), position.line
        if entry is None:
            return Sighting(kernel.qualified_name, *place, None, "")
        name, parameters = split_name(entry)
        arguments = name.partition("<")[2] if kernel.is_template else ""
        content = self._renamer.content_hash(candidates, arguments + (parameters if len(candidates) > 1 else ""))
        of_arguments = Fingerprint(self._unit, kernel.cursor).of_arguments
        digests = [self._digest(kernel), of_arguments(demangle(entry)) if kernel.is_template else ""]
        return Sighting(name, *place, content, "-".join(filter(None, digests)))

    def _candidates(self, entry: str) -> list[Declaration]:
        """More than one only for templates that overload each other."""
        if exact := self._by_symbol.get(demangle(entry)):
            return [exact]
        name, angle, _ = split_name(entry)[0].partition("<")
        return [each for each in self._by_name.get(name, ()) if each.is_template == bool(angle)]

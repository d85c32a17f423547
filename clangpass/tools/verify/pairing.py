"""Pairs the kernels that a file's text has with the entries of its PTX."""

from clangpass.records.decision import Decision
from clangpass.tools.harness.harness import Harness
from clangpass.tools.harness.layout import Signature
from clangpass.tools.harness.side_file import Override, is_called
from clangpass.tools.harness.signatures import ANONYMOUS, Declarations, bare_name, split_name
from clangpass.tools.verify.building import Library
from ir_features.emulator.device_code import DeviceCode
from ir_features.symbols import lasting_name


class Kernels:
    def __init__(self, library: Library, code: DeviceCode) -> None:
        written = {each.name.replace(ANONYMOUS, "").rpartition("::")[2] for each in library.decisions}
        entries = [each for each in code.program.entries if bare_name(split_name(each)[0]) in written]
        declarations = Declarations(library.preprocessed, library.standard, entries)
        self.by_decision: list[tuple[Decision, list[Signature]]] = [(each, []) for each in library.decisions]
        for entry in entries:
            name, cursor = split_name(entry)[0].partition("<")[0], declarations.declaration(entry)
            line = cursor is not None and declarations.source.position(cursor.location.offset).line
            named = [pair for pair in self.by_decision if is_called(pair[0].name.replace(ANONYMOUS, ""), name)]
            respelt = [pair for pair in named if pair[0].signature == lasting_name(entry)]
            if named := respelt or [pair for pair in named if not pair[0].signature]:
                _, signatures = min(named, key=lambda pair: (pair[0].line != line, len(pair[0].name)))
                signatures.append(declarations.signature(code.program, entry))

    def harnesses_given(self, overrides: list[Override]) -> dict[str, list[Harness]]:
        signatures = [each for _, group in self.by_decision for each in group]
        given: dict[str, list[Harness]] = {each.entry: [] for each in signatures}
        for override in overrides:
            for signature in override.select(signatures):
                given[signature.entry].append(override.harness)
        return given

"""Pairs twins with their originals by name: `k_clangpass_block4<T>(clangpass::Shape, A)` stands for `k<T>(A)`."""

import re

from ir_features.lift.program import LinkedFunction, Program
from ir_features.symbols import demangle, instance_number

_MARK = re.compile(r"_clangpass_(?:[0-9]+_)?((?:(?:thread|block)[0-9]|remap)\w*)")
_INSTANCE = re.compile(r"_clangpass_([0-9]{16})_")
_LANE = re.compile(r"_[tb][xyz]$")
_SHAPE = re.compile(r"\(clangpass::Shape(, )?")
_FIRST_LINE = re.compile(r"\.loc\s+(\d+ \d+)")
_BARE_NAME = re.compile(r"([\w$]+)_clangpass_")


def variant_in(entry: str) -> str | None:
    """As users write it, such as `thread:4,block:2x2`. None for an original."""
    match = _MARK.search(demangle(entry))
    return match and re.sub("(thread|block)", r"\1:", _LANE.sub("", match[1])).replace("_", ",")


def signatures_of_original(twin: str) -> tuple[str, str]:
    """As it would be demangled, and as an `extern "C"` kernel's name is."""
    signature = demangle(twin)
    bare = _BARE_NAME.search(signature)
    return _SHAPE.sub("(", _MARK.sub("", signature, count=1), count=1), bare[1] if bare else ""


def is_numbered_after(twin: str, original: str) -> bool:
    """The twin of a respelt kernel has other parameters than its original, and that one's number in its name."""
    match = _INSTANCE.search(demangle(twin))
    return match is not None and int(match[1]) == instance_number(demangle(original))


def originals_of_twins(program: Program) -> dict[str, str]:
    """A twin whose original is in doubt is left out."""
    entries = [linked for linked in program.functions if linked.function.is_entry]
    by_signature = {(linked.module, demangle(linked.function.name)): linked.function.name for linked in entries}
    originals, unmatched = dict[str, str](), []
    for linked in entries:
        signature = demangle(linked.function.name)
        if _INSTANCE.search(signature):
            own = (each.function.name for each in entries if each.module is linked.module)
            if original := next((each for each in own if is_numbered_after(linked.function.name, each)), None):
                originals[linked.function.name] = original
        elif _MARK.search(signature) and (bare := _BARE_NAME.search(signature)):
            wanted = signatures_of_original(linked.function.name)[0]
            # An extern "C" kernel has neither namespace nor parameters in its name.
            if original := by_signature.get((linked.module, wanted)) or by_signature.get((linked.module, bare[1])):
                originals[linked.function.name] = original
            else:
                unmatched.append((linked, wanted[: bare.end(1)]))
    free = [linked for linked in entries if linked.function.name not in originals.values()]
    for twin, name in unmatched:
        if specialisation := _specialisation(twin, name, free):
            originals[twin.function.name] = specialisation
    return originals


def _specialisation(twin: LinkedFunction, name: str, entries: list[LinkedFunction]) -> str | None:
    """An explicit specialisation's twin has no template arguments. Where there are several, its line tells."""
    sizes = [each.size for each in twin.function.parameters[1:]]
    found = [
        each.function
        for each in entries
        if each.module is twin.module and demangle(each.function.name).startswith(f"void {name}<")
        if [parameter.size for parameter in each.function.parameters] == sizes
    ]
    if line := _FIRST_LINE.findall(twin.function.text)[:1]:
        found = [each for each in found if _FIRST_LINE.findall(each.text)[:1] == line]
    return found[0].name if len(found) == 1 else None

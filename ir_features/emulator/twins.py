"""Pairs twins with their originals by name: `k_clangpass_block4<T>(clangpass::Shape, A)` stands for `k<T>(A)`."""

import re

from ir_features.lift.program import Program
from ir_features.symbols import demangle

_MARK = re.compile(r"_clangpass_(?:[0-9]+_)?((?:thread|block)[0-9]\w*)")
_SHAPE = re.compile(r"\(clangpass::Shape(, )?")
_BARE_NAME = re.compile(r"([\w$]+)_clangpass_")


def variant_in(entry: str) -> str | None:
    """As users write it, such as `thread:4,block:2x2`. None for an original."""
    match = _MARK.search(demangle(entry))
    return match and re.sub("(thread|block)", r"\1:", match[1]).replace("_", ",")


def originals_of_twins(program: Program) -> dict[str, str]:
    entries = [linked for linked in program.functions if linked.function.is_entry]
    by_signature = {(linked.module, demangle(linked.function.name)): linked.function.name for linked in entries}
    originals = {}
    for linked in entries:
        signature = demangle(linked.function.name)
        if _MARK.search(signature) and (bare := _BARE_NAME.search(signature)):
            wanted = _SHAPE.sub("(", _MARK.sub("", signature, count=1), count=1)
            # An extern "C" kernel has neither namespace nor parameters in its name.
            if original := by_signature.get((linked.module, wanted)) or by_signature.get((linked.module, bare[1])):
                originals[linked.function.name] = original
    return originals

"""Shows that adding twins left a file's originals as they were: a helper with more callers may be inlined less."""

import re

from clangpass.check.twins import Original
from clangpass.check.verdict import Terms
from clangpass.records.variant import Variant
from ir_features.ptx import Function, Module
from ir_features.ptx.operands import call_tree

_INCIDENTAL = re.compile(
    r"(?<=\$L__BB)\d+|(?<=\$L__tmp)\d+|(?<=\$L__func_begin)\d+|(?<=\$L__func_end)\d+|(?<=__local_depot)\d+"
    r"|(?<=\w)\$\d+|(?<=prototype_)\d+|//.*|\.loc\s.*|\.shared \.align.*"
)
"""What is numbered through the file; and a helper's shared variable is declared in the kernel only if it has one."""
_MAY_FUSE = re.compile(r"\b(fma|mul|div|rcp)\.[\w.]*f(16|32|64)")


def changed_original(plain: Module, built: Module) -> str | None:
    """The first kernel that may now round otherwise."""
    for entry in (each for each in plain.functions.values() if each.is_entry and each.name in built.functions):
        before, after = _code(plain, entry), _code(built, built.functions[entry.name])
        if before != after and _MAY_FUSE.search(before + after):
            verdict = Original(plain, entry).check(built, built.functions[entry.name], Terms(Variant()))
            if verdict.finding != "same":
                return entry.name
    return None


def _code(module: Module, entry: Function) -> str:
    return " ".join(_INCIDENTAL.sub("", " ".join(each.text for each in call_tree(module, entry))).split())

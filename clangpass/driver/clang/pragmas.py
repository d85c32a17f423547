"""clang expands macros in `#pragma unroll N` or `pack(N)` when it compiles, but not when it only preprocesses."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from clangpass.driver.clang.jobs import Job

_NAMES = rb"(?:GCC )?unroll(?:_and_jam)?|pack|align|options|ms_struct|weak|redefine_extname|clang (?:loop|section)"
_PRAGMA = re.compile(rb"(\n#pragma (?:%s)\b)[^\n]*[A-Za-z_][^\n]*" % _NAMES)
_ANY_PRAGMA = re.compile(rb"(\n#pragma [^\n]*)")
_PREDEFINED = re.compile(rb'\n# [0-9]+ "<built-in>"[^\n]*')


def expand_pragmas(preprocessed: Path, job: Job, succeeds: Callable[[Sequence[str]], bool]) -> bool:
    """With Microsoft's extensions it does expand them. False where those would change anything else."""
    text = preprocessed.read_bytes()
    if not _PRAGMA.search(text):
        return True
    other = preprocessed.with_suffix(".expanded")
    words = job.preprocessing(str(other))
    if not succeeds([*words[:2], "-fms-extensions", *words[2:]]):
        return False
    plain, expanded = _ANY_PRAGMA.split(text), _ANY_PRAGMA.split(other.read_bytes())
    if _between_pragmas(plain) != _between_pragmas(expanded):
        return False
    for index in range(1, len(plain), 2):
        if pragma := _PRAGMA.match(plain[index]):
            if not re.match(rb"%s\b" % pragma[1], expanded[index]):  # a macro has the pragma's name
                return False
            plain[index] = expanded[index]
    preprocessed.write_bytes(b"".join(plain))
    return True


def _between_pragmas(parts: list[bytes]) -> list[bytes]:
    return [_PREDEFINED.sub(b"", part) for part in parts[::2]]

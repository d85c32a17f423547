"""clang expands macros in `#pragma unroll N` or `pack(N)` when it compiles, but not when it only preprocesses."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from clangpass.driver.clang.jobs import Job

_NAMES = rb"(?:GCC )?unroll(?:_and_jam)?|pack|align|options|ms_struct|weak|redefine_extname|clang (?:loop|section)"
_PRAGMA = re.compile(rb"\n(#pragma (?:%s)\b)([^\n]*[A-Za-z_][^\n]*)" % _NAMES)
_DEFINITION_OR_PRAGMA = re.compile(rb"\n#(?:define|undef) [^\n]*|" + _PRAGMA.pattern)
_MARK = b"__clangpass_pragma__"


def expand_pragmas(preprocessed: Path, job: Job, run: Callable[[Sequence[str]], object]) -> None:
    """Their arguments are preprocessed in a file that has only them and, in their order, all definitions."""
    text = preprocessed.read_bytes()
    if not _PRAGMA.search(text):
        return
    defined, asked, answered = (preprocessed.with_suffix(each) for each in (".defined", ".asked", ".answered"))
    words = job.preprocessing(str(defined))
    run([*words[:2], "-dD", *words[2:]])
    found = _DEFINITION_OR_PRAGMA.finditer(defined.read_bytes())
    asked.write_bytes(b"".join(b"\n%s %s" % (_MARK, each[2]) if each[1] else each[0] for each in found) + b"\n")
    run([*words[:2], "-E", "-P", "-w", "-undef", "-o", str(answered), "-x", "c++", str(asked)])
    arguments = iter(b" ".join(each.split()) for each in answered.read_bytes().split(_MARK)[1:])
    preprocessed.write_bytes(_PRAGMA.sub(lambda pragma: b"\n%s %s" % (pragma[1], next(arguments)), text))

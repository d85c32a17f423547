"""What `clangpass rewrite` prints: CUDA to read, which also compiles when it is appended to its file."""

import os
import re
import sys
from pathlib import Path

from clangpass.driver.attempt import run_plain
from clangpass.settings.environment import Settings
from clangpass.support.errors import UsageError
from clangpass.support.toolkit import find_nvcc
from clangpass.tools.compiles import Compile, rehearse, settings_only
from clangpass.transform.printing.splice import SUPPORT_HEADER, support_code

_WORD = re.compile(r"""//.*|"(?:[^"\\\n]|\\.)*"|([A-Za-z_$][\w$]*)|\w+""")
_DEFINED = re.compile(r"^#define ([\w$]+)(?:\(.*?\))?(.*)", re.MULTILINE)
_RESERVED = re.compile("_[_A-Z]")


def show_twins(file: Path, flags: list[str]) -> int:
    if not file.is_file():
        raise UsageError(f"{file}: no such file")
    job = Compile(str(file), flags)
    outcome = rehearse(job, Settings.from_environment(probes=True))
    remarks = [" ".join(decision.remark().splitlines()) for decision in outcome.decisions] or ["no kernels found"]
    sys.stdout.buffer.write("".join(f"// {remark}\n" for remark in remarks).encode(errors="surrogateescape"))
    if twins := "".join(f"\n{listing}" for listing in outcome.listings if listing):
        # The twins are made from preprocessed text, so no macro may act on them again.
        clashes = sorted(_clashes(support_code() + twins, _macros_of(job)))
        head = ["", *(f"#undef {each}" for each in clashes), f'#include "{SUPPORT_HEADER}"', ""]
        sys.stdout.buffer.write(os.fsencode("\n".join(head)) + twins.encode("latin-1"))
    return 0


def _clashes(code: str, macros: dict[str, str]) -> set[str]:
    """CUDA's own macros must stay, and bring further words: `__device__` stands for one with `device`."""
    met, waiting = set[str](), [code]
    while waiting:
        new = macros.keys() & set(_WORD.findall(waiting.pop())) - met
        met |= new
        waiting += (macros[each] for each in new if _RESERVED.match(each))
    return {each for each in met if not _RESERVED.match(each)}


def _macros_of(job: Compile) -> dict[str, str]:
    """Those that hold at the end of the file, for the device or for the host."""
    found: dict[str, str] = {}
    for side in ([], ["-Xcompiler=-U__CUDA_ARCH__"]):
        command = job.command([*settings_only(job.flags), "-E", "-Xcompiler=-dM", *side])
        found.update(_DEFINED.findall(run_plain(find_nvcc(), command).stdout.decode("latin-1")))
    return found

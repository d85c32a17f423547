"""Adds the configuration, profile and model to the compiler's depfiles, so that a change of theirs rebuilds twins.

    a.o : a.cu        ->    a.o : a.cu \\
                                clangpass.toml
                            clangpass.toml:
                            a.o : $(wildcard clangpass-profile.json ../clangpass-profile.json)

The empty rule lets the file be deleted. The last line notices a new one, and is only for make.
"""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from clangpass.driver.ancestors import ancestors
from clangpass.driver.passthrough import become
from clangpass.settings.environment import Settings
from clangpass.settings.watching import Watched, watched_for
from clangpass.support import processes
from clangpass.support.errors import UsageError
from clangpass.support.switches import is_set
from clangpass.support.toolkit import environment_for

if TYPE_CHECKING:
    from clangpass.driver.attempt import Command

_RULE = re.compile(r"^(?P<target>[^\s#](?:\\\n|.)*?) ?: +(?![\s$])(?:\\\n|.)*", re.MULTILINE)
_SPELLABLE = re.compile(r"[\w+,/.~(){}@!#$ \[\]\x80-\U0010ffff-]+")
"""Other characters would break make's reading of a depfile, or Ninja's."""
_PLAIN = re.compile(r"[\w+/.@\x80-\U0010ffff-]+")
"""`$(wildcard)` gives its results without escapes."""
_SHELLS = ("sh", "dash", "bash", "zsh", "busybox", "time")


def watched(command: "Command") -> Watched:
    """As a depfile names them: by relative paths where the source has one, so that the tree can move."""
    read: list[str] = []
    passed_over: list[str] = []
    with suppress(UsageError):  # a bad variable is reported by the compile
        for source in () if is_set("CLANGPASS_PLAIN_DEPFILES") else command.sources:
            spelt = os.path.abspath if os.path.isabs(source) else os.path.relpath
            own = watched_for(Settings.from_environment(), source)
            read += filter(_SPELLABLE.fullmatch, map(spelt, own.read))
            passed_over += filter(_PLAIN.fullmatch, map(spelt, own.passed_over))
    return Watched(list(dict.fromkeys(read)), list(dict.fromkeys(passed_over)))


def amend(command: "Command") -> None:
    """After a failed compile too, which leaves a new depfile beside the old object."""
    if paths := _depfiles(command):
        _amend_files(paths, _additions(command, paths))


def hand_over(compiler: str, command: "Command") -> NoReturn:
    """Runs the compiler as the user wrote it."""
    paths = _depfiles(command)
    is_printed = command.lists_dependencies and not paths
    if not (paths or is_printed) or not any(additions := _additions(command, paths)):
        become(compiler, command.words)
    sys.stderr.flush()
    output = subprocess.PIPE if is_printed else 1
    with processes.supervising():
        job = processes.start_tied([compiler, *command.words], environment_for(compiler), output, 2)
        printed = job.communicate()[0]
    _amend_files(paths, additions)
    if is_printed:
        sys.stdout.buffer.write(_amended(printed, additions))
        sys.stdout.flush()
    if job.returncode < 0:
        processes.end_by(-job.returncode)
    sys.exit(job.returncode)


def _depfiles(command: "Command") -> list[str]:
    if command.lists_dependencies:
        return [each for each in [command.value_of("-MF") or command.value_of("-o")] if each and each != "-"]
    if command.value_of("-MD") is None and command.value_of("-MMD") is None:
        return []
    if named := command.value_of("-MF"):
        return [named]
    folder, output = command.value_of("-odir") or "", command.value_of("-o")
    bases = [output] if output else [os.path.join(folder, os.path.basename(each)) for each in command.sources]
    return [f"{os.path.splitext(each)[0]}.d" for each in bases]


def _additions(command: "Command", paths: Sequence[str]) -> Watched:
    """Without -MP, a recipe may well split the depfile into words to make the empty rules. CMake reads it itself."""
    found = watched(command)
    is_for_make = command.value_of("-MP") is not None and not any("CMakeFiles" in each for each in paths)
    caller = next((name for name in map(os.path.basename, ancestors()) if name not in _SHELLS), "")
    return found if is_for_make and caller in ("make", "gmake") else found._replace(passed_over=[])


def _amend_files(paths: Sequence[str], additions: Watched) -> None:
    for path in filter(os.path.isfile, paths if any(additions) else ()):
        with suppress(OSError), open(path, "r+b") as file:
            before = os.fstat(file.fileno())
            content = _amended(file.read(), additions)
            file.seek(0)
            file.write(content)
            file.flush()
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # the object may depend on its depfile


def _amended(content: bytes, additions: Watched) -> bytes:
    """One that has them already, from an earlier compile, stays as it is."""
    text = os.fsdecode(content)
    names = (re.sub("[ #]", r"\\\g<0>", each).replace("$", "$$") for each in additions.read)
    new = [each for each in names if f"\n{each}:\n" not in text]
    looks = f"$(wildcard {' '.join(additions.passed_over)})" if additions.passed_over else ""

    def longer(rule: re.Match[str]) -> str:
        lines = [" \\\n    ".join([rule[0], *new]), *(f"{each}:" for each in new)]
        return "\n".join([*lines, *([f"{rule['target']} : {looks}"] if looks not in text else [])])

    return os.fsencode(_RULE.sub(longer, text))

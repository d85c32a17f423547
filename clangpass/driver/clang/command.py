"""Reads a clang command line. The words themselves are passed on as they came."""

import os
import re
from collections.abc import Iterator, Sequence

from clangpass.driver.clang.options import FAMILIES_WITH_VALUE, ROLES, WITH_VALUE
from clangpass.support.command_line import OTHER_LAYOUT, read_options, source_obstacle
from clangpass.support.nvcc_options import Role
from clangpass.support.switches import is_set

_STANDARD = re.compile(r"(?:c|gnu)\+\+(11|14|17|20)")
_WORD = re.compile(r"""(?:\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s\\"'])+""", re.DOTALL)
_QUOTING = re.compile(r"""\\(.)|"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'""", re.DOTALL)


class ClangCommand:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.sources: list[str] = []
        """The inputs that are compiled as CUDA."""
        self._options: list[tuple[str, str]] = []
        language, remaining = "none", _expand(words, depth=0)
        for word in remaining:
            if not word.startswith("-") or word == "-":
                self.sources += [word] if language == "cuda" or (language == "none" and word.endswith(".cu")) else []
                continue
            name, _, value = word.partition("=")
            if word in WITH_VALUE or word.startswith(FAMILIES_WITH_VALUE):
                value = next(remaining, "")
            elif word.startswith("-MF"):
                name, value = word[:3], word[3:]
            elif word.startswith(("-x", "-O", "-o/", "-o-")):
                name, value = word[:2], word[2:]
            language = value if ROLES.get(name) is Role.LANGUAGE else language
            self._options.append((name, value))

    @property
    def names(self) -> list[str]:
        """Of its options."""
        return [name for name, _ in self._options]

    @property
    def compiles_cuda(self) -> bool:
        return bool(self.sources) and not self._named(Role.OTHER_JOB)

    @property
    def lists_dependencies(self) -> bool:
        """Of CUDA sources, and does nothing else."""
        return bool(self.sources) and not {"-M", "-MM"}.isdisjoint(self.names)

    def value_of(self, name: str) -> str | None:
        """The option's last. Empty for a flag, and None if it is not given."""
        return dict(self._options).get(name)

    @property
    def standard(self) -> str:
        given = [value for name, value in self._options if ROLES.get(name) is Role.STANDARD]
        return given[-1].replace("gnu", "c") if given else "c++17"

    @property
    def obstacle(self) -> str | None:
        """Why the kernels of this command must be left alone."""
        if names := self._named(Role.KEEPS_KERNELS):
            return f"the build uses {names[0]}"
        if found := OTHER_LAYOUT.search(" ".join(word for option in self._options for word in option)):
            return f"the build uses {found[0]}"
        outputs = [value for name, value in self._options if ROLES.get(name) is Role.OUTPUT]
        if any(each == "-" or (os.path.exists(each) and not os.path.isfile(each)) for each in outputs):
            return "the output is not a regular file"
        levels = [value for name, value in self._options if name == "-O"]
        if levels[-1:] in ([], ["0"]) and not is_set("CLANGPASS_FORCE"):
            return "clang optimises device code only under -O1 and above"
        if not _STANDARD.fullmatch(self.standard):
            return f"the build uses -std={self.standard}"
        return source_obstacle(self.sources)

    def _named(self, role: Role) -> list[str]:
        return [name for name in self.names if ROLES.get(name) is role]


def split_words(text: str) -> list[str]:
    """As clang reads a response file, and quotes the jobs that it prints."""
    return [_QUOTING.sub(_unquoted, word) for word in _WORD.findall(text)]


def _unquoted(match: re.Match[str]) -> str:
    return match[1] or re.sub(r"\\(.)", r"\1", match[2] or match[3] or "", flags=re.DOTALL)


def _expand(words: Sequence[str], depth: int) -> Iterator[str]:
    for word in words:
        if word.startswith("@") and os.path.exists(word[1:]):
            text = read_options(word[1:], "response file", depth).removeprefix("\ufeff")
            yield from _expand(split_words(text), depth + 1)
        else:
            yield word

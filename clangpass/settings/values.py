"""What a configuration says, and which kernels it means."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from clangpass.records.variant import Variant
from clangpass.support.errors import UsageError

FORMAT_VERSION = 1
Verbosity = Literal["quiet", "warnings", "remarks"]
VERBOSITIES: tuple[Verbosity, ...] = ("quiet", "warnings", "remarks")
_ANONYMOUS = "(anonymous namespace)::"


class MissingFile(UsageError):
    """One that the configuration names."""

    def __init__(self, message: str, path: str) -> None:
        super().__init__(message)
        self.path = path


@dataclass(frozen=True)
class Selection:
    folder: str = ""
    """Where the patterns of paths start. Empty if there are none."""
    include: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    include_kernels: tuple[str, ...] | None = None
    exclude_kernels: tuple[str, ...] = ()
    pins: tuple[tuple[str, Variant], ...] = ()

    def excludes_path(self, path: str) -> bool:
        return self._has_path(self.exclude, path)

    def leaving_out(self, name: str, paths: tuple[str, ...], label: str = "") -> str | None:
        """The key that leaves a kernel alone. `paths` are its own file and the source that is compiled."""
        verdicts = {
            "exclude": any(map(self.excludes_path, paths)),
            "exclude-kernels": any(_is_named(name, label, each) for each in self.exclude_kernels),
            "include": self.include is not None and not any(self._has_path(self.include, each) for each in paths),
            "include-kernels": self.include_kernels is not None
            and not any(_is_named(name, label, each) for each in self.include_kernels),
        }
        return next((key for key, is_out in verdicts.items() if is_out), None)

    def pin_of(self, name: str, label: str = "") -> Variant | None:
        return next((variant for pattern, variant in self.pins if _is_named(name, label, pattern)), None)

    def _has_path(self, patterns: tuple[str, ...], path: str) -> bool:
        """As it is spelled, or with links resolved."""
        return any(
            _is_within(_parts(resolve(path), resolve(self.folder), pattern), _split(pattern))
            for pattern in patterns
            for resolve in (os.path.abspath, os.path.realpath)
        )


@dataclass(frozen=True)
class Config:
    selection: Selection = Selection()
    profile: str | None = None
    model: str | None = None
    gpus: tuple[str, ...] = ()
    """Names in the table of GPUs."""
    verbosity: Verbosity = "warnings"


def _is_named(name: str, label: str, pattern: str) -> bool:
    """A pattern may leave out the outer namespaces, unless it starts with `::`. With `<`, it names instantiations."""
    name += label if "<" in pattern else ""
    qualified = f"::{name.replace(_ANONYMOUS, '')}"
    return fnmatchcase(qualified, pattern if pattern.startswith("::") else f"*::{pattern}")


def _parts(path: str, folder: str, pattern: str) -> list[str]:
    return _split(path if os.path.isabs(pattern) else os.path.relpath(path, folder))


def _split(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]


def _is_within(parts: list[str], pattern: list[str]) -> bool:
    """Whether the pattern matches the path, or a folder above it."""
    if parts[:1] == [".."] and pattern[:1] != [".."]:
        return False
    ends = {0}
    for piece in pattern:
        if piece == "**":
            ends = set(range(min(ends, default=len(parts) + 1), len(parts) + 1))
        else:
            ends = {at + 1 for at in ends if at < len(parts) and (parts[at] == piece or fnmatchcase(parts[at], piece))}
    return bool(ends)

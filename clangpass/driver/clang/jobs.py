"""The commands that clang's driver would run, as `-###` prints them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from clangpass.driver.clang.command import split_words

_JOB = re.compile(r'^(?: "(?:\\.|[^"\\])*")+\n', re.MULTILINE | re.DOTALL)
_BANNER = re.compile(
    r"(?m)^(.*clang version |(Target|Thread model|InstalledDir|Build config|Configuration file): | \(in-process).*\n"
)
_PREPROCESSING = ("-D", "-U", "-include", "-imacros")
_NOT_WITH_TWINS = ("-D", "-U", "-Werror", "-pedantic-errors", "-fcolor-diagnostics")
_TARGET = ("-triple", "-pic-level", "-mrelocation-model")
_HEADERS = ("-resource-dir", "-internal-isystem", "-internal-externc-isystem", "-isysroot")
_DEPFILE = ("-dependency-file", "-MT")
_DEPFILE_FLAGS = ("-sys-header-deps", "-MP", "-module-file-deps")


@dataclass(frozen=True)
class Job:
    words: tuple[str, ...]

    @property
    def is_device_compile(self) -> bool:
        return self._compiles_cuda and "-fcuda-is-device" in self.words and "-S" in self.words

    @property
    def is_host_compile(self) -> bool:
        return self._compiles_cuda and "-fcuda-include-gpubinary" in self.words and "-emit-obj" in self.words

    @property
    def source(self) -> str:
        return self.words[-1]

    @property
    def output(self) -> str:
        return self.value("-o") or self.value("--output-file")

    def value(self, option: str) -> str:
        places = [at for at, word in enumerate(self.words[:-1]) if word == option]
        return self.words[places[-1] + 1] if places else ""

    def preprocessing(self, output: str) -> list[str]:
        return ["-E" if word == "-S" else word for word in self.words[:-3]] + ["-o", output, *self.words[-3:]]

    def reading(self, preprocessed: str) -> list[str]:
        """Its diagnostics are not shown, so none but a real error may stop it."""
        kept = _without(self.words[:-3], (*_PREPROCESSING, *_DEPFILE), _DEPFILE_FLAGS)
        words = (each for each in kept if not each.startswith(_NOT_WITH_TWINS))
        return [*words, "-Wno-gnu-line-marker", "-x", "cuda-cpp-output", preprocessed]

    def for_hook(self, source: str, output: str) -> list[str]:
        """Plain C++ for the same target and toolkit, with none of the user's macros, checks or instruments."""
        pairs = [self.words[at : at + 2] for at, word in enumerate(self.words) if word in (*_TARGET, *_HEADERS)]
        flags = [word for word in self.words if word.startswith(("-fcf-protection", "-fgnuc-version", "-mcmodel"))]
        own = ["-emit-obj", "-O2", "-w", "-std=c++17", "-funwind-tables=2", "-o", output, "-x", "c++", source]
        return [*self.words[:2], *(word for pair in pairs for word in pair), *flags, *own]

    @property
    def _compiles_cuda(self) -> bool:
        return self.words[1:2] == ("-cc1",) and self.words[-3:-1] == ("-x", "cuda")


def read_jobs(listing: bytes) -> tuple[list[Job], bytes]:
    """The jobs, and the driver's own diagnostics."""
    text = os.fsdecode(listing)
    jobs = [Job(tuple(split_words(each))) for each in _JOB.findall(text)]
    return jobs, os.fsencode(_BANNER.sub("", _JOB.sub("", text)))


def _without(words: tuple[str, ...], with_value: tuple[str, ...], flags: tuple[str, ...]) -> Iterator[str]:
    remaining = iter(words)
    for word in remaining:
        if word in with_value:
            next(remaining, None)
        elif word not in flags:
            yield word

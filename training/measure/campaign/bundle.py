"""A bundle is a zip file that Python can run: the runner, a manifest, and each kernel's PTX and launches."""

import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from training.decoding import decoded
from training.errors import TrainingError
from training.measure.campaign.compression import MAX_BYTES, unpack_ptx

BUNDLE_FORMAT = 1
MANIFEST = "manifest.json"

Dim = tuple[int, int, int]


class Kind(IntEnum):
    """As in the timer's fields.cuh, and so is Pattern."""

    INTEGER = 0
    BOOL = 1
    REAL = 2
    BRAIN_FLOAT = 3


class Pattern(IntEnum):
    CONSTANT = 0
    POINTER = 1
    RANDOM = 2
    RAMP = 3
    SHUFFLE = 4
    KEPT = 5
    """A variable's own initial value."""
    INDICES = 6
    OFFSETS = 7


class Field(NamedTuple):
    """One member in every element of an array, in the words of the timer's command."""

    offset: int
    kind: int
    size: int
    pattern: int
    first: int
    seed: int
    base: int
    step: int
    axes: tuple[tuple[int, int], ...]
    """The length and the stride of each, outermost first."""


class Part(NamedTuple):
    role: Literal["buffer", "parameter", "global", "const"]
    offset: int
    size: int
    fields: tuple[Field, ...]
    symbol: str = ""
    is_optional: bool = False
    """A variable that the harness does not set, which ptxas may drop."""


class Launch(NamedTuple):
    key: str
    grid: Dim
    block: Dim
    shared_bytes: int
    output: str
    """A value of `training.kernels.launches.timed.Output`."""
    can_repeat: bool
    """On the memory that it has changed."""
    parts: tuple[Part, ...]

    @property
    def memory(self) -> int:
        return max((part.offset + part.size for part in self.parts), default=1)


class Twin(NamedTuple):
    variant: str
    entry: str
    needs_whole_warps: bool


@dataclass(frozen=True)
class Kernel:
    hash: str
    entry: str
    twins: tuple[Twin, ...]
    single_axes: int
    """See `repeats_updates` in the hook."""
    assembler_flags: tuple[str, ...]
    launches: tuple[Launch, ...]
    """The shortest first."""


@dataclass(frozen=True)
class Manifest:
    sm: int
    generator: int
    nvcc: str
    commit: str
    kernels: list[str]
    """Their hashes, the most informative first."""


Loader = Callable[[str], tuple[Kernel, bytes]]
"""From a hash, a kernel and its PTX. Several threads call it."""


class Supply(Protocol):
    """Where a run gets its kernels: from a bundle, or from the generator."""

    manifest: Manifest

    def loading(self, hashes: Sequence[str], sm: int) -> AbstractContextManager[Loader]:
        """These will be asked for, in about this order, for a GPU of this architecture."""


def members_of(kernel_hash: str) -> tuple[str, str]:
    """Its description, and its PTX."""
    return f"kernels/{kernel_hash}.json", f"kernels/{kernel_hash}.ptx.xz"


class Bundle:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise TrainingError(f"{path}: no such bundle; `clangpass-train campaign build` makes one")
        with self._reading():
            self._archive = zipfile.ZipFile(path)
            fields = json.loads(self._member(MANIFEST))
            if (found := fields.pop("format")) != BUNDLE_FORMAT:
                raise TrainingError(f"{path} has format {found}, and this clangpass reads {BUNDLE_FORMAT}")
            self.manifest = decoded(Manifest, fields)
            # Now, since a copy that was damaged on its way should not waste a visit to a GPU.
            for name in (name for each in self.manifest.kernels for name in members_of(each)):
                self._member(name)

    def close(self) -> None:
        self._archive.close()

    @contextmanager
    def loading(self, hashes: Sequence[str], sm: int) -> Iterator[Loader]:
        if sm < self.manifest.sm:
            raise TrainingError(f"{self.path} is for sm_{self.manifest.sm} or later; build it with --arch sm_{sm}")
        yield lambda kernel_hash: (self.kernel(kernel_hash), self.ptx(kernel_hash))

    def kernel(self, kernel_hash: str) -> Kernel:
        with self._reading():
            return decoded(Kernel, json.loads(self._member(members_of(kernel_hash)[0])))

    def ptx(self, kernel_hash: str) -> bytes:
        with self._reading():
            return unpack_ptx(self._member(members_of(kernel_hash)[1]))

    def _member(self, name: str) -> bytes:
        if self._archive.getinfo(name).file_size > MAX_BYTES:
            raise ValueError(f"{name} is past the limit of 64 MiB")
        return self._archive.read(name)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        of_archives = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError)
        try:
            yield
        except (*of_archives, KeyError, TypeError, ValueError, AttributeError) as error:
            raise TrainingError(f"{self.path} is damaged, or not a bundle: {error}") from None

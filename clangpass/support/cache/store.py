"""Bytes by key, in files. Whatever goes wrong with them is a miss, and never an error.

There are no locks, which network folders may lack: an entry is written under a name of its own, and then renamed.
"""

import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clangpass.support.errors import UsageError
from ir_features.cache_root import cache_root
from ir_features.files import PARTIAL, replacing

DEFAULT_BYTES = 500 * 10**6
_UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9}
_MAGIC = b"clangpass cache 1\n"
_ABANDONED_SECONDS = 3600
_BLOCK_BYTES = 4096


def size_limit() -> int:
    """0 turns the cache off."""
    text = os.environ.get("CLANGPASS_CACHE_SIZE", "").strip()
    if not text:
        return DEFAULT_BYTES
    if not (match := re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([KMG]?)B?", text.upper())):
        raise UsageError(f"CLANGPASS_CACHE_SIZE is {text!r}; expected a size such as 500M or 2G, or 0 for no cache")
    return int(float(match[1]) * _UNITS[match[2]])


@dataclass(frozen=True)
class Store:
    name: str
    share: float
    """Of the cache's size."""
    shards: int
    """Each keeps to its own part of that, so a write looks at few files."""

    @property
    def room(self) -> int:
        """The bytes of one shard."""
        return int(size_limit() * self.share / self.shards)

    def get(self, key: str) -> bytes | None:
        if not self.room:
            return None
        path = self._path(key)
        try:
            with open(path, "rb") as file:
                seal, content = file.read(len(_seal(key, b""))), file.read()
        except OSError:
            return None
        if seal != _seal(key, content):
            return None
        with suppress(OSError):
            os.utime(path)
        return content

    def put(self, key: str, content: bytes) -> None:
        path, seal = self._path(key), _seal(key, content)
        if _on_disk(len(seal) + len(content)) > self.room:
            return
        with suppress(OSError), replacing(Path(path)) as partial:
            partial.write_bytes(seal + content)
        self._trim(os.path.dirname(path))

    def sizes(self) -> list[int]:
        return [size for shard in range(self.shards) for _, size, _ in _files(self._shard(shard))]

    def _path(self, key: str) -> str:
        return os.path.join(self._shard(int(key[:4], 16) % self.shards), key)

    def _shard(self, number: int) -> str:
        return os.path.join(cache_root(), self.name, f"{number:02}")

    def _trim(self, shard: str) -> None:
        """The least recently used go first."""
        room, now = self.room, time.time()
        for used, size, path in sorted(_files(shard), reverse=True):
            room -= size
            if room < 0 or (path.endswith(PARTIAL) and now - used > _ABANDONED_SECONDS):
                with suppress(OSError):
                    os.unlink(path)


ANALYSES = Store("analyses", 0.75, 64)
HEADERS = Store("headers", 0.25, 1)


def _seal(key: str, content: bytes) -> bytes:
    return _MAGIC + f"{key} {len(content):016x} {zlib.crc32(content):08x}\n".encode()


def _files(folder: str) -> Iterator[tuple[float, int, str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                status = entry.stat()
                yield status.st_mtime, _on_disk(status.st_size), entry.path


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES

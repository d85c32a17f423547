"""Keys: digests of all that a result depends on."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder

from ir_features.cache_root import key_of as key_of

_PACKAGES = ("clangpass", "ir_features", "predictor", "runtime_hook")
_LIBRARIES = ("clang", "llvmlite", "numpy", "onnxruntime")
_MAX_READ = 2**28


def content_key(path: str) -> str | None:
    """None where there is no regular file to read."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return key_of(file.read(min(os.fstat(file.fileno()).st_size, _MAX_READ)))
    return None


@functools.cache
def installation_key() -> str:
    """Changes with any file of clangpass, the shipped model among them, and with the libraries that it uses."""
    folders = (os.path.abspath(folder) for name in _PACKAGES for folder in import_module(name).__path__)
    own = sorted(each for folder in folders for each in _stamps(folder))
    return key_of(sys.version, own, [library_key(name) for name in _LIBRARIES])


def library_key(name: str) -> str:
    """Without importing it."""
    spec = PathFinder.find_spec(name)
    return key_of(spec and spec.origin and _stamp(spec.origin))


def _stamps(folder: str) -> Iterator[tuple[str, int, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                yield _stamp(entry.path)
            elif entry.name != "__pycache__":
                yield from _stamps(entry.path)


def _stamp(path: str) -> tuple[str, int, int]:
    status = os.stat(path)
    return path, status.st_size, status.st_mtime_ns

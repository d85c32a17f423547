"""Keeps our own records in the cache. Reading one can build only those, and so can run no code."""

import io
import os
import pickle
import zlib
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar, TypeVarTuple

from clangpass.support.cache.keys import installation_key, key_of
from clangpass.support.cache.store import ANALYSES

_Record = TypeVar("_Record")
_Arguments = TypeVarTuple("_Arguments")
_HOMES = ("clangpass.records.", "clangpass.pipeline.results", "clangpass.check.verdict", "clangpass.stubs.hooked")
_EDITIONS_KEPT = 4
"""Of a source's results: for other flags, for `analyze`, and for an edit that is taken back."""


class Memo:
    """Results for a source's single kernels, which outlast an edit of the rest. They are one entry of the cache."""

    def __init__(self, source: str) -> None:
        self._key = key_of(installation_key(), os.path.abspath(source))
        self._used: dict[str, Any] = {}

    @cached_property
    def _earlier(self) -> dict[str, Any]:
        return recall(self._key, dict) or {}

    def call(self, work: Callable[[*_Arguments], _Record], *arguments: *_Arguments) -> _Record:
        """`work` may depend on nothing but its arguments, whose `repr` must tell all of them. Its result is shared."""
        key = key_of(work.__module__, work.__qualname__, *arguments)
        if key not in self._used:
            self._used[key] = self._earlier[key] if key in self._earlier else work(*arguments)
        result: _Record = self._used[key]
        return result

    def save(self) -> None:
        if any(key not in self._earlier for key in self._used):
            newest_first = (self._used | self._earlier).items()
            remember(self._key, dict(islice(newest_first, _EDITIONS_KEPT * len(self._used))))


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name) if module.startswith(_HOMES) and "." not in name else None
        if not isinstance(found, type) or found.__module__ != module:
            raise pickle.UnpicklingError(f"{module}.{name} is no record")
        return found


def recall(key: str, kind: type[_Record]) -> _Record | None:
    try:
        record = _Reader(io.BytesIO(zlib.decompress(content))).load() if (content := ANALYSES.get(key)) else None
    except Exception:  # pickle's errors have no common base
        return None
    return record if isinstance(record, kind) else None


def remember(key: str, record: object) -> None:
    ANALYSES.put(key, zlib.compress(pickle.dumps(record), level=1))

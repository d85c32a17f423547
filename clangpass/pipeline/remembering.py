"""Keeps our own records in the cache. Reading one can build only those, and so can run no code."""

import io
import pickle
from typing import Any, TypeVar

from clangpass.support.cache.store import ANALYSES

_Record = TypeVar("_Record")
_CLASSES = {
    "clangpass.records.refusals": ("Refusal",),
    "clangpass.records.decision": ("Decision", "Explanation", "Influence"),
    "clangpass.records.outcome": ("Edited",),
    "clangpass.records.position": ("Position",),
    "clangpass.pipeline.results": ("Planned", "Settled"),
    "clangpass.stubs.hooked": ("Hooked",),
    "clangpass.records.variant": ("Variant",),
}


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _CLASSES.get(module, ()):
            raise pickle.UnpicklingError(f"{module}.{name} is no record")
        return super().find_class(module, name)


def recall(key: str, kind: type[_Record]) -> _Record | None:
    try:
        record = _Reader(io.BytesIO(content)).load() if (content := ANALYSES.get(key)) else None
    except Exception:  # pickle's errors have no common base
        return None
    return record if isinstance(record, kind) else None


def remember(key: str, record: object) -> None:
    ANALYSES.put(key, pickle.dumps(record))

"""Where built runtimes and compiled kernels are kept."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from ir_features.cache_root import cache_root


def cache_folder() -> Path:
    return cache_root() / "emulator"


def digest(parts: Iterable[bytes]) -> str:
    whole = hashlib.sha256()
    for part in parts:
        whole.update(len(part).to_bytes(8, "little"))
        whole.update(part)
    return whole.hexdigest()[:32]

"""The folder for whatever can be made again, and the keys by which it is found there."""

import hashlib
import os
from pathlib import Path


def cache_root() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return Path(os.environ.get("CLANGPASS_CACHE_DIR") or user_cache / "clangpass").absolute()


def key_of(*parts: object) -> str:
    """A part that is not bytes counts by its `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else repr(part).encode(errors="surrogateescape")
        digest.update(len(content).to_bytes(8))
        digest.update(content)
    return digest.hexdigest()[:40]

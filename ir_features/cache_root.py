"""The folder for whatever can be made again."""

import os
from pathlib import Path


def cache_root() -> Path:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return Path(os.environ.get("CLANGPASS_CACHE_DIR") or user_cache / "clangpass").absolute()

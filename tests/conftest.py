"""Keeps the tests' compiles out of the user's own cache and statistics."""

import os
from pathlib import Path

os.environ.setdefault("CLANGPASS_CACHE_DIR", str(Path(__file__).parents[1] / "build" / "cache"))

"""Tells whether the files that a kernel was read from are still the same."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path


def file_hash(path: str) -> str | None:
    """None for what cannot be read."""
    try:
        if not os.path.isfile(path):
            return None
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def changed_input(inputs: Mapping[str, str | None]) -> str | None:
    """The first file that is gone, or is no longer what the corpus read."""
    return next((path for path, digest in inputs.items() if file_hash(path) != digest), None)

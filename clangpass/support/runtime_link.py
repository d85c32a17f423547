"""Gives the shared runtime of NVIDIA's wheels the name that the linker looks for."""

import contextlib
import os
import zlib
from pathlib import Path

from ir_features.cache_root import cache_root


def folder_with_link(runtime: str) -> Path | None:
    """None where the cache cannot be written."""
    link = cache_root() / "wheels" / f"{zlib.crc32(os.fsencode(runtime)):08x}" / "libcudart.so"
    with contextlib.suppress(OSError):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(runtime)
    return link.parent if os.path.realpath(link) == os.path.realpath(runtime) else None

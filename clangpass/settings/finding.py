"""Finds the files that steer a source's build, upward from it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from clangpass.settings.values import Config
from clangpass.support.files import read_text

CONFIG_NAME = "clangpass.toml"
PROJECT_NAME = "pyproject.toml"
PROFILE_NAME = "clangpass-profile.json"
MAX_BYTES = 2**20
_OUR_TABLE = re.compile(r"""^\s*\[*\s*(["']?tool["']?\s*\.\s*)?["']?clangpass["']?\s*[].=]""", re.MULTILINE)


def folders_above(path: str) -> Iterator[str]:
    path = os.path.abspath(path)
    while (folder := os.path.dirname(path)) != path:
        yield (path := folder)


def find_profile(source: str) -> str | None:
    """The nearest above the source, or else above the working folder."""
    paths = (os.path.join(each, PROFILE_NAME) for start in (source, PROFILE_NAME) for each in folders_above(start))
    return next(filter(os.path.isfile, paths), None)


def find_config(source: str) -> tuple[str | None, Config]:
    """The nearest file counts alone."""
    for folder in folders_above(source):
        for path in filter(os.path.isfile, (os.path.join(folder, name) for name in (CONFIG_NAME, PROJECT_NAME))):
            if config := read_config(path):
                return path, config
    return None, Config()


def read_config(path: str) -> Config | None:
    """None for a `pyproject.toml` that is not about clangpass, whatever state it is in."""
    is_project = os.path.basename(path) == PROJECT_NAME
    if is_project and not _mentions_our_table(path):
        return None
    from clangpass.settings.reading import parse_config  # most builds have no configuration

    return parse_config(read_text(path, MAX_BYTES), path, ("tool", "clangpass") if is_project else ())


def _mentions_our_table(path: str) -> bool:
    """Only its ASCII letters count, so that one in another encoding is refused, and not passed over."""
    with suppress(OSError), open(path, "rb") as file:
        return bool(_OUR_TABLE.search(file.read(MAX_BYTES).decode("ascii", "ignore").replace("\0", "")))
    return False

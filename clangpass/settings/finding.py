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


def config_places(source: str) -> Iterator[str]:
    """The nearest first."""
    return (os.path.join(folder, name) for folder in _folders_above(source) for name in (CONFIG_NAME, PROJECT_NAME))


def profile_places(source: str) -> Iterator[str]:
    """Above the source, and then above the working folder."""
    return (os.path.join(each, PROFILE_NAME) for start in (source, PROFILE_NAME) for each in _folders_above(start))


def find_profile(source: str) -> str | None:
    return next(filter(is_there, profile_places(source)), None)


def find_config(source: str) -> tuple[str | None, Config]:
    """The nearest file counts alone."""
    for path in filter(is_there, config_places(source)):
        if config := read_config(path):
            return path, config
    return None, Config()


def is_there(path: str) -> bool:
    """A link to nowhere counts, so that it is reported and not passed over."""
    return os.path.isfile(path) or (os.path.islink(path) and not os.path.exists(path))


def _folders_above(path: str) -> Iterator[str]:
    """Those that only its path as spelled is in, and then those that it is in with links resolved."""
    spelled, real = (list(_parents(each)) for each in (os.path.abspath(path), os.path.realpath(path)))
    return iter([*(each for each in spelled if each not in real), *real])


def _parents(path: str) -> Iterator[str]:
    while (folder := os.path.dirname(path)) != path:
        yield (path := folder)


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

"""Finds the files that steer a source's build, upward from it."""

import os
import re
from collections.abc import Iterator

from clangpass.settings.values import Config
from clangpass.support.errors import UsageError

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
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        if is_project:
            return None
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    text = _decoded(content)
    if is_project and not _OUR_TABLE.search(text):
        return None
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB")
    from clangpass.settings.reading import parse_config  # most builds have no configuration

    return parse_config(text, path, ("tool", "clangpass") if is_project else ())


def _decoded(content: bytes) -> str:
    is_wide = content[:2] in (b"\xff\xfe", b"\xfe\xff")
    try:
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")

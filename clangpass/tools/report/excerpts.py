"""Reads the lines of the user's files that the page shows."""

import functools
import os
import re

MAX_LINES = 1500
_MAX_SOURCE_BYTES = 64 * 2**20


def excerpt(path: str, first: int, last: int) -> tuple[int, str]:
    """From the start of the declaration whose name is on the line `first`."""
    lines = lines_of(path)
    while 1 < first <= len(lines) and re.match(r"\s*(template\b|__global__|static\b)[^;}]*$", lines[first - 2]):
        first -= 1
    return first, "\n".join(lines[first - 1 : min(last, first + MAX_LINES)])


@functools.lru_cache(maxsize=4)
def lines_of(path: str) -> list[str]:
    try:
        with open(path if os.path.isfile(path) else os.devnull, "rb") as file:
            return [readable(line) for line in file.read(_MAX_SOURCE_BYTES).splitlines()]
    except OSError:
        return []


def readable(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("latin-1")

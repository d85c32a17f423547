"""Under -lineinfo, PTX places an inlined `atomicAdd` in the toolkit's header. Users want the line of their call."""

import re

_FILE = re.compile(rb'^\s*\.file\s+(\d+)\s+"([^"]*)"', re.MULTILINE)
_LIBRARY = re.compile(rb"(?:/\.\./(?:targets/[^/]+/)?|^/usr/)include/|<clangpass>")
_INLINED = re.compile(rb"\.loc\s+((\d+) \d+ \d+),[^\n]*inlined_at (\d+ \d+ \d+)")


def at_callers_lines(ptx: bytes) -> bytes:
    libraries = {number for number, path in _FILE.findall(ptx) if _LIBRARY.search(path)}
    callers: dict[bytes, bytes] = {}

    def place(match: re.Match[bytes]) -> bytes:
        if match[2] not in libraries:
            return match[0]
        callers[match[1]] = callers.get(match[3], match[3])
        return b".loc " + callers[match[1]]

    return _INLINED.sub(place, ptx) if libraries else ptx

"""clang numbers unnamed types as it meets them, so a twin can rename a symbol that the host knows by name."""

import re

_NUMBERED = re.compile(rb"\.(?:entry|global|const)\b[^\n(=;]*\b_Z[\w$]*[0-9]\$_[0-9]")


def has_numbered_symbol(ptx: bytes) -> bool:
    return b"$_" in ptx and bool(_NUMBERED.search(ptx))

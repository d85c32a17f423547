"""Reads the user's text files, and writes files that an interrupted run never leaves half written."""

import os
import re
from pathlib import Path

from clangpass.support.errors import UsageError
from ir_features.files import replacing


def read_text(path: Path | str, max_bytes: int, kind: str = "") -> str:
    """UTF-8, with or without a mark, and with any line endings. Messages call it `kind`, as in "the profile"."""
    name = f"{kind} {path}".lstrip()
    try:
        with open(path, "rb") as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise UsageError(f"{name} is larger than the limit of {max_bytes // 2**20} MiB")
        return re.sub("\r\n?", "\n", content.decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name} is not UTF-8, at line {line}; save it as UTF-8") from None


def write_atomically(path: Path, content: bytes) -> None:
    """It outlasts a power cut too, and a link stays one."""
    with replacing(path.resolve()) as partial, partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())

"""A line of one of the user's files."""

import os
import re
from dataclasses import dataclass

_ESCAPE = re.compile(r"\\([0-7]{3}|.)")


@dataclass(frozen=True)
class Position:
    spelled_file: str
    """As the line marker spells it, escapes included."""
    line: int
    in_system_text: bool = False

    @property
    def file(self) -> str:
        unescaped = _ESCAPE.sub(lambda m: chr(int(m[1], 8)) if len(m[1]) == 3 else m[1], self.spelled_file)
        return os.fsdecode(unescaped.encode("latin-1"))

    def marker(self, *, as_system: bool = False) -> str:
        return f'# {self.line} "{self.spelled_file}"' + (" 3" if as_system or self.in_system_text else "")

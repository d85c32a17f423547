"""What one check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "warning", "problem", "skipped"]
    """With a warning, builds still get their twins."""
    subject: str
    text: str
    remedy: str = ""

"""A line of progress, for those who watch."""

import os
import sys

_USUAL_COLUMNS = 80


def show_progress(text: str) -> None:
    """In place of the last. The cursor stays at its start, and an empty text clears it."""
    if sys.stderr.isatty():
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or _USUAL_COLUMNS
        print(f"\x1b[K{text[: columns - 1]}\r", end="", file=sys.stderr, flush=True)

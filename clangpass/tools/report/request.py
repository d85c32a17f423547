"""What the command line asks of a report."""

from dataclasses import dataclass

from clangpass.tools.corpus.neighbours import Neighbours
from ir_features.emulator.run import Tracing


@dataclass(frozen=True)
class Request:
    tracing: Tracing
    """OFF leaves out all that needs the emulator."""
    gpu: str | None = None
    neighbours: Neighbours | None = None
    sources: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    """With one, the launches are that program's."""

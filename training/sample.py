"""One kernel of the corpus: its text and its counts. Labels are computed from these whenever they are needed."""

from dataclasses import dataclass
from typing import Any

from predictor.tokens import tokenize
from training.work import Counts, Work

ORIGINAL = "original"
# The twins that are really built. A thread's copies are neighbours and a block's are not, so each axis needs both.
PROBES_1D = ("block:4", "thread:4")
PROBES_2D = (*PROBES_1D, "block:1x4", "thread:1x4", "thread:2", "thread:2x2")

Probed = dict[str, Counts]
"""Of ORIGINAL and of each probe."""


@dataclass(frozen=True)
class Sample:
    name: str
    family: str
    source: str
    is_2d: bool
    features: dict[str, float]
    counts: dict[int, Probed]  # by the width of the original's block
    longest_run: int  # neighbouring threads whose elements fill the widest vector
    min_row: int  # as the hook has it

    @property
    def tokens(self) -> list[str]:
        return tokenize(self.source)

    def probed_width(self, width: int) -> int:
        """That of the widest block that is no wider, or else of the narrowest."""
        return max((each for each in self.counts if each <= width), default=min(self.counts))

    def at_width(self, width: int) -> Probed:
        return self.counts[self.probed_width(width)]

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Sample":
        counts = {
            int(width): {name: Counts(Work(*work), registers) for name, (work, registers) in probed.items()}
            for width, probed in fields["counts"].items()
        }
        return cls(**{**fields, "counts": counts})

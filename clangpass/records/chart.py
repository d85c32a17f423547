"""What to run at each of a kernel's launches, as plain data for the hook."""

from dataclasses import dataclass, field

from clangpass.records.formula import Formula
from clangpass.records.variant import Variant


@dataclass(frozen=True)
class Picks:
    """For one GPU, with an item for each Cell in turn. None is the original."""

    first: list[Variant | None]
    second: list[Variant | None]
    """Where the hook finds that the first does not suit the launch."""


@dataclass(frozen=True)
class Advice:
    """What the model makes of a compiled kernel. From `sm` on, it is about the one launch that the user is told of."""

    picks: dict[int, Picks]
    targets: dict[int, Variant | None]
    sm: int
    cell: tuple[int, ...]
    variant: Variant | None
    scores: dict[str, float]
    lows: dict[str, float]
    by_waves: dict[str, list[float]]
    margin: float
    labels: str


@dataclass(frozen=True)
class Chart:
    by_architecture: dict[int, Picks] = field(default_factory=dict)
    turns: Formula = field(default_factory=Formula)
    bytes: Formula = field(default_factory=Formula)
    """These two are empty where the picks have no levels for them."""
    block_classes: int = 0
    wave_levels: int = 0

    @property
    def twins(self) -> set[Variant]:
        """A twin that is never the first choice is not worth loading."""
        return {each for picks in self.by_architecture.values() for each in set(picks.first) if each}

"""What a verification found, as plain data."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal


class Verdict(StrEnum):
    """The gravest first."""

    DIFFERS = "differs"
    RACE = "race"
    UNINITIALISED = "uninitialised"
    FAULTS = "faults"
    ORDER_DEPENDENT = "order-dependent"
    PARTLY_VERIFIED = "partly-verified"
    VERIFIED = "verified"
    NOT_EXERCISED = "not-exercised"
    DROPPED = "dropped"
    NO_TWIN = "no-twin"

    @property
    def rank(self) -> int:
        return list(Verdict).index(self)


@dataclass(frozen=True)
class Access:
    kind: str
    file: str | None
    line: int | None
    block: list[int]
    thread: list[int]


@dataclass(frozen=True)
class Side:
    value: str
    bits: str | None
    stored_by: Access | None


@dataclass(frozen=True)
class Difference:
    buffer: str
    index: int | None
    element: str
    """As one would write it: `points[17].x`."""
    original: Side
    twin: Side


@dataclass(frozen=True)
class Race:
    element: str
    first: Access
    second: Access


@dataclass(frozen=True)
class Finding:
    """The outcome of one launch."""

    verdict: Verdict
    launch: str = ""
    order: str | None = None
    message: str | None = None
    difference: Difference | None = None
    race: Race | None = None
    is_reordered: bool = False
    threads_alike: bool = False
    """The original's threads all wrote the same values."""


@dataclass(frozen=True)
class Check:
    """What the build's own check made of a twin."""

    outcome: Literal["passed", "unchecked", "dropped"]
    code: str | None = None
    message: str | None = None


@dataclass
class TwinReport:
    variant: str
    is_default: bool
    """Whether the user's own build has it."""
    check: Check | None = None
    """None for a built program, which does not hold it."""
    launches: int = 0
    """Those in which it ran, and the original did work."""
    is_reordered: bool = False
    tells_threads_apart: bool = False
    """By the results of some launch."""
    finding: Finding = Finding(Verdict.NOT_EXERCISED)
    """The first of the gravest."""

    @property
    def is_dropped(self) -> bool:
        return self.check is not None and self.check.outcome == "dropped"

    def add(self, finding: Finding) -> None:
        was_compared = finding.verdict not in (Verdict.NOT_EXERCISED, Verdict.FAULTS)
        self.launches += was_compared
        self.tells_threads_apart |= was_compared and not finding.threads_alike
        self.is_reordered |= finding.is_reordered
        if finding.verdict.rank < self.finding.verdict.rank or not self.finding.launch:
            self.finding = finding


@dataclass
class KernelReport:
    name: str
    file: str | None = None
    line: int | None = None
    twins: list[TwinReport] = field(default_factory=list)
    has_twins: bool = True
    reason: str | None = None
    """Why no twin was run."""
    notes: list[str] = field(default_factory=list)
    harnesses: list[dict[str, Any]] = field(default_factory=list)
    """Those under which the original does work."""

    def give_up(self, reason: str) -> None:
        """It goes unsaid where there was no twin to run."""
        if not all(twin.is_dropped for twin in self.twins):
            self.reason = reason

    @property
    def verdict(self) -> Verdict:
        verdicts = {twin.finding.verdict for twin in self.twins}
        if {Verdict.VERIFIED} < verdicts <= {Verdict.VERIFIED, Verdict.NOT_EXERCISED, Verdict.DROPPED}:
            return Verdict.PARTLY_VERIFIED
        nothing = Verdict.NOT_EXERCISED if self.has_twins else Verdict.NO_TWIN
        return min(verdicts, key=lambda each: each.rank, default=nothing)

"""What a report holds. The page and `--json` both come from this; docs/guide/report.md defines the fields."""

from dataclasses import dataclass, field

from clangpass.tools.corpus.neighbours import Neighbour

FORMAT_VERSION = 1
COUNTS = (
    *("instructions", "global_loads", "global_stores", "sectors", "load_rounds"),
    *("shared_loads", "shared_stores", "atomics", "barriers"),
)


@dataclass(frozen=True)
class Obstacle:
    subject: str
    """A strategy, or `twin` for what kept a legal one from being built or chosen."""
    code: str
    text: str
    remedy: str
    file: str
    line: int


@dataclass(frozen=True)
class Timing:
    """From a profile."""

    gpu: str
    clock: str
    launch: str
    original_us: float
    speedups: dict[str, float]
    use: str | None


@dataclass(frozen=True)
class Span:
    file: str
    first: int
    last: int


@dataclass(frozen=True)
class HotRegion:
    depth: int
    share: float
    turns: float
    mix: dict[str, float]
    spans: list[Span]


@dataclass(frozen=True)
class BranchRow:
    file: str
    line: int
    executions: int
    taken: float
    divergence: float
    predictability: dict[str, float]
    kind: str


@dataclass(frozen=True)
class Traffic:
    pattern: str
    launches: int
    meaning: str
    launch: str
    """The one with the most traffic, of which the rest tells."""
    probability: float
    matrix: list[list[int]]


@dataclass
class Dynamic:
    origin: str
    """`run` or `inferred`."""
    launches: int
    launch: str
    """The one with the most instructions."""
    counts: dict[str, dict[str, int]]
    """Totals, under `original` and under each twin, or `as built` for a run."""
    line_shares: dict[int, float]
    regions: list[HotRegion]
    branches: list[BranchRow]
    traffic: list[Traffic]
    neighbours: list[Neighbour] = field(default_factory=list)
    sampled: bool = False
    """Sectors, traffic and divergence come from a sample of a long loop's turns."""


@dataclass
class KernelReport:
    name: str
    file: str = ""
    line: int = 0
    verdict: str = "its source was not named, so there is no decision"
    source: str | None = None
    """Who decided."""
    legal: list[str] = field(default_factory=list)
    variants: list[str] = field(default_factory=list)
    reason: str | None = None
    obstacles: list[Obstacle] = field(default_factory=list)
    text: str = ""
    text_line: int = 0
    twin_text: str = ""
    labels: str | None = None
    scored_launch: str | None = None
    predicted: float | None = None
    predictions: dict[str, dict[int, float]] = field(default_factory=dict)
    timings: list[Timing] = field(default_factory=list)
    registers: dict[str, int] = field(default_factory=dict)
    dynamic: Dynamic | None = None
    notes: list[str] = field(default_factory=list)
    signature: str = ""

    @property
    def lines(self) -> range:
        return range(self.text_line, self.text_line + self.text.count("\n") + 1)


@dataclass
class Report:
    kernels: list[KernelReport]
    problems: list[str]
    format: int = FORMAT_VERSION

"""What a report holds, for the page and for `--json`. docs/reference/report-json.md defines the fields."""

from dataclasses import asdict, dataclass, field
from typing import Any

from clangpass.tools.corpus.neighbours import Neighbour
from ir_features.traces.origins import Array

FORMAT_VERSION = 2
COUNTS = (
    *("instructions", "global_loads", "global_stores", "sectors", "load_rounds"),
    *("shared_loads", "shared_stores", "atomics", "barriers"),
)


@dataclass(frozen=True)
class Gain:
    speedup: float
    clock: str
    variant: str
    launch: str
    """The one that would get it, with its GPU."""


@dataclass(frozen=True)
class TwinSource:
    variant: str
    change: str
    text: str
    called: str
    """The functions that were made for it to call."""


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int
    text: str


@dataclass(frozen=True)
class NextStep:
    purpose: str
    text: str
    """A command, or a line of CUDA."""


@dataclass(frozen=True)
class Obstacle:
    subject: str
    """A strategy, or `twin` for what kept a legal one from being built or chosen."""
    code: str
    text: str
    remedy: str
    places: list[SourceLine]
    is_at_one_of: bool
    """Otherwise each place is at fault."""
    steps: list[NextStep]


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
class Pointer:
    name: str
    element_bytes: int
    is_struct: bool


@dataclass(frozen=True)
class AccessAfter:
    touched: int
    outcome: str
    """`mended`, `better`, `same` or `worse`."""


@dataclass(frozen=True)
class Access:
    """One line's loads, stores or atomics in one array. It counts sectors."""

    file: str
    line: int
    kind: str
    array: str
    touched: int
    needed: int
    cause: str | None
    stride: int | None
    after: dict[str, AccessAfter]
    """Under the same names as the counts."""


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
    blocks: int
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
    accesses: list[Access]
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
    twins: list[TwinSource] = field(default_factory=list)
    """The one whose gain is stated comes first."""
    gain: Gain | None = None
    labels: str | None = None
    scored_launch: str | None = None
    predictions: dict[str, dict[int, float]] = field(default_factory=dict)
    timings: list[Timing] = field(default_factory=list)
    registers: dict[str, int] = field(default_factory=dict)
    dynamic: Dynamic | None = None
    notes: list[str] = field(default_factory=list)
    signature: str = ""
    pointers: dict[Array, Pointer] = field(default_factory=dict)
    """What a trace's arrays are called. It is not written."""

    @property
    def instructions(self) -> int:
        return self.dynamic.counts["original"]["instructions"] if self.dynamic else 0

    @property
    def lines(self) -> range:
        return range(self.text_line, self.text_line + self.text.count("\n") + 1)


@dataclass
class Report:
    kernels: list[KernelReport]
    problems: list[str]
    format: int = FORMAT_VERSION

    def as_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda pairs: {name: value for name, value in pairs if name != "pointers"})

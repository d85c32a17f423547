"""Decisions, as plain data."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clangpass.records.refusals import Refusal, Refusals
from clangpass.records.variant import STRATEGIES, Strategy, Variant

KernelKey = tuple[str, int, str]


class TwinText(NamedTuple):
    own: str
    called: str
    """The functions that were made for it to call."""
    is_interleaved: bool


class Influence(NamedTuple):
    place: str
    """A file and line, or a feature's name."""
    content: str
    without: float
    """The predicted speedup if the line were not there, or the feature were zero."""


@dataclass(frozen=True)
class Explanation:
    """What moves one variant's score at one launch, the weightiest first."""

    variant: str
    from_tokens: float
    lines: list[Influence]
    with_features: float | None
    features: list[Influence]
    by_waves: dict[int, float]


@dataclass
class Decision:
    """For a kernel as written, or for one instantiation that is respelt. For a template, it sums up the others'."""

    name: str
    file: str
    line: int
    source: Literal["forced", "tuning", "profile", "model"]
    refusals: Refusals = field(default_factory=dict)
    variants: list[Variant] = field(default_factory=list)
    """Those that can run, the most useful first."""
    targets: dict[int, Variant | None] = field(default_factory=dict)
    """For each architecture, what a typical large launch runs."""
    scores: dict[str, float] = field(default_factory=dict)
    lows: dict[str, float] = field(default_factory=dict)
    """The scores' lower bounds."""
    margin: float = 1
    hope: str = ""
    """With no twin: a variant that the model scores above the margin, but is not sure of."""
    scored_launch: str = ""
    twin_launches: str = ""
    """The launches like the scored one that run a twin."""
    scored_variant: Variant | None = None
    """What runs there."""
    explanation: Explanation | None = None
    labels: str = ""
    """Whether the profile's speedups, or else those that the model learnt from, are estimated or measured."""
    model_labels: str = ""
    finding: str = ""
    """The profile's greatest gain, or that it has none."""
    profiled: Variant | None = None
    """The twin of that gain."""
    warning: str | None = None
    obstacle: Refusal | None = None
    """What kept a wanted twin from running."""
    further: list[Refusal] = field(default_factory=list)
    """What else stands in the way, also where the first reason is a lack of gain."""
    dropped: dict[Variant, Refusal] = field(default_factory=dict)
    """The twins that did not pass the check."""
    unchecked: dict[Variant, Refusal] = field(default_factory=dict)
    """Those that it could not judge, and that run because they are forced."""
    is_instantiated: bool = True
    text: str = ""
    """What the model is shown of it. Only a build with probes keeps it, for the corpus."""
    last_line: int = 0
    twin_texts: dict[Variant, TwinText] = field(default_factory=dict)
    by_waves: dict[str, list[float]] = field(default_factory=dict)
    """Each candidate's scores at the scored launch's GPU and block, for SHOWN_WAVES. These three need probes too."""
    digest: str | None = None
    """By which a profile knows it, where one has a kernel of its name."""
    interleaved: list[Strategy] = field(default_factory=list)
    """The strategies whose copies run statement by statement. Only `analyze` finds out."""
    instances: "dict[str, Decision]" = field(default_factory=dict)
    """By their PTX entries, where there are several. Only a build with probes keeps them."""

    label: str = ""
    """A respelt instantiation's template arguments."""
    signature: str = ""
    """And its demangled name."""

    def absorb(self, instance: "Decision") -> None:
        """The scores are those of the first instantiation that gains, or else of the first."""
        self.refusals |= instance.refusals
        self.dropped |= instance.dropped
        self.unchecked |= instance.unchecked
        if not self.obstacle and (instance.obstacle or not self.further):
            self.obstacle, self.further = instance.obstacle, instance.further
        is_first_gain = bool(instance.variants) and not self.variants
        self.variants = self.variants or instance.variants
        if is_first_gain or not self.scores:
            self.scores, self.lows, self.margin = instance.scores, instance.lows, instance.margin
            self.scored_launch, self.by_waves = instance.scored_launch, instance.by_waves
            self.hope, self.twin_launches = instance.hope, instance.twin_launches
            self.scored_variant, self.explanation = instance.scored_variant, instance.explanation
        self.labels = self.model_labels = self.model_labels or instance.model_labels
        for sm, variant in instance.targets.items():
            self.targets[sm] = self.targets.get(sm) or variant

    @property
    def key(self) -> KernelKey:
        return self.file, self.line, self.title

    @property
    def title(self) -> str:
        return self.name + self.label

    @property
    def legal(self) -> list[Strategy]:
        return [strategy for strategy in STRATEGIES if strategy not in self.refusals]

    @property
    def faults(self) -> list[Refusal]:
        """What only a fault in clangpass leads to."""
        found = (*self.dropped.values(), *self.refusals.values())
        return [each for each in found if each.code in ("twin-differs", "twin-failed")]

    @property
    def preferred(self) -> Variant | None:
        return self.profiled if self.source == "profile" else next(iter(self.variants), None)

    @property
    def subject(self) -> str:
        return f"{self.file}:{self.line}: kernel '{self.title}'"

    @property
    def obstacles(self) -> list[Refusal]:
        """All that stands in the way of a twin, other than a lack of gain."""
        return [self.obstacle, *self.further] if self.obstacle else self.further

    @property
    def reason(self) -> str:
        """Why there is no twin, in the words that every tool uses."""
        return "; also, ".join([self.cause, *map(str, self.further)])

    @property
    def cause(self) -> str:
        """The first part of the reason."""
        if self.source == "profile" and not self.profiled:
            return f"{self.finding} [no-gain]"
        if self.obstacle:
            return str(self.obstacle)
        if not self.is_instantiated:
            return "no code for it was found in the PTX [not-instantiated]"
        if self.source == "forced":
            return "the forced variant has no factor above 1 [no-factor]"
        if self.hope:
            prediction = f"{self.scores[self.hope]:.2f}x for {self.hope} at {self.scored_launch}"
            return f"the model predicts {prediction}, but cannot rule out a loss [unsure]"
        return f"the model predicts no gain, from {self.labels} labels [no-gain]"

    def remark(self) -> str:
        return f"{self.subject} {self.verdict()}"

    def verdict(self) -> str:
        told = [] if self.preferred else [each.code for each in self.obstacles]
        dropped = (f"; not as {variant}, since {why}" for variant, why in self.dropped.items() if why.code not in told)
        return "".join([self._outcome(), *dropped])

    def _outcome(self) -> str:
        variants = " and ".join(map(str, self.variants))
        if not self.preferred:
            elsewhere = f"; at launches that were not tuned, the model may run {variants}" if variants else ""
            return f"left alone: {self.reason}{elsewhere}"
        if self.source == "tuning":
            return f"built for tuning, with {variants}"
        if self.source == "profile":
            return f"coarsened as {variants}: {self.finding}"
        if self.source == "forced":
            return f"coarsened as {variants}: forced"
        best = self.scored_variant or self.variants[0]
        prediction = f"{self.scores.get(str(best), 0):.2f}x for {best} at {self.scored_launch}"
        return (
            f"coarsened as {variants}: the model predicts {prediction}, from {self.labels} labels; {self.twin_launches}"
        )

"""The profile: what tuning found, as a JSON file that builds follow. docs/reference/files.md has the format."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from clangpass.records.subject import Subject
from clangpass.records.variant import Variant
from clangpass.support.errors import UsageError
from clangpass.support.fields import Damaged, Fields
from clangpass.support.files import read_text, write_atomically

FORMAT = 1
MAX_BYTES = 64 * 2**20
ORIGINAL = "original"


@dataclass(frozen=True)
class Comparison:
    """Of a twin with its original."""

    speedup: float
    error: float
    """The standard error of the speedup's logarithm."""
    rounds: int
    """How many independent comparisons it is worth."""


@dataclass(frozen=True)
class Trial:
    """The evidence from processes that were imported together."""

    id: str
    date: str
    generator: int
    launches: int
    blocks: int
    """In the median launch."""
    original_us: float
    """The mean time of a launch. Until the original has had one, that of the twins."""
    twins: dict[str, Comparison | None]
    """None where there were too few launches to compare."""


@dataclass
class Entry:
    subject: Subject
    trials: list[Trial] = field(default_factory=list)
    use: str | None = None
    """A variant, `original`, or None to leave it to the model."""
    speedup: float | None = None

    @property
    def twin(self) -> Variant | None:
        return Variant.parse(self.use) if self.use and self.use != ORIGINAL else None


@dataclass
class Profile:
    entries: dict[Subject, Entry] = field(default_factory=dict)
    processes: dict[str, frozenset[str]] = field(default_factory=dict)
    """Those behind each trial, so that none counts twice."""

    @classmethod
    def load(cls, path: Path) -> "Profile":
        data = read_text(path, MAX_BYTES, "the profile")
        try:
            fields = Fields(json.loads(data))
            fields.require_format(FORMAT, path)
            listed = fields.part("processes")
            profile = cls({}, {trial: frozenset(listed.texts(trial)) for trial in listed.values})
            for part in fields.parts("entries"):
                entry = _entry(part, profile)
                if profile.entries.setdefault(entry.subject, entry) is not entry:
                    raise Damaged(f"{part.path('kernel')} repeats an earlier entry's kernel, GPU and launch")
        except (Damaged, ValueError, RecursionError) as error:
            raise UsageError(f"the profile {path} is damaged: {_cause(data, error)}") from None
        return profile

    def save(self, path: Path) -> None:
        entries = [_entry_json(self.entries[subject]) for subject in sorted(self.entries)]
        processes = {trial: sorted(each) for trial, each in sorted(self.processes.items())}
        text = _laid_out({"format": FORMAT, "entries": entries, "processes": processes}, "")
        try:
            write_atomically(path, f"{text}\n".encode())
        except OSError as error:
            raise UsageError(f"cannot write the profile {path}: {error.strerror}") from None


def _cause(data: str, error: Exception) -> str:
    if "\n<<<<<<< " in data:
        return "it has a merge conflict; take one side, and `clangpass tune import` the other"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return str(error) if data.strip() else "it is empty"


def _entry(fields: Fields, profile: Profile) -> Entry:
    entry = Entry(Subject.read(fields), [_trial(each, profile) for each in fields.parts("trials")])
    if fields.get("clock", str) != entry.subject.gpu.clock:
        raise fields.wrong("clock", f"'{entry.subject.gpu.clock}' for {entry.subject.gpu.name}")
    if fields.values.get("use", "") is not None:
        use = fields.get("use", str)
        entry.use = use if use == ORIGINAL else variant_name(use, fields.path("use"))
    if fields.values.get("speedup") is not None:
        entry.speedup = fields.positive("speedup")
    return entry


def variant_name(text: str, place: str) -> str:
    try:
        variant = Variant.parse(text)
    except UsageError as error:
        raise Damaged(f"{place}: {error}") from None
    if not variant.needed:
        raise Damaged(f"{place}: {text!r} has no factor above 1; write '{ORIGINAL}'")
    return str(variant)


def _trial(fields: Fields, profile: Profile) -> Trial:
    if fields.get("id", str) not in profile.processes:
        raise fields.wrong("id", "listed under 'processes'")
    twins = fields.part("twins")
    return Trial(
        fields.get("id", str),
        fields.get("date", str),
        fields.whole("generator"),
        fields.whole("launches"),
        fields.whole("blocks"),
        fields.positive("original_us"),
        {variant_name(name, twins.path(name)): _comparison(twins, name) for name in twins.values},
    )


def _comparison(twins: Fields, name: str) -> Comparison | None:
    if twins.values[name] is None:
        return None
    fields = twins.part(name)
    return Comparison(fields.positive("speedup"), fields.positive("error"), fields.whole("rounds", 2))


def _entry_json(entry: Entry) -> dict[str, object]:
    verdict = {"use": entry.use, "speedup": entry.speedup, "clock": entry.subject.gpu.clock}
    return {**entry.subject.as_json(), **verdict, "trials": [asdict(each) for each in entry.trials]}


def _laid_out(value: object, indent: str) -> str:
    """What holds nothing but numbers and texts stays on one line."""
    members = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    if not any(isinstance(each, dict | list | tuple) for each in members):
        return json.dumps(value)
    inner = f"{indent}  "
    names = [f"{json.dumps(name)}: " for name in value] if isinstance(value, dict) else [""] * len(members)
    lines = ",\n".join(f"{inner}{name}{_laid_out(each, inner)}" for name, each in zip(names, members, strict=True))
    opening, closing = ("{", "}") if isinstance(value, dict) else ("[", "]")
    return f"{opening}\n{lines}\n{indent}{closing}"

"""What one compile shows of a kernel. Tokens and features are those that the wrapper gives its model."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from clangpass.pipeline.images import Image
from clangpass.records.decision import Decision
from clangpass.records.variant import NAME_MARK
from clangpass.tools.harness.side_file import is_called
from clangpass.tools.harness.signatures import ANONYMOUS, split_name
from clangpass.tools.verify.building import Library
from ir_features.errors import UnsupportedPtx
from ir_features.lift.classes import typed_operation
from ir_features.lift.program import LinkedFunction, Program
from ir_features.ptx import Instruction
from ir_features.static import kernel_features
from predictor.query import REGISTERS
from predictor.tokens import tokenize
from training.kernels.reading.outline import Declaration


@dataclass(frozen=True)
class Compiled:
    entry: str
    instance: str | None
    tokens: list[str]
    refusals: dict[str, str]
    features: dict[str, float]
    counts: dict[str, int]


class Build:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._image = Image(next(library.path.parent.glob("*.cpp1.ii")))
        self._program = Program([self._image.module])
        self.entries = sorted(each for each in self._program.entries if NAME_MARK not in each)
        self._decisions: dict[str, list[Decision]] = defaultdict(list)
        for decision in library.decisions:
            self._decisions[decision.name.replace(ANONYMOUS, "")].append(decision)

    def describe(self, entry: str, kernel: Declaration, overload: int) -> Compiled:
        namesakes = self._decisions[kernel.qualified_name][overload:]
        refusals = {"thread": "too-large", "block": "too-large"}
        if namesakes:
            refusals = {strategy: refusal.code for strategy, refusal in namesakes[0].refusals.items()}
        tokens = tokenize(namesakes[0].text) if namesakes else []
        return Compiled(entry, self._instance(entry), tokens, refusals, self._features(entry), self._counts(entry))

    def _instance(self, entry: str) -> str | None:
        """A guess may be spelled otherwise than by the demangler, but it is its template's only instance."""
        name = split_name(entry)[0]
        own = [each for each in self._library.instances if is_called(name, each.partition("<")[0])]
        return next((each for each in own if is_called(name, each)), own[0] if own else None)

    def _features(self, entry: str) -> dict[str, float]:
        try:
            features = kernel_features(self._image.module, entry)
        except UnsupportedPtx:
            return {}
        resources = self._image.resources(entry)
        return features | ({REGISTERS: resources[0].registers} if resources else {})

    def _counts(self, entry: str) -> dict[str, int]:
        reached = self._program.reachable(self._program.entry(entry))
        try:
            bodies = [each.function.body for each in reached if isinstance(each, LinkedFunction)]
        except UnsupportedPtx:
            return {}
        return Counter(typed_operation(each) for body in bodies for each in body if isinstance(each, Instruction))

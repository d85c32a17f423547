"""Makes a failing case smaller. A compile costs much more than a kernel, so each one tries many candidates."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from tests.fuzz.cases import Case, Launch
from tests.fuzz.rules import problem
from tests.fuzz.tree import CONSTANTS, Kind, Node

Oracle = Callable[[Sequence[Case]], Iterable[bool]]
"""Says of each candidate whether it still fails. It may work lazily."""

CUTS = (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85)
EDITS_PER_COMPILE = 24
_OPTIONAL_FEATURES = ("namespace", "overload", "launch-bounds", "restrict", "launch-api")


@dataclass(frozen=True)
class _Swap:
    """Replaces a node by nothing, by a constant, or by the descendant with that serial."""

    serial: int
    by: int | str | None

    def __call__(self, case: Case) -> Case:
        return replace(case, body=self._in(case.body)[0])

    def _in(self, node: Node) -> list[Node]:
        if node.serial != self.serial:
            return [replace(node, children=[new for child in node.children for new in self._in(child)])]
        if self.by is None:
            return []
        if isinstance(self.by, str):
            return [Node(self.by, Kind.VALUE, serial=node.serial)]
        heir = next((each for each in node.walk() if each.serial == self.by), node)
        return heir.children if heir.kind is Kind.BLOCK else [heir]


@dataclass(frozen=True)
class _OnlyLaunch:
    launch: Launch

    def __call__(self, case: Case) -> Case:
        return replace(case, launches=(self.launch,))


@dataclass(frozen=True)
class _WithoutFeature:
    feature: str

    def __call__(self, case: Case) -> Case:
        return replace(case, features=tuple(each for each in case.features if each != self.feature))


_Edit = _Swap | _OnlyLaunch | _WithoutFeature


def shrink(case: Case, still_fail: Oracle, deadline: float = float("inf")) -> Iterator[Case]:
    """Ever smaller cases that fail, until no single edit helps or `time.time()` passes the deadline."""
    chance = random.Random(case.seed)
    while time.time() < deadline and (smaller := _first_failing(_random_cuts(case, chance), still_fail)):
        yield (case := smaller)
    useless: set[_Edit] = set()
    while time.time() < deadline:
        edits = [edit for edit in _edits(case) if edit not in useless and _applied(edit, case)][:EDITS_PER_COMPILE]
        if not edits:
            return
        outcomes = list(still_fail([edit(case) for edit in edits]))
        useless.update(edit for edit, fails in zip(edits, outcomes, strict=True) if not fails)
        if steps := _in_succession([edit for edit in edits if edit not in useless], case):
            yield (case := _first_failing(steps[:0:-1], still_fail) or steps[0])


def _first_failing(candidates: Sequence[Case], still_fail: Oracle) -> Case | None:
    return next((case for case, fails in zip(candidates, still_fail(candidates), strict=True) if fails), None)


def _applied(edit: _Edit, case: Case) -> Case | None:
    edited = edit(case)
    return edited if edited.size < case.size and not problem(edited.body) else None


def _in_succession(edits: Iterable[_Edit], case: Case) -> list[Case]:
    steps = []
    for edit in edits:
        if edited := _applied(edit, case):
            steps.append(case := edited)
    return steps


def _random_cuts(case: Case, chance: random.Random) -> list[Case]:
    """Candidates of about each fraction of the case's size, the smallest first."""
    candidates = []
    for fraction in CUTS:
        edits, cut = _tree_edits(case.body), case
        chance.shuffle(edits)
        for edit in edits:
            if cut.body.size <= fraction * case.body.size:
                break
            if edit.serial in {node.serial for node in cut.body.walk()}:
                cut = _applied(edit, cut) or cut
        if cut is not case:
            candidates.append(cut)
    return sorted(candidates, key=lambda each: each.size)


def _edits(case: Case) -> list[_Edit]:
    features = [_WithoutFeature(feature) for feature in case.features if feature in _OPTIONAL_FEATURES]
    return [*map(_OnlyLaunch, _smaller_launches(case)), *features, *_tree_edits(case.body)]


def _tree_edits(body: Node) -> list[_Swap]:
    """Those that remove the most come first."""
    sized = []
    for node in body.walk():
        if node.kind is Kind.BLOCK:
            sized += [(child.size, _Swap(child.serial, None)) for child in node.children]
        elif node.kind is not Kind.PLACE:
            wanted = Kind.VALUE if node.kind is Kind.VALUE else Kind.BLOCK
            # A condition is no operand: it has another type, and no parentheses.
            heirs = [child for hole, child in zip(node.holes, node.children, strict=True) if hole != "c"]
            sized += [(node.size - each.size, _Swap(node.serial, each.serial)) for each in heirs if each.kind is wanted]
        if node.kind is Kind.VALUE and node.text not in CONSTANTS:
            constants = CONSTANTS if node.children else CONSTANTS[1:]
            sized += [(node.size - 1, _Swap(node.serial, constant)) for constant in constants]
    return [edit for _, edit in sorted(sized, key=lambda pair: -pair[0])]


def _smaller_launches(case: Case) -> list[Launch]:
    if len(case.launches) > 1:
        return sorted(case.launches, key=lambda launch: launch.threads)
    grid, block = case.launches[0].grid, case.launches[0].block
    (thread_x, thread_y), (block_x, block_y) = case.variant.thread, case.variant.block
    grids = [(block_x, block_y, 1), (1, 1, 1), (block_x + 1, grid[1], 1), (grid[0], 1, 1)]
    blocks = [(width * thread_x, thread_y, 1) for width in (1, 2, 32, 64)] + [(3, 1, 1), (block[0], 1, 1)]

    def fits(shape: tuple[int, int, int], within: tuple[int, int, int]) -> bool:
        return all(new <= old for new, old in zip(shape, within, strict=True))

    launches = [replace(case.launches[0], grid=each) for each in grids if fits(each, grid)]
    launches += [replace(case.launches[0], block=each) for each in blocks if fits(each, block) and case.allows(each)]
    return sorted(dict.fromkeys(launches), key=lambda launch: launch.threads)

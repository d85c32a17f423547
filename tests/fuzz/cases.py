"""From a seed to cases: one kernel, each time with another variant and with launches that suit it."""

import itertools
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from clangpass.records.variant import Variant
from tests.fuzz import lines, spellings
from tests.fuzz.arrays import kernels as arrays
from tests.fuzz.arrays.body import ArrayWriter
from tests.fuzz.arrays.views import Signature, Sizing, signature_of, sizing_of
from tests.fuzz.body import BodyWriter
from tests.fuzz.lines import Lines
from tests.fuzz.tree import CONSTANTS, Node

SEEDS_PER_PROGRAM = 20
ARRAY_SEEDS = (1, 4)
"""Modulo 5, the seeds of array kernels."""
LINE_SEEDS = (7, 12, 17)
"""Modulo 20, the seeds of line kernels."""
MODERN_SEED = 3
"""Modulo 7, that of kernels in a modern spelling."""
MAX_BLOCK = 256
MAX_THREADS = 4096

Shape = tuple[int, int, int]

# A kernel has one theme, and a few features from those that go with it.
_COMMON = ["alias", "atomic", "assert", "half", "vector", "pointer", "aggregate", "object", "parameters"]
_CONTROL = ["loops", "loops", "switch", "goto", "guard", "tail", "early-return", "function", "lambda", "macro"]
_CONTROL += ["loops", "branches", "branches"]
_INDEX = ["helper-index", "template-index", "member-index", "constructor-index", "default-index"]
_STORAGE = ["shared", "shared", "shared", "dynamic-shared", "dynamic-shared", "helper-shared", "board", "flag"]
_BARRIER = ["vote", "vote", "flag", "early-return", "early-return", "tail", "guard"]
_HIDDEN_BARRIER = [["helper-barrier"], ["template-barrier"], ["hidden-barrier"]] * 2
_HIDDEN_BARRIER += [["nested-barrier", place] for place in ("function", "lambda", "switch", "goto")]
_SHARES = {"float": 0.5, "moves-own": 0.4, "template": 0.25, "binding": 0.03}
_SHARES |= dict.fromkeys(["namespace", "overload", "launch-bounds", "restrict", "launch-api"], 0.1)

_TYING = frozenset(["barrier", "warp", "ragged-warp", "shared", "dynamic-shared"])
_MAX_LINES = 512

_WIDTHS = [1, 2, 3, 4, 5, 7, 8, 12, 16, 24, 31, 32, 33, 48, 64, 96, 100, 128, 192, 256]
_HEIGHTS = [1, 2, 3, 4, 6, 8]


@dataclass(frozen=True)
class Launch:
    grid: Shape
    block: Shape
    sizing: Sizing | None = None
    placement: lines.Placement | None = None

    @property
    def threads(self) -> int:
        return math.prod(self.grid) * math.prod(self.block)


@dataclass(frozen=True)
class Case:
    seed: int
    features: tuple[str, ...]
    body: Node
    variant: Variant
    launches: tuple[Launch, ...]
    signature: Signature | None = None
    """Only an array kernel has one, and its launches a sizing."""
    lines: Lines | None = None
    """Likewise for a line kernel, and a placement."""

    @property
    def size(self) -> tuple[int, ...]:
        variables = sum(node.text not in CONSTANTS for node in self.body.walk())
        return self.body.size, variables, sum(launch.threads for launch in self.launches), len(self.features)

    def allows(self, block: Shape) -> bool:
        return _allows(self.features, block)


def cases_of(seed: int, twins: int = 2, variant: Variant | None = None, *, only: str = "") -> list[Case]:
    """`only` is `arrays`, `lines`, `modern` or empty."""
    cases = _plain_cases(seed, twins, variant, "" if only == spellings.THEME else only)
    is_modern = only == spellings.THEME or (not only and seed % 7 == MODERN_SEED)
    return [replace(each, features=(*each.features, spellings.THEME)) if is_modern else each for each in cases]


def _plain_cases(seed: int, twins: int, variant: Variant | None, only: str) -> list[Case]:
    if only == lines.THEME or (not only and seed % 20 in LINE_SEEDS):
        return _line_cases(seed, twins, variant)
    cases = (_array_cases if only or seed % 5 in ARRAY_SEEDS else _general_cases)(seed, twins, variant)
    chance = random.Random(f"{seed}/remap")
    may_remap = not variant and _TYING.isdisjoint(cases[0].features)
    return [replace(each, variant=_remapped(chance, each.variant)) if may_remap else each for each in cases]


def _remapped(chance: random.Random, variant: Variant) -> Variant:
    return chance.choices([variant, replace(variant, remaps=True), Variant(remaps=True)], [7, 2, 1])[0]


def _line_cases(seed: int, twins: int, variant: Variant | None) -> list[Case]:
    chance = random.Random(seed)
    dimensions, own, features = chance.choice([1, 1, 1, 2, 3]), lines.lines_of(chance), (lines.THEME,)
    body, cases = lines.LineWriter(chance, own, dimensions).write(), []
    for _ in range(twins):
        chosen, launches = variant or lines.variant_of(chance, dimensions), []
        for oddness, is_odd in ((0, False), (1, False), (1, False), (2, True)):
            while (launch := _launch(chance, features, dimensions, chosen, is_odd=is_odd)).threads > _MAX_LINES:
                pass
            launches.append(replace(launch, placement=lines.placement_of(chance, oddness)))
        cases.append(Case(seed, features, body, chosen, tuple(launches), lines=own))
    return cases


def _general_cases(seed: int, twins: int, variant: Variant | None) -> list[Case]:
    chance = random.Random(seed)
    features = _features(chance, may_use_groups=seed // SEEDS_PER_PROGRAM % 4 == 1)
    dimensions = chance.choice([1, 1, 2, 2, 3])
    writer = BodyWriter(chance, features, dimensions, "T" if "template" in features else "unsigned")
    body = writer.write(moves_own="moves-own" in features)
    cases = []
    for number in range(twins):
        chosen = variant or _variant(chance, features, dimensions, merges_threads=(seed + number) % 2 == 0)
        launches = [_launch(chance, features, dimensions, chosen, is_odd=is_odd) for is_odd in (False, True, True)]
        cases.append(Case(seed, features, body, chosen, tuple(launches)))
    return cases


def _array_cases(seed: int, twins: int, variant: Variant | None) -> list[Case]:
    chance = random.Random(seed)
    dimensions = chance.choice([1, 2])
    features = arrays.features_of(chance, dimensions)
    signature = signature_of(chance, features, dimensions)
    body = ArrayWriter(chance, features, signature).write()
    cases = []
    for _ in range(twins):
        chosen = variant or arrays.variant_of(chance, features, dimensions)
        launches = []
        for oddness, is_odd in ((0, False), (1, False), (2, False), (chance.randrange(3), True)):
            launch = _launch(chance, features, dimensions, chosen, is_odd=is_odd)
            launches.append(replace(launch, sizing=sizing_of(chance, features, signature, oddness)))
        cases.append(Case(seed, features, body, chosen, tuple(launches), signature))
    return cases


def _features(chance: random.Random, *, may_use_groups: bool) -> tuple[str, ...]:
    theme = chance.choices(["plain", "barrier", "warp", "both", "storage"], [27, 48, 13, 9, 3])[0]
    features = {chance.choice(_COMMON), *chance.sample(_COMMON + _CONTROL * 2, chance.randint(1, 2))}
    if theme in ("barrier", "both"):
        features |= {"barrier", chance.choice(_STORAGE), *chance.sample(_BARRIER, chance.randint(0, 2))}
        if chance.random() < 0.25:
            features |= set(chance.choice(_HIDDEN_BARRIER))
        elif chance.random() < 0.7:
            features -= {"goto", "object"}  # either often keeps threads from being merged
    if theme in ("warp", "both"):
        features |= set(chance.choice([["warp"], ["warp"], ["warp", "helper-warp"], ["ragged-warp"]]))
        features -= {"guard", "tail"}
    if theme == "storage" or (theme == "warp" and chance.random() < 0.2):
        features.add(chance.choice(["shared", "dynamic-shared"]))
    if may_use_groups and chance.random() < 0.5:
        features |= {"group", "tile"} if "warp" in features else {"group"}
        features |= {"grid-group"} if chance.random() < 0.1 else set()
    elif chance.random() < (0.4 if theme == "plain" else 0.15):
        features.add(chance.choice(_INDEX))
    if "board" in features:
        features.discard("alias")  # both would use the second array
    return tuple(sorted(features | {feature for feature, share in _SHARES.items() if chance.random() < share}))


def _variant(chance: random.Random, features: Sequence[str], dimensions: int, *, merges_threads: bool) -> Variant:
    small = [(2, 1), (2, 1), *[(1, 2)] * (dimensions > 1)]
    factors = [*small, (4, 1), *[(2, 2), (1, 4)] * (dimensions > 1)]
    if chance.random() < 0.05:
        factors = [(8, 1), (8, 1), (16, 1), (4, 2)]
    layout = chance.choices([None, "adjacent", "strided", "loop"], [12, 3, 3, 1])[0]
    if not merges_threads:
        return Variant(block=chance.choice(factors), layout=layout)
    splits_warps = layout == "adjacent" and not {"warp", "ragged-warp"}.isdisjoint(features)
    if (splits_warps or (layout == "loop" and "barrier" in features)) and chance.random() < 0.8:
        layout = None  # these can only be refused
    if chance.random() < 0.3:
        return Variant(chance.choice(small), chance.choice(small), layout)
    return Variant(thread=chance.choice(factors), layout=layout)


def _allows(features: Sequence[str], block: Shape) -> bool:
    return math.prod(block) <= MAX_BLOCK and ("warp" not in features or math.prod(block) % 32 == 0)


def _launch(chance: random.Random, features: Sequence[str], dimensions: int, variant: Variant, is_odd: bool) -> Launch:
    def shapes(*sizes: Sequence[int]) -> list[Shape]:
        x, y, z = (*sizes[:dimensions], [1], [1])[:3]
        return list(itertools.product(x, y, z))

    def dividing(options: list[Shape], x: int, y: int) -> list[Shape]:
        return [shape for shape in options if shape[0] % x == 0 and shape[1] % y == 0] or options

    is_swapped = "swapped-axes" in features
    blocks = shapes(_HEIGHTS, _WIDTHS) if is_swapped else shapes(_WIDTHS, _HEIGHTS, [1, 2, 3])
    blocks = [block for block in blocks if _allows(features, block)]
    has_warps = "warp" in features or "ragged-warp" in features
    # The hook declines other blocks for kernels whose threads cooperate. A few launches check that it does.
    if not is_odd or ((has_warps or "barrier" in features) and chance.random() < 0.6):
        blocks = dividing(blocks, variant.thread[0] * (32 if has_warps else 1), variant.thread[1])
    if is_odd and chance.random() < 0.3:
        blocks = sorted(blocks, key=math.prod)[:6]
    block = chance.choice(blocks)
    grids = shapes([1, 2, 3, 4, 5, 7, 8, 9, 16], [1, 2, 3, 4, 5], [1, 2])
    grids = [grid for grid in grids if math.prod(grid) <= min(40, MAX_THREADS // math.prod(block))]
    return Launch(chance.choice(grids if is_odd else dividing(grids, *variant.block)), block)

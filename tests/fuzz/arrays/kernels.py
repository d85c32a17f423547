"""Array kernels: the kind whose neighbouring accesses a twin may merge or share, with awkward arguments."""

import random
from collections.abc import Sequence

from clangpass.records.variant import Variant
from tests.fuzz.arrays.elements import ELEMENTS

THEME = "arrays"
GUARDS = {"if-guard": 4, "return-guard": 4, "guarded-accesses": 2, "grid-stride": 3, "unguarded": 1, "interior": 1}
STATEMENTS = [
    *[
        ["stencil"],
        ["stencil", "halo"],
        ["stencil", "clamped"],
        ["stencil", "interior"],
        ["windows"],
        ["windows", "halo"],
    ],
    *[["loops", "planes"], ["loops", "planes", "jumps"], ["loops", "broadcast"], ["planes"], ["jumps"], ["branches"]],
    *[["changing"], ["changing", "planes", "pointers"], ["pointers"], ["moved"], ["helpers"], ["helpers"], ["choices"]],
    *[["gather"], ["scattered"], ["broadcast"]],
]
ARGUMENTS = ["in-place", "in-place", "aliased-outputs", "aliased-outputs", "byte-view", "overlapping", "side-by-side"]
_INDEX_TYPES = ["int", "int", "int", "unsigned", "unsigned", "size_t", "size_t", "long", "short"]
# Where one array is updated under several spellings, the rewriter fears a race and keeps its threads strided.
_SHARES = {"mixed-spellings": 0.25, "restrict": 0.3, "template": 0.15, "launch-api": 0.1, "launch-bounds": 0.05}


def features_of(chance: random.Random, dimensions: int) -> tuple[str, ...]:
    features = {THEME, f"{chance.choice(_INDEX_TYPES)}-index", *chance.sample(list(ELEMENTS), chance.choice([1, 1, 2]))}
    features.update(*chance.sample(STATEMENTS, chance.choice([0, 1, 1, 1, 2, 2, 3])))
    features.update(chance.sample(ARGUMENTS, chance.choice([0, 1, 1, 2])))
    if "interior" not in features:
        features.update(chance.choices(list(GUARDS), list(GUARDS.values())))
    if "grid-stride" in features:
        features.discard("moved")  # the parameter would move again for each item
    if chance.random() < 0.5:
        features |= {"formulas", chance.choice(["floats", "floats", "floats", "halves", "vectors"])}
    if dimensions > 1 and chance.random() < 0.2:
        features.add("swapped-axes")
    return tuple(sorted(features | {feature for feature, share in _SHARES.items() if chance.random() < share}))


def variant_of(chance: random.Random, features: Sequence[str], dimensions: int) -> Variant:
    """Mostly merged threads, since only those have neighbours."""
    factors = [(2, 1), (4, 1), (4, 1), (4, 1), (8, 1), *[(1, 2), (1, 4), (1, 4), (2, 2), (4, 2)] * (dimensions > 1)]
    thread = (16, 1) if chance.random() < 0.04 else chance.choice(factors)
    if "swapped-axes" in features:
        thread = thread[::-1]
    roll, layout = chance.random(), chance.choices([None, "adjacent", "strided"], [10, 9, 1])[0]
    if roll < 0.05:
        return Variant(block=chance.choice([(2, 1), (4, 1)]))
    return Variant(thread, (2, 1) if roll < 0.25 and thread[0] * thread[1] <= 4 else (1, 1), layout)

"""Floating-point formulas, whose products a compiler may fuse with their sums.

A twin rounds otherwise most easily where its copies share a product, so operands are drawn from shared values too.
"""

import random
from collections.abc import Sequence

PARAMETERS = "float gain, float bias, double rate"
ARGUMENTS = "gain, bias, rate"
_SHAPES = [
    "{0} * {1} + {2} * {3}",
    "{0} * {1} - {2} * {3}",
    "{0} + {1} * {2}",
    "{0} * {1} - {2}",
    "{0} * {0} - {1} * {1}",
    "{0} * {0} + {1} * {1}",
    "{0} + {1} * ({2} - {0})",
    "({0} * {1} + {2}) * {1} + {3}",
    "({0} - {1}) * ({0} - {1}) + {2} * {3}",
    "{0} * {1} * {2} + {3}",
]
_SHARED = ["gain", "gain", "bias", "bias", "rate", "0.37f", "(float(blockIdx.x % 8) * 0.21f)"]


def shared_operands(real: str) -> list[str]:
    return [cast(each, "double" if each == "rate" else "float", real) for each in _SHARED]


def cast(text: str, given: str, wanted: str) -> str:
    return text if given == wanted else f"{wanted}({text})"


def formula(chance: random.Random, shared: Sequence[str], own: Sequence[str]) -> str:
    """From operands below 4, not even a half overflows, so there is no NaN, whose bits may vary."""
    pools = [chance.choice([shared, own]) for _ in range(4)]
    if chance.random() < 0.4:
        pools = chance.choice([[shared, shared, own, own], [own, own, shared, shared]])
    operands = [chance.choice(pool) for pool in pools]
    return f"({chance.choice(_SHAPES).format(*operands)})"

"""Static counts of a kernel's work, from its tokens alone. Names and the order of parameters do not change them."""

from collections import Counter
from functools import lru_cache
from itertools import pairwise

import numpy as np

from predictor.vocabulary import VARIABLES
from training.studies.thesis.augmentation import split_definition
from training.studies.thesis.cases import Floats, Tokens

_KINDS = {
    "additions": "+ - += -= ++ --",
    "products": "* *=",
    "divisions": "/ % /= %=",
    "bitwise": "& | ^ ~ << >> &= |= ^= <<= >>=",
    "comparisons": "< > <= >= == != && ||",
    "branches": "if ? case",
    "returns": "return",
    "loops": "for while",
    "subscripts": "[",
    "barriers": "<barrier>",
    "atomics": "<atomic> <exchange>",
    "mathematics": "<root> <rootf> <exp> <expf> <sin> <sinf> <pow> <powf> <fast>",
    "shared": "__shared__",
    "floats": "float <1.0f>",
    "doubles": "double <1.0>",
    "vectors": "<vector4> <vector8> <vector12> <vector16> <vector32>",
}
_KIND_OF = {token: kind for kind, tokens in _KINDS.items() for token in tokens.split()}
_IN_LOOPS = ("additions", "products", "subscripts", "branches", "barriers", "mathematics")
_ASSIGNMENTS = frozenset("= += -= *= /= %= &= |= ^= <<= >>=".split())  # noqa: SIM905
_VARIABLES = frozenset(VARIABLES)
# No trip count is known, so each level of loops is taken to multiply the work by this.
_TRIPS = 8
_DEEPEST = 6


@lru_cache(maxsize=1 << 14)
def static_counts(tokens: Tokens) -> dict[str, float]:
    _, parameters, body = split_definition(tokens)
    depths = _loop_depths(body)
    plain, looped = Counter[str](), Counter[str]()
    for token, depth in zip(body, depths, strict=True):
        if kind := _KIND_OF.get(token):
            plain[kind] += 1
            looped[kind] += _TRIPS**depth
    plain["shared"] += sum("__shared__" in parameter for parameter in parameters)
    varying = _varying_variables(body)
    accesses = Counter[str]()
    for start, end in _subscripts(body):
        kind = "stores" if body[end + 1 : end + 2] and body[end + 1] in _ASSIGNMENTS else "loads"
        accesses[kind] += _TRIPS ** depths[start]
        if kind == "loads" and not _varies(body[start:end], varying):
            accesses["uniform loads"] += _TRIPS ** depths[start]
    return {
        "tokens": len(body),
        "parameters": len(parameters),
        "pointers": sum("*" in parameter for parameter in parameters),
        "dimensions": len({axis for name, axis in pairwise(body) if name == "threadIdx"}),
        "loop depth": max(depths, default=0),
        **{kind: plain[kind] for kind in _KINDS},
        **{f"{kind} run": looped[kind] for kind in _IN_LOOPS},
        **{f"{kind} run": accesses[kind] for kind in ("loads", "stores", "uniform loads")},
        "percent of loads uniform": 100 * accesses["uniform loads"] / max(accesses["loads"], 1),
        "arithmetic per subscript": (looped["additions"] + looped["products"]) / max(looped["subscripts"], 1),
    }


def count_vectors(kernels: list[Tokens]) -> Floats:
    return np.log1p(np.array([list(static_counts(kernel).values()) for kernel in kernels], dtype=np.float64))


def _loop_depths(body: Tokens) -> list[int]:
    """How many loops enclose each token."""
    depths: list[int] = []
    loops: list[int] = []  # the level of brackets at which each began
    level = 0
    for position, token in enumerate(body):
        if token in ("for", "while", "do"):
            loops.append(level)
        depths.append(min(len(loops), _DEEPEST))
        level += (token in ("(", "{")) - (token in (")", "}"))
        if token in (";", "}") and body[position + 1 : position + 2] != ("else",):
            while loops and loops[-1] >= level:
                loops.pop()
    return depths


def _subscripts(body: Tokens) -> list[tuple[int, int]]:
    opened, found = [], []
    for position, token in enumerate(body):
        if token == "[":
            opened.append(position)
        elif token == "]" and opened:
            found.append((opened.pop(), position))
    return found


def _varying_variables(body: Tokens) -> set[str]:
    """Those computed from `threadIdx.x`, in one pass. What does not read them, coarsened copies could share."""
    varying: set[str] = set()
    target, depth = None, 0
    for position, token in enumerate(body):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token in _ASSIGNMENTS and body[position - 1] in _VARIABLES:
            target, depth = body[position - 1], 0
        elif token == ";" or depth < 0 or (token == "," and depth == 0):
            target = None
        elif target and (token in varying or body[position : position + 2] == ("threadIdx", ".x")):
            varying.add(target)
    return varying


def _varies(expression: Tokens, varying: set[str]) -> bool:
    return not varying.isdisjoint(expression) or ("threadIdx", ".x") in pairwise(expression)

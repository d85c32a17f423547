"""The thesis's synthetic kernels (section 5.2.3), and a fingerprint that they share with their original.

void A ( float * a , int b ) { a [ b ] = 1 ; }
void A ( int q , float * f ) { f [ q ] = 1 ; }
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from random import Random

import numpy as np

from predictor.vocabulary import FUNCTIONS, VARIABLES
from training.studies.thesis.cases import Cases, Integers, Tokens

# The last of VARIABLES stands for many names, so it stays as it is.
_NAMES = VARIABLES[:-1]
_IS_NAME = frozenset(_NAMES)


def rename_variables(tokens: Tokens, random: Random) -> Tokens:
    names = dict(zip(_NAMES, random.sample(_NAMES, len(_NAMES)), strict=True))
    return tuple(names.get(token, token) for token in tokens)


def permute_parameters(tokens: Tokens, random: Random) -> Tokens:
    head, parameters, body = split_definition(tokens)
    return _joined(head, random.sample(parameters, len(parameters)), body)


def augment(cases: Cases, labels: Integers, per_class: int, random: Random) -> tuple[Cases, Integers]:
    """Adds copies until each class has `per_class` cases. With several GPUs, a class is a row of labels."""
    tokens, originals = list(cases.tokens), list(range(len(cases)))
    for row in np.unique(labels, axis=0):
        members = np.flatnonzero((labels == row).all(1)).tolist()
        random.shuffle(members)
        for number in range(per_class - len(members)):
            originals.append(members[number % len(members)])
            tokens.append(rename_variables(permute_parameters(tokens[originals[-1]], random), random))
    return Cases(tokens, cases.numbers[originals]), labels[originals]


@lru_cache(maxsize=1 << 14)
def fingerprint(tokens: Tokens) -> str:
    """The same however variables are named and parameters ordered."""
    head, parameters, body = split_definition(tokens)
    order = dict.fromkeys(token for token in (*head, *body) if token in _IS_NAME)
    numbers = {name: f"${number}" for number, name in enumerate(order)}

    def neutral(part: Tokens) -> Tokens:
        return tuple(numbers.get(token, "$unused") if token in _IS_NAME else token for token in part)

    canonical = _joined(neutral(head), sorted(map(neutral, parameters)), neutral(body))
    return hashlib.sha256(" ".join(canonical).encode()).hexdigest()


def split_definition(tokens: Tokens) -> tuple[Tokens, list[Tokens], Tokens]:
    """Up to the parameters' opening bracket, each parameter, and the rest. Text of another form is all rest."""
    if FUNCTIONS[0] not in tokens:
        return (), [], tokens
    opening = tokens.index(FUNCTIONS[0]) + 1
    parameters, start, depth = [], opening + 1, 0
    for position in range(start, len(tokens)):
        token = tokens[position]
        if depth == 0 and token in (",", ")"):
            parameters += [tokens[start:position]] if position > start else []
            start = position + 1
            if token == ")":
                return tokens[: opening + 1], parameters, tokens[position:]
        depth += {"(": 1, "[": 1, "<": 1, ")": -1, "]": -1, ">": -1, ">>": -2}.get(token, 0)
    return (), [], tokens


def _joined(head: Tokens, parameters: Sequence[Tokens], body: Tokens) -> Tokens:
    listed = [token for parameter in parameters for token in (*parameter, ",")][:-1]
    return (*head, *listed, *body)

"""Asks a model about a kernel's text."""

from predictor.candidates import CANDIDATES
from predictor.tokens import encode_tokens, tokenize


def encode(source):
    return encode_tokens(tokenize(source))


def predict(model, source, queries):
    """For each query, each candidate's speedup."""
    rows = model.estimate(tokenize(source), queries).speedups.tolist()
    return [dict(zip(CANDIDATES, row, strict=True)) for row in rows]

"""The corpus's features as matrices. Dash's (§4.6) are instruction counts, raw and typed, as shares of their totals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from training.store.metrics import Matrix
from training.store.opening import Corpus


@dataclass(frozen=True)
class Space:
    kernels: list[int]
    """Their ids, in the order of their hashes: the same for any order of adding, and as good as shuffled."""
    names: list[str]
    matrix: Matrix

    def of(self, kernels: Iterable[int]) -> "Space":
        """Only those of them that it has."""
        wanted = set(kernels)
        rows = [row for row, each in enumerate(self.kernels) if each in wanted]
        return Space([self.kernels[row] for row in rows], self.names, self.matrix[rows])

    def beside(self, other: "Space") -> "Space":
        """The features of both, for the kernels of both."""
        left, right = self.of(other.kernels), other.of(self.kernels)
        return Space(left.kernels, [*left.names, *right.names], np.hstack([left.matrix, right.matrix]))


def instruction_space(corpus: Corpus, kind: str) -> Space:
    """`static fma.*` is the share of all types of `fma`, and `static fma.f32` that of one."""
    typed = _space(corpus, "SELECT kernel_id, instruction AS name, count AS value FROM counts WHERE kind = ?", [kind])
    shares = typed.matrix / typed.matrix.sum(axis=1, keepdims=True)
    opcodes = np.array([name.partition(".")[0] for name in typed.names])
    with_types = sorted({name.partition(".")[0] for name in typed.names if "." in name})  # `ret` is raw as it is
    raw = {f"{opcode}.*": shares[:, opcodes == opcode].sum(axis=1) for opcode in with_types}
    names = [f"{kind} {name}" for name in (*raw, *typed.names)]
    return Space(typed.kernels, names, np.column_stack([*raw.values(), shares]))


def model_space(corpus: Corpus) -> Space:
    return _space(corpus, "SELECT kernel_id, name, value FROM features", [])


def _space(corpus: Corpus, query: str, values: Sequence[str]) -> Space:
    ordered = f"SELECT id FROM kernels WHERE id IN (SELECT kernel_id FROM ({query})) ORDER BY hash"
    rows = {kernel: row for row, (kernel,) in enumerate(corpus.execute(ordered, values))}
    named = corpus.execute(f"SELECT DISTINCT name FROM ({query}) ORDER BY name", values)
    columns = {name: column for column, (name,) in enumerate(named)}
    matrix = np.zeros((len(rows), len(columns)))
    for kernel, name, value in corpus.execute(query, values):
        matrix[rows[kernel], columns[name]] = value
    return Space(list(rows), list(columns), matrix)

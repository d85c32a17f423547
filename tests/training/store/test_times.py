"""Times go in once, whole or not at all, and the emulator's are never measured."""

import sqlite3
from dataclasses import replace

import pytest

from predictor.gpus import is_emulator
from tests.training.store.corpora import CARD, EMULATOR, LAUNCH, RUN
from training.errors import TrainingError
from training.store.opening import open_corpus
from training.store.times import ORIGINAL, Failure, Sample, add_samples

SAMPLE = Sample("k", LAUNCH, ORIGINAL, "measured", 1000, 0.01, 5)


@pytest.fixture
def corpus(tmp_path):
    with open_corpus(tmp_path / "corpus.db", create=True) as opened:
        opened.execute("INSERT INTO kernels (hash, name, origin, licence, harness) VALUES ('k', 'k', '', '', '')")
        yield opened


def stored(corpus):
    return sorted(map(tuple, corpus.execute("SELECT variant, kind, nanoseconds FROM samples")))


def test_a_run_added_twice_counts_once(corpus):
    samples = [SAMPLE, replace(SAMPLE, variant="block:2,thread:4", nanoseconds=500), replace(SAMPLE, kernel="absent")]
    failures = [Failure("k", "differs", variant="thread:2")]
    first, second = (add_samples(corpus, RUN, CARD, samples, failures) for _ in range(2))
    assert (first.new, first.known, first.unknown_kernels) == (2, 0, {"absent"})
    assert (second.new, second.known) == (0, 2)
    assert stored(corpus) == [("original", "measured", 1000), ("thread:4,block:2", "measured", 500)]
    assert corpus.execute("SELECT count(*) FROM failures").fetchone()[0] == 1
    assert add_samples(corpus, replace(RUN, date="2026-01-02"), CARD, samples).new == 2


def test_only_more_repeats_replace_a_sample(corpus):
    for nanoseconds, repeats in ((1000, 5), (900, 9), (800, 3)):
        add_samples(corpus, RUN, CARD, [replace(SAMPLE, nanoseconds=nanoseconds, repeats=repeats)])
    assert stored(corpus) == [("original", "measured", 900)]


@pytest.mark.parametrize(
    "bad", [{"nanoseconds": 0}, {"nanoseconds": float("nan")}, {"noise": -1}, {"repeats": 0}, {"variant": "thread:3"}]
)
def test_one_bad_sample_keeps_all_out(corpus, bad):
    with pytest.raises(TrainingError, match=r"cannot have taken|bad variant"):
        add_samples(corpus, RUN, CARD, [SAMPLE, replace(SAMPLE, **bad)])
    assert [corpus.execute(f"SELECT * FROM {table}").fetchall() for table in ("samples", "runs")] == [[], []]


def test_the_emulator_cannot_measure(corpus):
    assert is_emulator(EMULATOR.name)
    with pytest.raises(TrainingError, match="are estimates"):
        add_samples(corpus, RUN, EMULATOR, [SAMPLE])
    add_samples(corpus, RUN, EMULATOR, [replace(SAMPLE, kind="estimated")])
    with pytest.raises(sqlite3.IntegrityError, match="the_emulator_only_estimates"):
        corpus.execute("UPDATE samples SET kind = 'measured'")
    with pytest.raises(sqlite3.IntegrityError, match="FOREIGN KEY"):
        corpus.execute("UPDATE samples SET kind = 'measured', gpu = 'H100'")

"""The report of the main experiment, on a corpus with made-up times."""

import numpy as np
import pytest

from clangpass.records.variant import FACTORS
from tests.training.studies.thesis.made_up import kernels, rows_of
from training.store.opening import open_corpus
from training.store.times import Device, Failure, LaunchShape, Run, Sample, add_samples
from training.studies.thesis.coarsening import BEST_FACTORS, report
from training.studies.thesis.forms import FORMS
from training.studies.thesis.tasks import TASKS, Attempt, Protocol
from training.studies.thesis.times import Speedups, best_times, in_corpus

pytestmark = pytest.mark.xdist_group("thesis")

KERNELS = dict(zip("abcdefghijkl", kernels(12), strict=True))
WIDE = LaunchShape("wide", (4096, 1, 1), (1024, 1, 1))
QUICK = Protocol(2, [1], {"epochs": 8, "learning_rate": 1e-3}, 4, False)


def samples(kind, launch=WIDE, names=KERNELS, original=100):
    """Kernels that loop are twice as fast at thread:4, and the others slower. All gain most at block:16."""
    for name in names:
        times = {"original": original}
        for factor in FACTORS[1:]:
            times[f"thread:{factor}"] = 50 if "for" in KERNELS[name] and factor == 4 else 125
            times[f"block:{factor}"] = 100 - factor
        yield from (Sample(name, launch, variant, kind, time) for variant, time in times.items())


@pytest.fixture
def database(tmp_path):
    with open_corpus(tmp_path / "corpus.db", create=True) as corpus:
        statement = "INSERT INTO kernels (hash, name, origin, licence, harness, tokens) VALUES (?, '', '', '', '', ?)"
        corpus.executemany(statement, [(name, " ".join(tokens)) for name, tokens in KERNELS.items()])
    return tmp_path / "corpus.db"


def add(database, gpu, *groups, failures=()):
    with open_corpus(database) as corpus:
        together = [each for group in groups for each in group]
        add_samples(corpus, Run("made up", "today", "", ""), Device(gpu, 90, 132), together, failures)
        return best_times(list(in_corpus(corpus)), FORMS["generator"], KERNELS)


def test_the_report_has_the_tables_and_the_tasks(database, store):
    add(database, "A made-up GPU", samples("measured"))
    text = "\n".join(report(database, ["loop-O0", "generator"], QUICK, store))
    before, binary, thread, block = text.split("### The distribution")[0], *text.split("\n### ")[-3:]
    assert "No kernel has been timed in this form" in before and "**measured on A made-up GPU**" in before
    assert rows_of(before)["thread"] == ["6", "0", "6", "0", "0"]
    assert rows_of(before)["block"] == ["0", "0", "0", "0", "12"]
    assert rows_of(text)["thread:4"] == ["12", "1.40", "0.80", "0.80", "1.40", "2.00", "2.00"]
    assert (store.folder / "generator-1D-thread.png").read_bytes().startswith(b"\x89PNG")
    for task in (binary, thread):
        assert rows_of(task)["network"] == rows_of(task)["boosted-trees"] == ["100.0", "1.500"]
        assert rows_of(task)["majority-class"] == ["50.0", "1.000"]
        assert "**met**" in task
    assert rows_of(thread)["best: 4"] == ["0", "0", "6", "0", "0"] and "network+augmentation" in thread
    assert "8 epochs, not 250" in binary and "augmented to 4 kernels, not 5,000" in thread
    assert "Not attempted: all kernels are of one class" in block


def test_estimates_are_called_so_and_meet_no_goal(database, store):
    add(database, "clangpass emulator", samples("estimated"))
    text = "\n".join(report(database, ["generator"], Protocol(2, [1], {"epochs": 1}, 1, False), store))
    assert "not judged, since the labels are estimated" in text and "**met**" not in text
    assert text.count("speedup") == text.count("No figure below is a speedup") == 1


def test_a_few_measured_kernels_go_before_many_estimated(database):
    assert add(database, "clangpass emulator", samples("estimated")).kernels_1d == 12
    times = add(database, "A made-up GPU", samples("measured", names="ab"))
    assert (times.is_measured, times.kernels_1d) == (True, 2)


def test_labels_come_from_the_launch_most_like_the_thesis_and_never_from_a_failed_twin(database):
    small, square = LaunchShape("small", (8, 1, 1), (1024, 1, 1)), LaunchShape("square", (64, 64, 1), (32, 32, 1))
    groups = samples("measured", small, "ab", 1000), samples("measured", WIDE, "ab"), samples("measured", square, "c")
    times = add(database, "A made-up GPU", *groups, failures=[Failure("a", "wrong", variant="thread:8")])
    assert (times.kernels_1d, times.kernels_2d) == (2, 1)
    assert times.along_x["thread"].complete().values.tolist() == [[1, 0.8, 2, 0.8, 0.8]]


def test_balancing_gives_the_thesis_its_own_counts():
    counts = []
    for task in TASKS:
        labels = task.labels(np.repeat(np.eye(5), BEST_FACTORS[task.strategy], axis=0))
        counts.append(np.bincount(labels[task.balanced(labels, 1)]).tolist())
    assert counts == [[153, 153], [153, 55, 153, 153, 153], [41, 20, 30, 68, 100]]


def test_too_few_kernels_are_no_error(store):
    attempt = Attempt(TASKS[0], Speedups(kernels(3), np.eye(5)[:3] + 1), QUICK, store)
    assert list(attempt.report(True)) == ["Not attempted: balancing leaves 2 kernels, too few for 2 folds.\n"]


@pytest.mark.full
def test_a_grid_search_runs_inside_each_fold(store):
    speedups = Speedups(kernels(12), np.eye(5)[np.arange(12) % 2] + 1)
    lines = list(Attempt(TASKS[0], speedups, Protocol(2, [1], {"epochs": 1}, 1, True), store).report(True))
    assert "network" in rows_of("\n".join(lines))
    # In each of 2 folds: 8 settings in 3 inner folds, the chosen network, and the trees.
    assert len(list(store.folder.glob("*.json"))) == 2 * (8 * 3 + 2)

"""`corpus stats` and `corpus export`, on a corpus whose answers are known."""

import csv
import sys
from dataclasses import replace

import pytest

from clangpass.tools.corpus.winners import timings
from tests.training.store.corpora import CARD, EMULATOR, LAUNCH, RUN, made_up, write_profile
from training.cli import main
from training.store.opening import open_corpus
from training.store.stats import statistics
from training.store.times import ORIGINAL, Failure, Sample, add_samples

FORMULA = '=HYPERLINK("x","$\\frac{$")\x1b[2J\n'


@pytest.fixture
def database(tmp_path):
    """Loads decide the family and the measured winner. The estimates say otherwise, and follow no feature."""
    kernels = {
        f"k{n}": {"counts": {"ld.f32": 1 + 8 * (n % 2), "add.s32": 9 - 8 * (n % 2)}, "family": ("gemm", FORMULA)[n % 2]}
        for n in range(40)
    }
    path = made_up(tmp_path / "c.db", kernels | {"faulty": {"counts": {"ld.f64": 3}, "origin": FORMULA}})
    with open_corpus(path) as corpus:
        for device, kind, period in ((CARD, "measured", 1), (EMULATOR, "estimated", 2)):
            times = [(f"k{n}", ORIGINAL, 100) for n in range(40)]
            times += [(f"k{n}", "thread:4", 50 if n // period % 2 else 200) for n in range(40)]
            samples = [Sample(kernel, LAUNCH, variant, kind, time) for kernel, variant, time in times]
            add_samples(corpus, RUN, device, samples, [Failure("faulty", "fault")] * (device is CARD))
    return path


def test_measured_and_estimated_stay_apart(database):
    with open_corpus(database) as corpus:
        found = statistics(corpus)
    assert [(each.name, each.depth, each.breadth) for each in found.qualities] == [("static", 41, 3)]
    assert [(each.title, each.joint.total) for each in found.relations] == [
        ("the family", 1),
        ("the best variant, measured on A test's card (132 SMs)", 1),
        ("the best variant, estimated on clangpass emulator (sm_90) (132 SMs)", 0),
    ]
    timed = [(each.count, each.losses[0].code) for each in found.funnel.timed]
    assert timed == [(40, "fault"), (40, "not-timed")]


@pytest.mark.parametrize(
    ("twins", "winner"),
    [
        ([("a", "thread:2", 80, 0), ("a", "block:2", 70, 0)], "block:2"),
        ([("a", "thread:2", 99, 0)], ORIGINAL),
        ([("a", "thread:2", 80, 0.2)], ORIGINAL),
        ([("a", "thread:2", 50, 0), ("b", "thread:2", 250, 0)], ORIGINAL),
        ([("a", "thread:2", 70, 0), ("a", "block:2", 80, 0), ("b", "block:2", 80, 0)], "block:2"),
        ([("a", "thread:8", 10, 0), ("a", "block:2", 80, 0)], "block:2"),
    ],
    ids=["fastest", "too little", "noise", "loses elsewhere", "gains everywhere", "wrong output"],
)
def test_the_best_variant(tmp_path, twins, winner):
    rows = [("a", ORIGINAL, 100, 0), ("b", ORIGINAL, 100, 0), *twins]
    samples = [Sample("k", replace(LAUNCH, key=key), variant, "measured", *time) for key, variant, *time in rows]
    older = [Sample("k", LAUNCH, variant, "measured", time) for variant, time in ((ORIGINAL, 100), ("thread:16", 1))]
    with open_corpus(made_up(tmp_path / "c.db", {"k": {"counts": {}}})) as corpus:
        add_samples(corpus, replace(RUN, generator_version=0), CARD, older)
        add_samples(corpus, RUN, CARD, samples, [Failure("k", "differs", variant="thread:8")])
        assert [each.winners for each in timings(corpus)] == [{1: winner}]


def test_plots_and_text_take_any_name(database, tmp_path, capsys):
    assert main(["corpus", "stats", "--db", str(database), "--plots", str(tmp_path / "plots")]) == 0
    text = capsys.readouterr().out
    assert "HYPERLINK" in text
    assert "\x1b" not in text
    pictures = {each.stem: each.read_bytes()[1:4] for each in (tmp_path / "plots").iterdir()}
    assert pictures == dict.fromkeys(("funnel", "breadth", "richness", "information"), b"PNG")


def test_only_plots_need_the_extra(database, tmp_path, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "training.store.plots", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["corpus", "stats", "--db", str(database), "--plots", str(tmp_path)]) == 1
    printed = capsys.readouterr()
    assert "Richness" in printed.out
    assert "pip install '.[corpus]'" in printed.err


def test_corpora_with_next_to_nothing(tmp_path, capsys):
    assert main(["corpus", "import", "--db", str(tmp_path / "p.db"), str(write_profile(tmp_path / "profile"))]) == 0
    expected = {
        made_up(tmp_path / "none.db", {}): "Samples: none yet",
        made_up(tmp_path / "one.db", {"k": {"counts": {"ret": 1}}}): "0 varying features",
        tmp_path / "p.db": "known only from profiles",
    }
    for path, phrase in expected.items():
        assert main(["corpus", "stats", "--db", str(path), "--plots", str(tmp_path)]) == 0
        assert phrase in capsys.readouterr().out


def test_export_has_every_sample_and_no_formula(database, tmp_path):
    assert main(["corpus", "export", "--db", str(database), "--out", str(tmp_path / "csv")]) == 0
    tables = {}
    for path in (tmp_path / "csv").iterdir():
        with path.open(newline="", encoding="utf-8") as file:
            tables[path.stem] = list(csv.DictReader(file))
    assert [len(tables[each]) for each in ("kernels", "counts", "samples", "failures")] == [41, 81, 160, 1]
    twins = [row for row in tables["samples"] if (row["kernel"], row["variant"]) == ("k1", "thread:4")]
    assert [(row["kind"], row["speedup"]) for row in twins] == [("measured", "2.0"), ("estimated", "0.5")]
    assert {row["family"] for row in tables["kernels"]} == {"", "gemm", f"'{FORMULA}"}
    cells = (cell for rows in tables.values() for row in rows for cell in row.values())
    assert not [each for each in cells if each.startswith(tuple("=+-@\t\r"))]


def test_export_spares_the_corpus(database, capsys):
    named = database.rename(database.with_name("kernels.csv"))
    assert main(["corpus", "export", "--db", str(named), "--out", str(named.parent)]) == 1
    assert "would overwrite the corpus" in capsys.readouterr().err

"""A file costs the database the same work, however many came before it."""

from clangpass.tools.compiles import Compile
from clangpass.tools.harness.layout import Signature
from training.kernels.launches.timed import Loss, TimingHarness
from training.kernels.reading.compiled import Compiled
from training.kernels.reading.losses import Lost
from training.kernels.reading.sightings import Sighting
from training.kernels.reading.source_file import Reading
from training.store.labels import Labels
from training.store.opening import open_corpus, transaction
from training.store.storing import Task, lose_harnesses, store_harness, store_reading


def store_file(corpus, number):
    """Five new kernels, and one that every file has."""
    source, hashes = f"/absent/{number}.cu", ["common", *(f"{number}-{each}" for each in range(5))]
    task = Task(Compile(source, [], "/absent"), "origin", Labels(licence="MIT"))
    compiled = Compiled("entry", None, ["a"], {}, {"loads": 1.0}, {"ret": 1})
    sightings = [Sighting(each, source, 1, each, each) for each in hashes]
    store_reading(corpus, task, Reading({source: "0"}, sightings, dict.fromkeys(hashes, compiled)))
    store_harness(corpus, task, hashes[1], Signature("entry", "k", (), ()), TimingHarness(loss=Loss.IDLE))
    lose_harnesses(corpus, task, Lost("timeout", ""))


def steps_for(corpus, number):
    """Of SQLite's virtual machine, which takes some for each row that it scans."""
    steps = []
    corpus.set_progress_handler(lambda: steps.append(None), 1)
    store_file(corpus, number)
    corpus.set_progress_handler(None, 1)
    return len(steps)


def test_storing_a_file_scans_no_table(tmp_path):
    with open_corpus(tmp_path / "c.db", create=True) as corpus, transaction(corpus):
        store_file(corpus, 0)
        early = steps_for(corpus, 1)
        for number in range(2, 400):
            store_file(corpus, number)
        assert 0 < steps_for(corpus, 400) < early + 100
        assert corpus.execute("SELECT count(*) FROM kernels").fetchone()[0] == 401 * 5 + 1

"""The files in formats/ were written by version 0.1, for one kernel and on the emulator."""

import gzip
import json
import lzma
from itertools import islice
from pathlib import Path

import pytest

from tests.training.measure.campaign.bundles import corpus_of, kernels_in, rows
from training.cli import main
from training.errors import TrainingError
from training.kernels.generator.families import generate
from training.kernels.sample import kernel_hash
from training.measure.campaign.importing import import_measurements
from training.measure.campaign.records import Verdict
from training.measure.campaign.results import appending, read_results
from training.store.batches import load_samples
from training.store.kernels import read_kernels
from training.store.opening import open_corpus
from training.store.times import read_times

FORMATS = Path(__file__).with_name("formats")


@pytest.fixture
def database(tmp_path):
    (path := tmp_path / "corpus.db").write_bytes(lzma.decompress((FORMATS / "corpus-1.db.xz").read_bytes()))
    return path


def calibration(path, kernel=None, **changes):
    """The released one, as if a GPU had timed it."""
    fields = json.loads(gzip.decompress((FORMATS / "calibration-1.json.gz").read_bytes()))
    fields["kernels"][0] |= kernel or {}
    path.write_bytes(gzip.compress(json.dumps(fields | {"kind": "measured", "gpu": "NVIDIA H200"} | changes).encode()))
    return path, fields


def test_a_corpus_opens_whole_and_unchanged_and_gains_the_later_tables_when_added_to(database):
    before = database.read_bytes()
    assert main(["corpus", "stats", "--db", str(database)]) == 0
    assert load_samples(database) == []
    assert database.read_bytes() == before
    with open_corpus(database, create=True) as corpus:
        (kernel,) = read_kernels(corpus, only_proven=True)
    assert (kernel.name, bool(kernel.launches and kernel.features)) == ("scale", True)
    assert rows(database, "SELECT count(*) FROM counted") == [(0,)]


def test_a_campaigns_results_import(database):
    assert main(["campaign", "import", "--db", str(database), str(FORMATS / "results-1.jsonl")]) == 0
    assert rows(database, "SELECT kind, count(*) FROM samples") == [("estimated", 11)]


@pytest.mark.xdist_group("campaign")
def test_a_bundle_runs(tmp_path):
    out = tmp_path / "results.jsonl"
    assert main(["campaign", "run", str(FORMATS / "bundle-1.pyz"), "--rehearse", "--out", str(out)]) == 0
    (now,), (then,) = kernels_in(out).values(), kernels_in(FORMATS / "results-1.jsonl").values()
    assert (now.hash, now.launches[0].times.keys()) == (then.hash, then.launches[0].times.keys())


def test_a_calibration_imports_once_under_the_hash_of_its_generated_kernel(tmp_path):
    (kernel,) = islice(generate(1), 1)
    path, fields = calibration(tmp_path / "times.json.gz")
    with open_corpus(corpus_of(tmp_path / "corpus.db", [kernel_hash(kernel.name, kernel.text)])) as corpus:
        assert import_measurements(corpus, [path]) == import_measurements(corpus, [path])
        launches = list(read_times(corpus, "measured"))
    for launch, (grid, block, first, again, twins) in zip(launches, fields["kernels"][0]["launches"], strict=True):
        assert (launch.shape.grid, launch.shape.block) == ((*grid, 1), (*block, 1))
        assert launch.original == (round((first + again) / 2), abs(again / first - 1))
        timed = {name: ns for name, ns in zip(fields["candidates"], twins, strict=True) if ns}
        assert {name: each.nanoseconds for name, each in launch.twins.items()} == timed != {}


@pytest.mark.parametrize(
    ("state", "verdict", "has_times"),
    [
        ({"differing": ["block:2"], "differing_unfused": []}, Verdict.FUSED, True),
        ({"differing": ["block:2"], "differing_unfused": ["block:2"]}, Verdict.WRONG, False),
        ({"differing": ["block:2"]}, Verdict.UNEXPLAINED, False),
        ({"failure": "no answer in 15 s"}, None, False),
    ],
)
def test_the_outcome_of_a_recheck_without_multiply_adds_is_kept(tmp_path, state, verdict, has_times):
    (kernel,) = kernels_in(calibration(tmp_path / "times.json.gz", state)[0]).values()
    assert (kernel.verdicts.get("block:2"), bool(kernel.launches)) == (verdict, has_times)
    with appending(tmp_path / "results.jsonl") as journal:
        journal.merge(read_results(tmp_path / "times.json.gz"))
    assert kernels_in(tmp_path / "results.jsonl") == {kernel.hash: kernel}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 9}, "has format 9"),
        ({"kernels": [[]]}, "is damaged"),
        ({"kind": "rehearsal"}, "is damaged"),
        ({"gpu": "clangpass emulator sm_90"}, "is damaged"),
        ({"gpu": "clangpass emulator sm_90", "kind": "rehearsal"}, "is a rehearsal"),
    ],
)
def test_a_calibration_that_no_gpu_wrote_is_refused(database, tmp_path, changes, cause):
    with open_corpus(database) as corpus, pytest.raises(TrainingError, match=cause):
        import_measurements(corpus, [calibration(tmp_path / "times.json.gz", **changes)[0]])

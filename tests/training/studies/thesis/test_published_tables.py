"""`thesis mapping` and `thesis magni`, on made-up tables."""

import numpy as np
import pytest

from tests.training.studies.thesis.made_up import magni_rows, rows_of, source, write_magni, write_mapping
from training.cli import main
from training.studies.thesis.gaussian import gaussian_process
from training.studies.thesis.magni import Magni
from training.studies.thesis.magni_data import read_magni
from training.studies.thesis.mapping import Mapping
from training.studies.thesis.mapping_data import read_mapping
from training.studies.thesis.settings import Settings
from training.studies.thesis.splits import Fold

pytestmark = pytest.mark.xdist_group("thesis")


@pytest.fixture
def run(tmp_path, capsys):
    write_mapping(tmp_path)
    write_magni(tmp_path)

    def command(experiment, options="", status=0):
        arguments = ["thesis", experiment, str(tmp_path), "--work", str(tmp_path / "work"), "--seeds", "1"]
        assert main([*arguments, *options.split()]) == status
        return capsys.readouterr()

    return command


def test_mapping_shows_what_the_code_adds_to_the_sizes(run):
    options = "--splits stratified --folds 2 --epochs 12 --share-encoder --models committee cnn-bilstm-attention+log"
    first = run("mapping", options)
    rows = {name: [cell.split(" ")[0] for cell in cells] for name, cells in rows_of(first.out).items()}
    assert rows["committee"][:2] == ["100.0", "100.0"]
    assert rows["cnn-bilstm-attention+log"][0] == "100.0"
    assert float(rows["nearest-neighbour"][0]) < 80 and rows["nearest-neighbour"][1] == "100.0"
    assert "26 cases of 12 distinct kernels" in first.out
    assert "12 epochs, not 50; one encoder for all GPUs; 2 folds, not 10" in first.out
    assert first.out.count("**met**") == 2
    assert "fold 2 of 2: epoch 12 of 12" in first.err
    again = run("mapping", options)
    assert (again.out, again.err) == (first.out, "")


@pytest.mark.full
def test_mapping_has_three_splits_and_the_published_figures(run):
    rows = rows_of(run("mapping", "--folds 2 --epochs 1 --seeds 2 --models deeptune").out)
    assert len(rows["deeptune"]) == 7 and "±" in "".join(rows["deeptune"])
    assert (rows["deeptune"][-1], rows["IR2Vec"][-1]) == ("83.23 / 80.29", "92.8 / 89.7")


def test_magni_scores_choices_by_their_speedup(run):
    output = run("magni", "--models extra-trees+linear+features cnn-deeptune+transfer --epochs 1 --share-encoder")
    means = {name: cells[4] for name, cells in rows_of(output.out).items()}
    assert (means["never-coarsen"], means["extra-trees+linear+features"], means["oracle"]) == (
        "1.000",
        "1.500",
        "1.500",
    )
    assert means["majority-class"] == "0.625"  # always that of the other kind
    assert output.err.count("on device mapping") == 1


@pytest.mark.full
def test_a_missed_goal_says_so(run, tmp_path):
    write_magni(tmp_path, [row for row in magni_rows(3) if row["cf"] != 4])
    assert "above 1.15: **missed** (1.000)" in run("magni", "--models committee").out


def test_a_factor_without_a_time_means_the_next_lower(tmp_path):
    rows = magni_rows(2)
    rows[-2]["runtime_Cypress"] = ""
    write_magni(tmp_path, rows)
    assert read_magni(tmp_path).outcomes[1, 0].tolist() == [1, 0.8, 2, 2, 0.8, 0.8]


@pytest.mark.parametrize("model", ["majority-class", "extra-trees", "cnn-deeptune"])
def test_held_out_times_reach_no_model(tmp_path, store, model):
    """Were they to, the changed ones would be kept under another hash, or give other answers."""
    write_mapping(tmp_path)
    write_magni(tmp_path)
    settings, fold = Settings(epochs=1, shares_encoder=True), Fold(np.arange(4), np.arange(4, 6))
    mapping, magni, found = read_mapping(tmp_path), read_magni(tmp_path), []
    for _ in range(2):
        answers = Mapping(mapping, settings, 2, [1], store).answers(model, fold, 1, store, True)
        choices = Magni(magni, settings, [1], store, None).choices(model, fold, 1, store, True)
        found.append((answers.tolist(), choices.tolist(), sorted(store.folder.glob("*"))))
        mapping.gains[fold.test] *= -1
        magni.speedups[fold.test] **= -1
    assert found[0] == found[1]


def test_the_gaussian_process_follows_a_curve_and_ignores_noise():
    random = np.random.default_rng(1)
    known, asked = ([random.uniform(0, 6, (rows, 1)), random.normal(size=(rows, 3))] for rows in (60, 20))
    predicted = gaussian_process(known, 5 + np.sin(known[0][:, 0]), asked, 1)
    np.testing.assert_allclose(predicted, 5 + np.sin(asked[0][:, 0]), atol=0.1)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("kernel,cf", " Kernel , CF").encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: f"\n{text}\n\n".encode(),
        lambda text: text.replace("int i", "/* é */ int i").encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, save):
    path = write_magni(tmp_path)
    clean = read_magni(tmp_path)
    path.write_bytes(save(path.read_text()))
    found = read_magni(path.parent)
    np.testing.assert_array_equal(found.speedups, clean.speedups)
    assert (found.names, found.tokens) == (clean.names, clean.tokens)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",", ";", "separated by commas"),
        ("runtime_Kepler", "Kepler", "lacks the column runtime_Kepler"),
        ("kernel0,1,100", "kernel0,1,nan", "row 1: runtime_Fermi must be a positive number, not 'nan'"),
        ("kernel0,1,100", "kernel0,1,0", "must be a positive number"),
        ("kernel0,1,100", "kernel0,1,", "runtime_Fermi is empty"),
        ("kernel0,1,100,", "kernel0,1,", "row 1 has 13 cells, and the header 14"),
        ("kernel0,2,", "kernel0,3,", "the factor 3 is none of"),
        ("kernel0,2,", "kernel0,4,", "has the factor 4 twice"),
        ("kernel0,1,", "kernel0,32,", "no row of 'kernel0' with the factor 1"),
    ],
)
def test_a_bad_table_is_named(run, tmp_path, old, new, message):
    path = write_magni(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    assert message in run("magni", status=1).err


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_a_table_that_is_not_utf_8_is_named(run, tmp_path, encoding):
    path = write_magni(tmp_path)
    path.write_text(path.read_text().replace("int i", "/* é */ int i"), encoding=encoding)
    assert f"{path} is not UTF-8, at line " in run("magni", status=1).err


def test_other_bad_input_is_named(run, tmp_path):
    assert "'lstm' is no model; they are deeptune," in run("magni", "--models lstm", status=1).err
    assert "'random' is no split" in run("mapping", "--splits random", status=1).err
    path = tmp_path / "case-study-a" / "cgo17-nvidia.csv"
    path.write_text(path.read_text().replace(source(2), source(3)))
    assert "row 5 is not the case of" in run("mapping", status=1).err
    path.unlink()
    assert "there is no cgo17-nvidia.csv" in run("mapping", status=1).err

import numpy as np
import pytest
import torch

from ir_features.emulator.gpus import GPUS
from predictor.traffic import PATTERNS, TrafficModel, heat_maps
from training.cli import main
from training.studies.traffic import network
from training.studies.traffic.evaluation import split
from training.studies.traffic.families import FAMILIES, FOLDS
from training.studies.traffic.samples import build_kernels, collect

pytestmark = pytest.mark.xdist_group("traffic-training")


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """With another seed than the shipped model's."""
    program = build_kernels(tmp_path_factory.mktemp("kernels"))
    return [sample for gpu in ("sm_75", "sm_86") for sample in collect(program, GPUS[gpu], 16, seed=7)]


def test_the_kernels_make_what_their_labels_say(samples):
    assert {sample.family for sample in samples} == set(FAMILIES)
    for family, pattern, matrix in samples:
        of_partitions, of_sms = np.sort(matrix.sum(axis=1)), matrix.sum(axis=0)
        if pattern in ("column", "group"):
            assert np.mean(of_sms > of_sms.max() / 3) <= (0.125 if pattern == "column" else 0.75), family.name
        else:
            assert np.mean(of_sms > 0) >= 0.85, family.name
        if pattern == "row":
            assert of_partitions[4:].sum() > 1.8 * of_partitions[:4].sum(), family.name
        if pattern in ("diagonal", "split", "checkerboard", "uniform"):
            assert of_partitions[-1] < 2 * of_partitions.mean(), family.name


def test_the_shipped_model_knows_fresh_launches(model, samples):
    assert np.mean([model.classify(sample.matrix)[0] == sample.pattern for sample in samples]) > 0.95


def test_no_family_is_on_both_sides_and_each_launch_is_tested_once(samples):
    tested = []
    for fold in range(FOLDS):
        seen, held = split(samples, fold)
        assert not {samples[each].family for each in seen} & {samples[each].family for each in held}
        assert {samples[each].pattern for each in seen} == set(PATTERNS)
        tested += held
    assert sorted(tested) == list(range(len(samples)))


def test_onnx_agrees_with_torch(samples, tmp_path):
    trained = network.fit(samples, epochs=3, seed=1)
    network.export(trained, tmp_path / "model.onnx", "a test")
    exported = TrafficModel.load(tmp_path / "model.onnx")
    for matrix in [*(sample.matrix for sample in samples[::9]), samples[0].matrix[:, :7]]:
        expected = trained(torch.from_numpy(heat_maps(matrix))[None]).softmax(dim=1).detach()
        assert exported.classify(matrix) == (
            PATTERNS[expected.argmax()],
            pytest.approx(expected.max().item(), abs=1e-5),
        )


@pytest.mark.full
def test_one_command_rebuilds_the_model(tmp_path, capsys):
    outputs = ["--model", str(tmp_path / "model.onnx"), "--plot", str(tmp_path / "plot.png")]
    assert main(["traffic", "train", "--launches", "1", "--epochs", "1", "--seeds", "2", *outputs]) == 0
    assert "| All | 90 |" in capsys.readouterr().out
    assert "90 emulated launches" in TrafficModel.load(tmp_path / "model.onnx").origin
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")

from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch

from predictor.candidates import CANDIDATES
from predictor.gpus import COMMON, gpu_for
from predictor.metadata import Metadata
from predictor.model import DEFAULT_MODEL, Model, Query
from predictor.query import TRAITS, Effort, feature_vector, launch_matrix
from predictor.tokens import tokenize
from tests.constant_model import export_constant
from tests.predictor.asking import encode, predict
from training.errors import TrainingError
from training.kernels.generator.families import generate
from training.model.export import export, network_in
from training.model.network import SpeedupNetwork

FEATURES = ("loads", "stores")
SOURCES = [*(kernel.definition for kernel in islice(generate(0), 3)), "", "x = y + 1;" * 400]


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    network = SpeedupNetwork(FEATURES).eval()
    with torch.no_grad():
        # Fresh weights are so small that all outputs would agree whatever the export did.
        for parameter in network.parameters():
            parameter *= 3
    return network


def torch_scores(network, tokens, queries):
    launches = torch.from_numpy(launch_matrix(queries))[None]
    features = torch.tensor([[feature_vector(FEATURES, each.features) for each in queries]])
    with torch.no_grad():
        return network(torch.tensor([tokens]), launches, features)[0][0].numpy()


def test_onnxruntime_agrees_with_torch(network, tmp_path):
    export(network, tmp_path / "model.onnx", Metadata("estimated", FEATURES, origin="a test"))
    model = Model.load(tmp_path / "model.onnx")
    queries = [Query(gpu, (16, 16), 10) for gpu in COMMON]
    queries += [replace(query, features={"loads": 3, "stores": 1, "registers": 20}) for query in queries]
    queries += [replace(query, effort=Effort(64, 0.5, (1,) * len(TRAITS))) for query in queries]
    scores = [np.log([list(row.values()) for row in predict(model, source, queries)]) for source in SOURCES]
    for source, ours in zip(SOURCES, scores, strict=True):
        np.testing.assert_allclose(ours, torch_scores(network, encode(source), queries), atol=1e-4, rtol=0)
    assert np.abs(scores[0] - scores[1]).max() > 1e-2
    assert (model.metadata.labels, model.metadata.origin, model.metadata.feature_names) == (
        "estimated",
        "a test",
        FEATURES,
    )


def test_a_model_file_gives_its_network_back(network, tmp_path):
    export(network, tmp_path / "model.onnx", Metadata("estimated", FEATURES))
    model = Model.load(tmp_path / "model.onnx")
    weights = network_in(model, model.metadata).state_dict()
    assert all(torch.equal(each, weights[name]) for name, each in network.state_dict().items())


@pytest.mark.parametrize("path", [DEFAULT_MODEL, Path(__file__).parents[2] / "predictor" / "formats" / "model-2.onnx"])
def test_training_goes_on_from_the_answers_that_a_model_gives_without_the_effort(path, tmp_path):
    model, queries = Model.load(path), [Query(gpu, (256, 1), 10) for gpu in COMMON]
    metadata = replace(model.metadata, format_version=2, candidates=CANDIDATES)
    export(network_in(model, metadata), tmp_path / "model.onnx", metadata)
    before, after = (
        each.estimate(tokenize(SOURCES[0]), queries) for each in (model, Model.load(tmp_path / "model.onnx"))
    )
    scored = len(model.metadata.candidates)
    np.testing.assert_allclose(np.array(after)[..., :scored], np.array(before)[..., :scored], atol=1e-4)
    assert (after.speedups[..., scored:] < 1).all()


def test_training_may_drop_the_padding(network):
    tokens, queries = encode(SOURCES[0]), [Query(gpu_for(90), (256, 1), 10)]
    assert not any(tokens[:-300])
    padded, cut = torch_scores(network, tokens, queries), torch_scores(network, tokens[-300:], queries)
    np.testing.assert_allclose(cut, padded, atol=1e-4)


def test_a_constant_model_gives_its_scores(tmp_path):
    export_constant(tmp_path / "constant.onnx", {"block:8": 1.5, "block:1x4": 2.0})
    queries = [Query(gpu_for(80), (16, 16), 3), Query(gpu_for(80), (256, 1), 3)]
    square, flat = predict(Model.load(tmp_path / "constant.onnx"), SOURCES[0], queries)
    assert square == pytest.approx(dict.fromkeys(CANDIDATES, 0.9) | {"block:8": 1.5, "block:1x4": 2.0})
    assert flat["block:1x4"] == 1.0
    export_constant(tmp_path / "constant.onnx", {}, doubt=1.5)
    assert Model.load(tmp_path / "constant.onnx").estimate([], queries[:1]).lows == pytest.approx(0.6, abs=1e-5)


@pytest.mark.parametrize(("speedups", "cause"), [({"block:3": 2}, "not a candidate"), ({"block:2": 0}, "positive")])
def test_a_constant_model_refuses_bad_scores(tmp_path, speedups, cause):
    with pytest.raises(TrainingError, match=cause):
        export_constant(tmp_path / "constant.onnx", speedups)

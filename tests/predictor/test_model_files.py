import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import onnx
import pytest

from predictor.errors import ModelError
from predictor.gpus import gpu_for
from predictor.metadata import sealed
from predictor.model import DEFAULT_MODEL, Model, Query
from predictor.query import TRAITS, Effort
from tests.predictor.asking import predict

KERNEL = "__global__ void clear(float* v) { v[threadIdx.x] = 0; }"
QUERY = Query(gpu_for(90), (256, 1), 16)


def with_metadata(path, key, value):
    model = onnx.load(DEFAULT_MODEL)
    properties = {each.key: each.value for each in model.metadata_props}
    onnx.helper.set_model_props(model, {**properties, f"clangpass.{key}": value})
    onnx.save(model, path)
    return path


def without_checksum(model):
    onnx.helper.set_model_props(model, {each.key: each.value for each in model.metadata_props[:-1]})
    return model


def assert_refused(path, cause):
    with pytest.raises(ModelError, match=cause) as caught:
        predict(Model.load(path), KERNEL, [QUERY])
    assert str(path) in str(caught.value)
    assert "\n" not in str(caught.value)


def test_missing_file(tmp_path):
    assert_refused(tmp_path / "none.onnx", "No such file")


@pytest.mark.parametrize("content", [b"", b"plain text", DEFAULT_MODEL.read_bytes()[:5000]], ids=len)
def test_damaged_file(tmp_path, content):
    (path := tmp_path / "bad.onnx").write_bytes(content)
    assert_refused(path, "damaged, or not an ONNX file")


def test_foreign_model(tmp_path):
    model = onnx.load(DEFAULT_MODEL)
    del model.metadata_props[:]
    onnx.save(model, tmp_path / "foreign.onnx")
    assert_refused(tmp_path / "foreign.onnx", "not a clangpass model")


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("format_version", "99", "format version is 99"),
        ("vocabulary_version", "0", "vocabulary version is 0"),
        ("vocabulary", json.dumps(["<pad>"]), "trained on other tokens"),
        ("candidates", json.dumps(["block:2"]), "another list of candidates"),
        ("candidates", json.dumps(["thread:2"]), "its inputs and outputs are"),
        ("labels", json.dumps("guessed"), "neither 'estimated' nor 'measured'"),
        ("feature_names", "[", "'feature_names' is missing or damaged"),
        ("feature_names", json.dumps(["loads"]), "its inputs and outputs are"),
    ],
)
def test_wrong_metadata(tmp_path, key, value, cause):
    assert_refused(with_metadata(tmp_path / "wrong.onnx", key, value), cause)


def test_weights_that_are_not_numbers(tmp_path):
    model = onnx.load(DEFAULT_MODEL)
    bias = next(each for each in model.graph.initializer if each.name.endswith("output.bias"))
    bias.raw_data = b"\xff" * len(bias.raw_data)
    (tmp_path / "nan.onnx").write_bytes(sealed(without_checksum(model).SerializeToString()))
    assert_refused(tmp_path / "nan.onnx", "scores are not numbers")


def test_one_changed_bit_in_a_weight(tmp_path):
    content = bytearray(DEFAULT_MODEL.read_bytes())
    content[content.index(onnx.load(DEFAULT_MODEL).graph.initializer[0].raw_data[-64:])] ^= 1
    (tmp_path / "flipped.onnx").write_bytes(content)
    assert_refused(tmp_path / "flipped.onnx", "its checksum is wrong")


def test_a_released_file_of_format_2_gives_the_scores_that_it_gave():
    model = Model.load(Path(__file__).with_name("formats") / "model-2.onnx")
    told = replace(QUERY, effort=Effort(8, 0.5, (1,) * len(TRAITS)))
    for scores in predict(model, KERNEL, [QUERY, told]):
        assert (scores["block:4"], scores["thread:4"]) == pytest.approx((1.662, 1.01), abs=0.002)


def test_missing_features_are_named():
    with pytest.raises(ModelError, match="not computed: basic_blocks"):
        predict(Model.load(), KERNEL, [Query(QUERY.gpu, QUERY.block, QUERY.waves, {"loads": 1})])


def test_predicting_imports_no_other_package_of_ours_and_no_torch():
    script = "import sys, predictor.model as m; m.Model.load(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "onnx", "training", "clangpass", "ir_features"} & set(modules)

import subprocess
import sys

import numpy as np
import pytest

from ir_features.emulator.run import Tracing, emulation
from ir_features.traces.records import traffic_of
from predictor.errors import ModelError
from predictor.metadata import sealed
from predictor.model import DEFAULT_MODEL
from predictor.traffic import MEANINGS, PATTERNS, SHIPPED_TRAFFIC_MODEL, VERSION_KEY, TrafficModel
from tests import support

LAUNCHES = {
    "sm_90": {  # 132 SMs
        "saxpy 1 1": "column",
        "saxpy 1 1024": "column",
        "saxpy 4 256": "column",
        "saxpy 20 64": "group",
        "saxpy 66 512": "group",
        "saxpy 132 16": "stair",
        "saxpy 132 64": "diagonal",
        "saxpy 1000 64": "diagonal",
        "saxpy 500 128": "diagonal",
        "saxpy 500 256": "split",
        "saxpy 1000 32": "checkerboard",
        "saxpy 264 512": "uniform",
        "saxpy 150 1024": "uniform",
        "first_column 200 32": "row",
        "count_and_clear 132 32": "row-and-column",
    },
    "sm_110": {"saxpy 1 256": "column", "saxpy 8 256": "group", "saxpy 100 256": "split", "saxpy 50 512": "uniform"},
    "sm_120": {"saxpy 170 64": "diagonal", "saxpy 1000 64": "checkerboard", "first_column 170 32": "row"},
}


@pytest.mark.parametrize("gpu", LAUNCHES)
def test_everyday_kernels_get_their_patterns(model, everyday, gpu):
    expected = LAUNCHES[gpu]
    with emulation([everyday, *" ".join(expected).split()], gpu=gpu, count=True, tracing=Tracing.ON) as emulated:
        subprocess.run(emulated.command, env=emulated.environment, check=True, timeout=120)
        found = [model.classify(traffic_of(launch))[0] for launch in emulated.launches()]
    assert dict(zip(expected, found, strict=True)) == expected


@pytest.mark.parametrize("sms", [1, 2, 15, 133, 1000])
def test_any_number_of_sms_and_any_scale(model, sms):
    pattern, probability = model.classify(np.ones((8, sms), np.int64))
    assert pattern == "uniform" or sms < 15
    assert 0 < probability <= 1
    assert model.classify(np.full((8, sms), 2**61)) == (pattern, probability)


def test_no_traffic_has_no_pattern(model):
    assert model.classify(np.zeros((8, 132), np.int64)) is None


@pytest.mark.parametrize("matrix", [np.ones((132, 8)), np.ones(8), -np.ones((8, 4)), np.full((8, 4), np.nan)])
def test_what_is_no_traffic_matrix_is_refused(model, matrix):
    with pytest.raises(ValueError, match="a traffic matrix"):
        model.classify(matrix)


def test_it_explains_its_patterns_and_its_labels(model):
    assert tuple(MEANINGS) == PATTERNS
    assert "by construction" in model.origin


def test_classifying_needs_no_training_code():
    loaded = support.run([sys.executable, "-c", "import sys, predictor.traffic; print(*sys.modules)"], cwd=support.ROOT)
    assert not {"torch", "training", "clangpass"} & set(loaded.stdout.split())


def _of_another_version(content):
    entry = VERSION_KEY.encode() + b"\x12\x01"
    return sealed(content.replace(entry + b"1", entry + b"7")[: -len(sealed(b""))])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: b"", "damaged"),
        (lambda content: content[: len(content) // 2], "damaged"),
        (lambda content: content[:30000] + bytes([content[30000] ^ 1]) + content[30001:], "checksum"),
        (lambda content: sealed(b"text"), "not an ONNX file"),
        (lambda content: DEFAULT_MODEL.read_bytes(), "not one of traffic patterns"),
        (_of_another_version, "format version is 7"),
    ],
)
def test_a_damaged_or_wrong_file_is_refused(tmp_path, change, message):
    path = tmp_path / "wrong.onnx"
    path.write_bytes(change(SHIPPED_TRAFFIC_MODEL.read_bytes()))
    with pytest.raises(ModelError, match=f"wrong.onnx: .*{message}"):
        TrafficModel.load(path)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(ModelError, match="No such file"):
        TrafficModel.load(tmp_path / "missing.onnx")

"""The shipped model's estimates for kernels that were written by no generator."""

import subprocess
from pathlib import Path

import pytest

from ir_features.cubin import kernel_resources
from ir_features.ptx import parse_module
from ir_features.static import FEATURE_NAMES, kernel_features
from predictor.candidates import factors_of
from predictor.gpus import COMMON, gpu_for, resident_blocks
from predictor.model import DEFAULT_MODEL, Model, Query

UNSEEN = Path(__file__).with_name("unseen.cu")
SOURCES = {text.split("(")[0].split()[-1]: text for text in UNSEEN.read_text().split("\n\n")[1:]}
MARGIN = 1.10


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unseen")
    subprocess.run(["nvcc", "-arch=sm_90", "-cubin", "--keep", str(UNSEEN)], cwd=folder, check=True)
    module = parse_module((folder / "unseen.ptx").read_text())
    return {
        name: {**kernel_features(module, entry), "registers": resources.registers}
        for entry, resources in kernel_resources((folder / "unseen.cubin").read_bytes()).items()
        for name in SOURCES
        if f"{len(name)}{name}" in entry
    }


@pytest.fixture(scope="module", params=["tokens only", "with features"])
def best(request, features):
    model = Model.load()

    def best_speedup(name, elements, sm=90, threads=256, most_copies=16):
        gpu = gpu_for(sm)
        waves = elements / threads / gpu.sm_count / resident_blocks(gpu, threads)
        known = features[name] if request.param == "with features" else None
        (scores,) = model.predict(SOURCES[name], [Query(gpu, (threads, 1), waves, known)])
        return max(score for candidate, score in scores.items() if factors_of(candidate).copies <= most_copies)

    return best_speedup


def test_it_is_small_and_says_that_its_labels_are_estimated():
    model = Model.load()
    assert (model.labels, model.measured_sms, model.feature_names) == ("estimated", frozenset(), FEATURE_NAMES)
    assert int(model.origin.split()[0]) >= 1500
    assert DEFAULT_MODEL.stat().st_size < 5_000_000


@pytest.mark.parametrize(("name", "elements"), [("saxpy", 4_000_000), ("gather", 2**24), ("brighten", 2**24)])
def test_large_streaming_launches_gain(best, name, elements):
    assert best(name, elements, most_copies=4) >= MARGIN


@pytest.mark.parametrize("name", SOURCES)
def test_tiny_launches_do_not(best, name):
    assert max(best(name, 1000, gpu.sm) for gpu in COMMON) < 1.05


@pytest.mark.parametrize("name", ["orbit", "total"])
def test_kernels_that_are_bound_by_arithmetic_or_atomics_do_not(best, name):
    assert max(best(name, 2**24, gpu.sm) for gpu in COMMON) < MARGIN


def test_a_loop_of_unknown_length_is_promised_little(best):
    """Its score is near the margin. In a build, `lasting-loop` keeps the original."""
    assert max(best("logistic_map", 2**24, gpu.sm) for gpu in COMMON) < 1.12


def test_fewer_bytes_per_thread_and_more_bandwidth_gain_more(best):
    by_bytes = [best(name, 2**25, threads=1024) for name in ("triad_doubles", "copy_doubles", "saxpy", "brighten")]
    by_bandwidth = [best("saxpy", 2**25, sm) for sm in (89, 90, 100)]
    assert by_bytes == sorted(by_bytes)
    assert by_bandwidth == sorted(by_bandwidth)

"""The shipped model's estimates for kernels that were written by no generator."""

import subprocess
from pathlib import Path

import pytest

from clangpass.analysis.facts import Facts
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.analysis.workload.estimate import workload_of
from clangpass.decide.advisor import MARGIN_ESTIMATED as MARGIN
from clangpass.frontend.kernels import find_kernels
from clangpass.frontend.source import Source
from ir_features.cubin import kernel_resources
from ir_features.ptx import parse_module
from ir_features.static import FEATURE_NAMES, kernel_features
from predictor.candidates import factors_of, remaps
from predictor.gpus import COMMON, gpu_for, resident_blocks
from predictor.model import DEFAULT_MODEL, Model, Query
from predictor.query import Effort
from tests.predictor.asking import predict

UNSEEN = Path(__file__).with_name("unseen.cu")
SOURCES = {text.split("(")[0].split()[-1]: text for text in UNSEEN.read_text().split("\n\n")[1:]}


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


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    preprocessed = tmp_path_factory.mktemp("unseen") / "unseen.ii"
    subprocess.run(["nvcc", "-E", str(UNSEEN), "-o", str(preprocessed)], check=True)
    return {
        each.name: workload_of(Facts(each, IndexReads())) for each in find_kernels(Source.read(preprocessed), "c++17")
    }


@pytest.fixture(scope="module", params=["from the source", "with features"])
def best(request, features, workloads):
    model = Model.load()

    def best_speedup(name, elements, sm=90, threads=256, most_copies=16, argument=512, may_remap=True):
        """Every argument that decides its turns or bytes has that value."""
        gpu = gpu_for(sm)
        waves = elements / threads / gpu.sm_count / resident_blocks(gpu, threads)
        known = features[name] if request.param == "with features" else None
        workload, operands = workloads[name], [elements / threads, 1, 1, threads, 1, 1, *[argument] * 8]
        effort = Effort(workload.turns.at(operands), workload.bytes.at(operands) / gpu.l2_mib / 2**20, workload.traits)
        (scores,) = predict(model, SOURCES[name], [Query(gpu, (threads, 1), waves, known, effort)])
        allowed = (
            each for each in scores if factors_of(each).copies <= most_copies and (may_remap or not remaps(each))
        )
        return max(scores[each] for each in allowed)

    return best_speedup


def test_it_is_small_and_says_that_its_labels_are_estimated():
    model = Model.load()
    assert (model.metadata.labels, model.metadata.measured_sms, model.metadata.feature_names) == (
        "estimated",
        (),
        FEATURE_NAMES,
    )
    assert int(model.metadata.origin.split()[0]) >= 1500
    assert DEFAULT_MODEL.stat().st_size < 5_000_000


@pytest.mark.parametrize(("name", "elements"), [("saxpy", 4_000_000), ("gather", 2**24), ("brighten", 2**24)])
def test_large_streaming_launches_gain(best, name, elements):
    assert best(name, elements, most_copies=4) >= MARGIN


@pytest.mark.parametrize("name", SOURCES)
def test_tiny_launches_gain_nothing_by_merging(best, name):
    assert max(best(name, 1000, gpu.sm, may_remap=False) for gpu in COMMON) < 1.05


def test_a_tiny_launch_gains_by_spreading_only_if_its_threads_take_long(best):
    assert best("saxpy", 1000) < 1.05 < best("logistic_map", 4000, threads=1024, most_copies=1)


@pytest.mark.parametrize("name", ["orbit", "total"])
def test_kernels_that_are_bound_by_arithmetic_or_atomics_are_promised_little(best, name):
    assert max(best(name, 2**24, gpu.sm) for gpu in COMMON) < 1.10


def test_an_arithmetic_loop_gains_only_while_it_is_short(best):
    assert best("logistic_map", 2**24, argument=1) > 1.15
    # From its counts, the cost model gives 1.06.
    assert max(best("logistic_map", 2**24, gpu.sm) for gpu in COMMON) < 1.06 * 1.05


def test_fewer_bytes_per_thread_and_more_bandwidth_gain_more(best):
    by_bytes = [best(name, 2**25, threads=1024) for name in ("triad_doubles", "copy_doubles", "saxpy", "brighten")]
    by_bandwidth = [best("saxpy", 2**25, sm) for sm in (89, 90, 100)]
    assert by_bytes == sorted(by_bytes)
    assert by_bandwidth == sorted(by_bandwidth)

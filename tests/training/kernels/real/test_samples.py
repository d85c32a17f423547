import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from predictor.tokens import tokenize
from training.errors import TrainingError
from training.estimate.constants import FITTED
from training.kernels.generator.families import generate
from training.kernels.probing import probe
from training.kernels.sample import ORIGINAL, PROBES_1D, PROBES_2D
from training.model.dataset import label
from training.store.batches import load_samples
from training.store.real_kernels import count_real

pytestmark = pytest.mark.xdist_group("real")

KERNELS = Path(__file__).with_name("kernels.cu")
FILL = "__global__ void fill(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = VALUE; }\n"


def build(folder, *paths, flags=()):
    lines = []
    count_real(folder / "corpus.db", "real", paths, list(flags), lines.append)
    return "\n".join(lines)


def samples_in(folder):
    return load_samples(folder / "corpus.db", "real")


def by_name(folder):
    return {sample.name.partition("#")[0]: sample for sample in samples_in(folder)}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    return folder, build(folder, KERNELS)


def test_kernels_that_cannot_be_labelled_are_counted_by_reason(built):
    folder, report = built
    assert by_name(folder).keys() == {"scale_add", "double_plane", "reverse_in_block"}
    assert "1 one-block" in report
    assert "1 lasting-loop" in report
    assert "estimated labels for 3 of 5 distinct kernels" in report


def test_counts_are_per_logical_thread_with_every_copy_at_work(built):
    sample = by_name(built[0])["scale_add"]
    probed = sample.counted.counts[256]
    assert probed.keys() == {ORIGINAL, *PROBES_1D}
    assert [each.work.global_loads for each in probed.values()] == [2, 2, 2, 0.5]
    assert {each.work.sectors for each in probed.values()} == {3 * 4 / 32}
    assert (sample.is_2d, sample.longest_run) == (False, 4)
    assert sample.features["registers"] == probed[ORIGINAL].registers > 0


def test_a_2d_kernel_is_counted_at_each_width_and_shown_with_its_helper(built):
    sample = by_name(built[0])["double_plane"]
    assert {width: set(probed) for width, probed in sample.counted.counts.items()} == {
        width: {ORIGINAL, *PROBES_2D} for width in (8, 16, 32)
    }
    assert (sample.is_2d, sample.longest_run) == (True, 2)
    assert sample.source.endswith("{ return value + value; }")


def test_a_kernel_that_depends_on_its_block_keeps_it(built):
    ((width, probed),) = by_name(built[0])["reverse_in_block"].counted.counts.items()
    assert width == 256
    assert (probed[ORIGINAL].work.shared_bytes, probed[ORIGINAL].work.barriers) == (4, 1)


def test_the_cost_model_labels_them(built):
    assert np.nanmax(label(by_name(built[0])["scale_add"], 32, 1, FITTED).speedups) > 1.1


def test_a_second_run_counts_nothing(built):
    before = {path: path.stat().st_mtime_ns for path in built[0].iterdir()}
    assert "counted before" in build(built[0], KERNELS)
    assert {path: path.stat().st_mtime_ns for path in built[0].iterdir()} == before


def test_a_file_that_does_not_compile_costs_only_itself(built, tmp_path):
    folder = Path(shutil.copytree(built[0], tmp_path / "corpus"))
    (tmp_path / "bad.cu").write_text('#include "absent.h"\n')
    report = build(folder, tmp_path / "bad.cu", KERNELS)
    assert "files left out: 1 missing-header" in report
    assert len(samples_in(folder)) == 3


def test_bad_requests_are_refused(tmp_path):
    with pytest.raises(TrainingError, match="no such file"):
        build(tmp_path, tmp_path / "absent.cu")


def test_real_kernels_stay_apart_from_generated_ones(built):
    assert load_samples(built[0] / "corpus.db") == []


@pytest.mark.full
def test_a_shared_kernel_is_one_sample_and_a_changed_header_is_counted_again(tmp_path):
    (tmp_path / "fill.h").write_text(FILL)
    for name in ("a.cu", "b.cu"):
        (tmp_path / name).write_text('#include "fill.h"\n')
    build(tmp_path / "corpus", tmp_path, flags=["-DVALUE=1"])
    assert len(samples_in(tmp_path / "corpus")) == 1
    (tmp_path / "fill.h").write_text(FILL.replace(" = ", " += "))
    build(tmp_path / "corpus", tmp_path, flags=["-DVALUE=1"])
    (sample,) = samples_in(tmp_path / "corpus")
    assert "+=" in sample.source


@pytest.mark.full
def test_a_generated_kernel_gets_the_same_sample_by_either_route(tmp_path):
    plain = (each for each in generate(3) if not each.declarations and not each.template_arguments)
    streaming = (each for each in plain if each.family == "linear_combination" and "gridDim" not in each.text)
    kernels = list(islice((each for each in streaming if "4096" not in each.text), 6))
    (tmp_path / "kernels.cu").write_text("\n".join(each.definition for each in kernels))
    build(tmp_path / "corpus", tmp_path / "kernels.cu")
    found = by_name(tmp_path / "corpus")
    for sample in probe(kernels):
        real = found[sample.name]
        assert tokenize(real.source) == tokenize(sample.source)
        for counts in sample.counted.counts.values():
            del counts["remap"]  # real kernels are not probed with it
        assert replace(real, name=sample.name, family=sample.family, source=sample.source) == sample

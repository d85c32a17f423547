import re

import pytest

from ir_features.static import FEATURE_NAMES
from training.errors import TrainingError
from training.kernels.real.ranges import range_report
from training.kernels.sample import Sample

COPY = "__global__ void copy(float* a, float* b) { a[threadIdx.x] = b[threadIdx.x]; }"
LOOP = "__global__ void wait(float* a, float* b) { while (a[threadIdx.x]) a[threadIdx.x] = b[threadIdx.x]; }"


def sample(source=COPY, **features):
    return Sample(
        "k", "f", source, False, dict.fromkeys((*FEATURE_NAMES, "registers"), 1.0) | features, (), None, None, 4
    )


def figure(report, label):
    return float(re.search(rf"{label}.*?  +([0-9.]+)", report)[1])


GENERATED = [sample(loads=1), sample(loads=2), sample(loads=4)]


def test_it_gives_the_share_inside_and_names_the_features_outside():
    report = range_report(GENERATED, [sample(loads=3), sample(loads=4), sample(loads=9), sample(loops=0)])
    assert figure(report, "inside the generated range") == 50
    assert re.search(r"loads +1 +1 to 4 +1 to 9", report)
    assert re.search(r"loops +1 +1 to 1 +0 to 1", report)


def test_one_extreme_kernel_mends_the_range_but_not_the_distance():
    real = [sample(loads=40), sample(loads=50)]
    before, after = (range_report(each, real) for each in (GENERATED, [*GENERATED, sample(loads=1e6)]))
    assert [figure(each, "inside the generated range") for each in (before, after)] == [0, 100]
    assert figure(before, "Real to the nearest") == figure(after, "Real to the nearest") > 1
    assert figure(range_report([*GENERATED, *real], real), "Real to the nearest") == 0


def test_new_tokens_count_and_new_names_do_not():
    report = range_report(GENERATED, [sample(COPY.replace("a[", "out[").replace("* a", "* out")), sample(LOOP)])
    assert figure(report, "With a token that was never generated") == figure(report, "Longer than") == 50
    assert 0 < figure(report, "Runs of 4 tokens") < 25
    assert "while (1)" in report


def test_an_empty_side_is_refused():
    with pytest.raises(TrainingError, match="at least two generated kernels and one real"):
        range_report(GENERATED, [])

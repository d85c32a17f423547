"""Inputs tell threads apart, and a verdict says so where they do not."""

import sys

import pytest

pytestmark = pytest.mark.xdist_group("verify-inputs")


@pytest.fixture(scope="module")
def kernels(verify):
    return verify("inputs.cu", "--variant", "block:2", "--", "-arch=sm_90", command=(sys.executable, "planting.py"))[1]


@pytest.mark.parametrize(
    "name", ["top_bytes", "signs", "bytes", "halves", "bit_fields", "constants", "variables", "fractions"]
)
def test_a_twin_that_takes_other_data_differs(kernels, name):
    (twin,) = kernels[name]["twins"]
    assert (twin["verdict"], twin["difference"]["buffer"]) == ("differs", "out")


def test_no_race_is_hidden_by_equal_values(kernels):
    kernel = kernels["shares_a_temporary"]
    values = kernel["harnesses"][0]["values"]
    assert kernel["verdict"] != "verified"
    assert values["factor"] != 0
    assert values["a[]"]["high"] - values["a[]"]["low"] >= 1000


def test_results_that_cannot_tell_threads_apart_are_marked(kernels):
    (twin,) = kernels["fills"]["twins"]
    assert (twin["verdict"], twin["tells_threads_apart"]) == ("verified", False)


def test_equal_elements_are_a_last_resort_and_are_noted(kernels):
    kernel = kernels["needs_equal_elements"]
    assert (kernel["verdict"], kernel["twins"][0]["tells_threads_apart"]) == ("verified", True)
    assert any("all elements of in[] were equal" in note for note in kernel["notes"])

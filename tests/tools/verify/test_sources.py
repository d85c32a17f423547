"""Kernels that are right get a harness, and their twins are verified."""

import pytest

from clangpass.tools.harness.expressions import evaluate
from clangpass.tools.harness.harness import names_at
from tests import support

pytestmark = pytest.mark.xdist_group("verify-sources")


@pytest.fixture(scope="module")
def outcome(verify):
    return verify("kernels.cu", "--variant", "thread:2,block:2", "--", "-arch=sm_90")


@pytest.fixture(scope="module")
def kernels(outcome):
    return outcome[1]


@pytest.mark.parametrize(
    "name",
    [
        "saxpy",
        "transpose",
        "rows",
        "sparse",
        "never_launched<float, 128>",
        "special<1>",
        "special<2>",
        "float_sum",
        "greet",
        "resample",
        "fixed_tile",
        "dynamic_shared",
        "counts_down",
    ],
)
def test_a_twin_is_verified_at_several_launches_and_every_store(kernels, name):
    kernel = kernels[name]
    assert (kernel["verdict"], kernel["notes"]) == ("verified", [])
    ((variant, launches, is_reordered),) = [(t["variant"], t["launches"], t["reordered"]) for t in kernel["twins"]]
    assert (variant, is_reordered) == ("thread:2,block:2", False)
    assert launches >= 3
    assert kernel["twins"][0]["tells_threads_apart"]


def test_tickets_may_come_in_another_order(kernels):
    assert (kernels["compact"]["verdict"], kernels["compact"]["twins"][0]["reordered"]) == ("verified", True)


def test_launches_are_ragged_and_whole(kernels):
    (harness,) = kernels["saxpy"]["harnesses"]
    width = harness["blocks"][0][0]
    assert {size % width == 0 for size in harness["sizes"]} == {False, True}
    assert any(block[0] % 2 for block in harness["blocks"])


@pytest.mark.parametrize(("name", "buffer", "power"), [("saxpy", "y", 1), ("transpose", "in.data", 2)])
def test_counts_grow_with_the_size(kernels, name, buffer, power):
    harness = kernels[name]["harnesses"][0]
    count = evaluate(harness["buffers"][buffer]["count"], names_at(20_000, tuple(harness["blocks"][0])))
    assert 20_000**power <= count < 1.1 * 20_000**power


def test_variables_are_inputs_too(kernels):
    assert {"taps[]", "bias"} <= kernels["sparse"]["harnesses"][0]["values"].keys()


def test_a_tile_dictates_the_block(kernels):
    assert kernels["fixed_tile"]["harnesses"][0]["blocks"] == [[48, 1, 1]]


def test_dynamic_shared_memory_is_large_enough(kernels):
    harness = kernels["dynamic_shared"]["harnesses"][0]
    assert evaluate(harness["shared_bytes"], names_at(1, (128, 1, 1))) >= 16 * 128


def test_a_run_that_wrote_nothing_is_not_exercised(outcome):
    status, kernels = outcome
    assert (status, kernels["writes_nothing"]["verdict"]) == (3, "not-exercised")
    assert "wrote nothing" in kernels["writes_nothing"]["reason"]


def test_a_kernel_without_a_twin_is_not_called_verified(kernels):
    assert kernels["excluded"]["verdict"] == "no-twin"
    assert "[excluded]" in kernels["excluded"]["reason"]


@pytest.mark.full
@pytest.mark.parametrize(
    "flags", ["-arch=sm_90 -dc", "-gencode=arch=compute_80,code=sm_80 -O3 --use_fast_math -lcublas"]
)
def test_parameters_of_every_kind_in_other_builds(flags):
    arguments = ["verify", "--variant=block:2", "parameters.cu", "--", "--extended-lambda", *flags.split()]
    done = support.run([support.CLANGPASS, *arguments], cwd=support.ROOT / "tests" / "tools" / "verify")
    assert done.stdout.endswith("Kernels: 11\n     11  verified\n")

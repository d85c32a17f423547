"""What the build's own check found is part of the report."""

import sys
from pathlib import Path

import pytest

from clangpass.records.decision import Decision
from clangpass.records.refusals import Refusal
from clangpass.records.variant import Variant
from clangpass.tools.verify.checked import twin_report
from clangpass.tools.verify.rendering import as_text
from clangpass.tools.verify.report import Finding, KernelReport, Verdict

pytestmark = pytest.mark.xdist_group("verify-check")
THREAD, BLOCK = Variant(thread=(4, 1)), Variant(block=(4, 1))
SOURCE = """
__global__ void planted(int* out, const int* in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + 7001;
}
__global__ void two_products(float* out, const float* a, const float* b, float s, float t, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = s * t + a[i] * b[i];
}
"""


@pytest.fixture(scope="module")
def outcome(verify, tmp_path_factory):
    source = tmp_path_factory.mktemp("checked") / "checked.cu"
    source.write_text(SOURCE)
    command = (sys.executable, Path(__file__).with_name("planting.py"))
    return verify(source, "--", "-arch=sm_90", command=command, WITH_CHECK=1)


def test_a_twin_that_fails_the_check_is_a_finding_even_in_a_strict_build(outcome):
    status, kernels = outcome
    found = {(each["verdict"], each["check"]["code"], each["launches"]) for each in kernels["planted"]["twins"]}
    assert (status, kernels["planted"]["verdict"], found) == (1, "differs", {("differs", "twin-differs", 0)})


def test_twins_agree_where_products_are_fused(outcome):
    kernel = outcome[1]["two_products"]
    assert kernel["verdict"] == "verified"
    assert {each["check"]["outcome"] for each in kernel["twins"]} == {"passed"}


def decision(source, **fields):
    return Decision("k", "k.cu", 1, source, **fields)


def verified(variant, forced, **fields):
    twin = twin_report(variant, forced, None, is_built=True)
    twin.add(Finding(Verdict.VERIFIED, "<<<1, 1>>>", **fields))
    return twin


def test_a_dropped_twin_is_not_verified():
    forced = decision("forced", dropped={THREAD: Refusal("twin-rounds")})
    dropped = twin_report(THREAD, forced, None, is_built=False)
    alone, beside = (KernelReport("k", twins=each) for each in ([dropped], [dropped, verified(BLOCK, forced)]))
    assert (alone.verdict, beside.verdict) == ("dropped", "partly-verified")
    for report in (alone, beside):
        assert "check dropped thread:4: the compiler fuses other products" in as_text(report)


def test_a_twin_that_ran_unchecked_is_named():
    forced = decision("forced", unchecked={THREAD: Refusal("twin-unchecked", "it runs too long")})
    text = as_text(KernelReport("k", twins=[verified(THREAD, forced)]))
    assert "thread:4 ran unchecked" in text
    assert "it runs too long" in text


@pytest.mark.parametrize("threads_alike", [False, True])
def test_the_headline_says_where_threads_were_not_told_apart(threads_alike):
    twin = verified(THREAD, decision("forced"), threads_alike=threads_alike)
    headline = as_text(KernelReport("k", twins=[twin])).splitlines()[0]
    assert ("all threads wrote the same values" in headline) == threads_alike

"""The hook loses no launch and no error, and loads no twin where that could hang the program. On the mock runtime."""

from pathlib import Path

import pytest

from clangpass.decide.launches import BLOCKS_1D, WAVES
from clangpass.records.chart import Chart, Picks
from clangpass.records.form import Needs
from clangpass.records.variant import Variant
from clangpass.stubs.tables import Dispatch, tables
from runtime_hook import launch_code
from tests.constant_model import export_constant
from tests.driver.programs import KERNEL
from tests.driver.tools import CLANG, clang_flags, needs
from tests.runtime_hook.mocked import LARGE, MOCK, PRELUDE, SMALL, build_launches, build_runtime, follow
from tests.support import CLANGPASS, WRAPPER, run

ROUTES = ["", "by_address", "configured"]
LAUNCH, EARLIER_ERROR = f"launch={LARGE}", "device=5"
NO_ERROR, INVALID_VALUE, INVALID_DEVICE, INVALID_HANDLE = "error 0", "error 1", "error 101", "error 400"
NO_MEMORY, NEEDS_NEWER_DRIVER, NOT_SUPPORTED, UNKNOWN, ILLEGAL_ADDRESS, FAILED_ASSERT = 2, 36, 801, 999, 700, 710
OWN_CALLS = """GetDeviceCount GetDevice DeviceGetAttribute GetDriverEntryPoint GetKernel GetTwin StreamIsCapturing load
FuncGetAttributes ExchangeMode Record EventDestroy"""
ELSEWHERE, IN_THE_FILE = "preload=0", [f"preload={way}" for way in range(1, 8)]
pytestmark = pytest.mark.xdist_group("errors_and_loading")


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return build_runtime(tmp_path_factory.mktemp("mock"))


@pytest.fixture(scope="module", params=["nvcc", "tuning", pytest.param("clang", marks=needs(CLANG))])
def program(request, runtime):
    built, model = runtime.with_name(request.param), runtime.with_name("model.onnx")
    export_constant(model, {"block:2": 1.5})
    if request.param == "clang":
        flags = [*clang_flags(), "--cuda-gpu-arch=sm_90", "-no-pie"]
        run([CLANGPASS, CLANG, *flags, MOCK / "launches.cu", runtime, "-o", built], model=model)
        return built
    tuning = {"tune": "best", "tune_dir": runtime.with_name("times")} if request.param == "tuning" else {}
    return build_launches(WRAPPER, runtime, built, "-arch=sm_90", model=model, **tuning)


def launched(program: Path, steps: str, devices: str = "132", **variables: object) -> set[str]:
    """What the last launch tried, and the error that it left. A build for tuning gives each variant a turn."""
    turns = 12 if program.name == "tuning" else 1
    lines = follow(program, f"{steps} {f'{LAUNCH} ' * turns} print_error", devices, **variables)
    assert not any("deadlock" in line for line in lines)
    tried = {" ".join(word for word in line.split() if word in ("twin", "original")) for line in lines[-1 - turns : -1]}
    if program.name == "tuning" and lines[-1] != NO_ERROR:
        tried = {each.replace("original original", "original") for each in tried}  # it was refused when it was timed
    return {*(tried - {"original"} or tried), lines[-1]}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("error", [NO_MEMORY, NEEDS_NEWER_DRIVER, NOT_SUPPORTED, UNKNOWN])
def test_the_original_runs_where_a_twin_is_refused(program, route, error):
    assert launched(program, f"{route} twin_error={error}") == {"twin original", NO_ERROR}


@pytest.mark.parametrize("error", [ILLEGAL_ADDRESS, FAILED_ASSERT])
def test_a_twin_that_ran_and_faulted_is_not_followed_by_the_original(program, error):
    assert launched(program, f"twin_error={error}") == {"twin", f"error {error}"}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    ("steps", "error"),
    [
        ("shared=60000", INVALID_VALUE),
        ("shared=60000 fail=EventDestroy", INVALID_VALUE),
        ("stream=-1", INVALID_HANDLE),
        (f"{EARLIER_ERROR} stream=-1", INVALID_HANDLE),
        (f"{EARLIER_ERROR} twin_error={NO_MEMORY}", INVALID_DEVICE),
        (f"{EARLIER_ERROR} twin_error={NO_MEMORY} cache=2", INVALID_DEVICE),
        ("carveout=50 fail=FuncSetAttribute", NO_ERROR),
        ("max_shared=60000 shared=60000 fail=FuncSetAttribute", NO_ERROR),
        (f"max_shared=60000 shared=60000 {EARLIER_ERROR} fail=FuncSetAttribute", INVALID_DEVICE),
    ],
)
def test_the_error_state_is_what_the_original_would_leave(program, route, steps, error):
    assert launched(program, f"{route} {LAUNCH} {steps}") == {"original", error}


def test_a_preference_that_a_twin_refuses_leaves_no_error(program):
    assert follow(program, f"twin_error={NO_MEMORY} cache=2 print_error") == [NO_ERROR]


@pytest.mark.parametrize("call", OWN_CALLS.split())
def test_a_failed_call_of_the_hooks_own_neither_makes_an_error_nor_hides_one(program, call):
    for before in ("", LAUNCH):
        for earlier, error in (("", NO_ERROR), (EARLIER_ERROR, INVALID_DEVICE)):
            found = launched(program, f"stream=64 {before} {earlier} fail={call}", "132,8")
            assert found in ({"twin", error}, {"original", error})


def test_twins_run_again_once_the_error_is_checked(program):
    assert launched(program, f"{LAUNCH} {EARLIER_ERROR} {LAUNCH} print_error") == {"twin", NO_ERROR}


@pytest.mark.parametrize("before", ["", f"{LAUNCH} reset", f"{LAUNCH} device=1", "new_thread"])
def test_twins_load_whenever_their_original_does(program, before):
    assert launched(program, before, "132,132") == {"twin", NO_ERROR}
    for preload in IN_THE_FILE:
        assert launched(program, f"{before} {preload} wait", "132,132") == {"twin", NO_ERROR}, preload


@pytest.mark.parametrize("route", ROUTES)
def test_a_small_first_launch_preloads_too(program, route):
    assert launched(program, f"{route} launch={SMALL} wait") == {"twin", NO_ERROR}


@pytest.mark.parametrize("before", ["", f"{LAUNCH} reset", f"{LAUNCH} device=1"])
@pytest.mark.parametrize("then", [*ROUTES, *IN_THE_FILE[:3]])
def test_an_original_that_was_loaded_out_of_sight_runs_by_itself(program, before, then):
    assert launched(program, f"{before} {ELSEWHERE} wait {then}", "132,132") == {"original", NO_ERROR}


def test_a_driver_that_cannot_tell_what_is_loaded_needs_eager_loading(program):
    assert launched(program, f"{ELSEWHERE} wait", MOCK_DRIVER=12040) == {"original", NO_ERROR}
    assert "CUDA_MODULE_LOADING=EAGER" in run([program, LAUNCH], MOCK_DEVICES=132, MOCK_DRIVER=12040, log=1).stderr
    assert launched(program, f"{ELSEWHERE} wait", MOCK_DRIVER=12040, CUDA_MODULE_LOADING="EAGER") == {"twin", NO_ERROR}


def test_nothing_is_loaded_when_the_hook_is_disabled(program):
    assert "load" not in " ".join(follow(program, " ".join([*IN_THE_FILE, LAUNCH]), disable=1))


THROUGH_A_TEMPLATE = """
#include <cstdio>
#include "runtime.h"
int main() {
  int blocks, threads;
  cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, twice);
  mock::has_waiting_kernel = true;
  mock::take_calls();
  twice<<<blocks, threads>>>(nullptr);
  std::puts(mock::take_calls().c_str());
}
"""


def test_a_preload_is_seen_through_the_toolkits_templates(runtime, tmp_path):
    (tmp_path / "a.cu").write_text(KERNEL + THROUGH_A_TEMPLATE)
    flags = ["-cudart=none", "--no-device-link", f"-I{MOCK}", "-Xcompiler=-Wall,-Wextra,-Werror,-fsanitize=address"]
    run([WRAPPER, *flags, "a.cu", runtime], cwd=tmp_path, force="block:2")
    (calls,) = follow(tmp_path / "a.out", "")
    assert calls.endswith("twin") and "deadlock" not in calls


OWN_TABLES = r"""
#include <cstdio>
#include "runtime.h"
int main() {
  using namespace clangpass_hook;
  static char originals[3];
  Kernel* kernels[] = {&kernel_0, &kernel_1, &kernel_2};
  void** module = __cudaRegisterFatBinary(nullptr);
  for (int i = 0; i < 3; ++i) {
    __cudaRegisterFunction(module, originals + i, nullptr, "abc" + i, 0, 0, 0, 0, 0, 0);
    for (int twin : {0, 1})
      __cudaRegisterFunction(module, kernels[i]->states + twin, nullptr, "_clangpass_", 0, 0, 0, 0, 0, 0);
    launch_by_address<0>(*kernels[i], originals + i, 99999, 256, nullptr, 0, 0);
    set_cache_config(*kernels[i], originals + i, cudaFuncCachePreferL1);
    std::puts(mock::take_calls().c_str());
  }
}
"""


def test_only_twins_that_the_card_has_a_rule_for_are_loaded(runtime, tmp_path):
    variants, cells = [Variant.parse("block:2"), Variant.parse("block:4")], len(BLOCKS_1D) * len(WAVES)

    def kernel(number, on_this_card, *, is_forced=False):
        picks = {80: Picks(*([each] * cells for each in variants)), 90: Picks([on_this_card] * cells, [None] * cells)}
        chart = Chart(picks, block_classes=len(BLOCKS_1D), wave_levels=len(WAVES))
        twins, needs, local_bytes = (dict.fromkeys(variants, each) for each in ("", Needs(), 0))
        return tables(number, Dispatch("k", twins, needs, chart, is_forced, local_bytes, 0, "", 0))

    kernels = kernel(0, None) + kernel(1, variants[1]) + kernel(2, None, is_forced=True)
    (tmp_path / "a.cpp").write_text(PRELUDE + launch_code(is_tuning=False) + kernels + OWN_TABLES)
    run(["nvcc", "-cudart=none", "--no-device-link", f"-I{MOCK}", "a.cpp", runtime], cwd=tmp_path)
    lines = follow(tmp_path / "a.out", "")
    assert [(line.split().count("load"), "twin" in line) for line in lines] == [(0, False), (1, True), (1, True)]

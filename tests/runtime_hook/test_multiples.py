"""A twin with wide accesses runs only where its arguments are aligned for them."""

import re

import pytest

from clangpass.decide.launches import BLOCKS_1D, WAVES
from clangpass.records.arguments import Argument
from clangpass.records.chart import Chart, Picks
from clangpass.records.form import Needs
from clangpass.records.variant import Variant
from clangpass.stubs.tables import Dispatch, tables
from runtime_hook import launch_code
from tests.constant_model import export_constant
from tests.runtime_hook.logs import outcomes_in
from tests.runtime_hook.mocked import LARGE, PRELUDE, build_launches, build_runtime, follow
from tests.support import WRAPPER, run

MAIN = """
int main(int, char** words) {
  using namespace clangpass_hook;
  static char original;
  void** module = __cudaRegisterFatBinary(nullptr);
  __cudaRegisterFunction(module, &original, nullptr, "k", 0, 0, 0, 0, 0, 0);
  __cudaRegisterFunction(module, states_0, nullptr, "k_clangpass_thread4", 0, 0, 0, 0, 0, 0);
  __cudaRegisterFunction(module, states_1, nullptr, "k_clangpass_thread4", 0, 0, 0, 0, 0, 0);
  Kernel& kernel = words[1][0] == 'f' ? kernel_1 : kernel_0;
  int ordinal;
  find_device(ordinal);
  const Measured profiled = {shape_key(99999, 1, 1, 512, 1, 1, 0), describe(ordinal).key(), 0};
  if (words[1][0] == 'p') kernel.measured = &profiled, kernel.measured_count = 1;
  long address = atol(words[3]);
  int count = 7;
  short width = atoi(words[4]);
  void *given[] = {&address, &count, &width}, *arguments[4];
  if (words[2][0] == 'a') return launch_by_address<3>(kernel, &original, 99999, 512, given, 0, 0);
  dim3 grid, block;
  size_t shared;
  cudaStream_t stream;
  __cudaPushCallConfiguration(99999, 512, 0, 0);
  Pop{kernel, &original, given, 3, arguments}(&grid, &block, &shared, &stream);
}
"""
MISALIGNED = "ran the original: an argument is not aligned for the twin's wide accesses\n"
pytestmark = pytest.mark.xdist_group("multiples")


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return build_runtime(tmp_path_factory.mktemp("multiples"))


@pytest.fixture(scope="module")
def program(runtime):
    """The hook with tables of the test's own, which name an integer too."""
    folder = runtime.parent
    variant = Variant.parse("thread:4")
    needs = {variant: Needs(multiples=frozenset({(0, 16), (2, 4)}))}
    cells = len(BLOCKS_1D) * len(WAVES)
    chart = Chart({90: Picks([variant] * cells, [None] * cells)}, block_classes=len(BLOCKS_1D), wave_levels=len(WAVES))
    chosen, forced = (
        Dispatch(
            "k",
            {variant: ""},
            needs,
            chart,
            each,
            {variant: 0},
            0,
            "",
            3,
            arguments=[Argument(n, 0, 8) for n in range(3)],
        )
        for each in (False, True)
    )
    (folder / "a.cpp").write_text(PRELUDE + launch_code(is_tuning=False) + tables(0, chosen) + tables(1, forced) + MAIN)
    run(["nvcc", "-cudart=none", "--no-device-link", "a.cpp", runtime], cwd=folder)
    return folder / "a.out"


@pytest.mark.parametrize("route", ["stub", "address"])
@pytest.mark.parametrize(
    ("source", "address", "width", "ending"),
    [
        ("model", 4096 + 16, 100, "ran thread:4: the model estimates a gain\n"),
        ("model", 4096, -4, "ran thread:4: the model estimates a gain\n"),
        ("model", 4096 + 8, 100, MISALIGNED),
        ("model", 4096, 102, MISALIGNED),
        ("profile", 4096, 100, "ran thread:4: the profile chooses it\n"),
        ("profile", 4096 + 8, 100, MISALIGNED),
        ("forced", 4096 + 1, 101, "ran thread:4: forced\n"),
    ],
)
def test_misaligned_arguments_keep_the_original_unless_forced(program, route, source, address, width, ending):
    log = run([program, source, route, address, width], MOCK_DEVICES=132, log=1).stderr
    assert f">>> {ending}" in log


def test_a_build_tells_the_hook_what_its_wide_accesses_need(runtime, tmp_path):
    export_constant(model := tmp_path / "model.onnx", {"thread:4": 1.5})
    built = build_launches(WRAPPER, runtime, tmp_path / "program", "-arch=sm_90", model=model)
    steps = " ".join(f"offset={floats} launch={LARGE}" for floats in (0, 1, 1, 2))
    launches = follow(built, f"{steps} by_address {steps}")
    assert [calls.split()[-1] for calls in launches] == ["twin", "original", "original", "twin"] * 2


def test_the_second_choice_runs_where_the_first_does_not_suit(runtime, tmp_path):
    export_constant(model := tmp_path / "model.onnx", {"thread:4": 1.5, "block:2": 1.4})
    built = build_launches(WRAPPER, runtime, tmp_path / "program", "-arch=sm_90", model=model)
    log = run([built, f"launch={LARGE}", "offset=1", f"launch={LARGE}"], MOCK_DEVICES=132, log=1).stderr
    assert re.findall(r" ran (\S+):", log) == ["thread:4", "block:2"]


def test_a_twin_that_spills_as_the_driver_compiled_it_never_runs(runtime, tmp_path):
    export_constant(model := tmp_path / "model.onnx", {"block:2": 1.5})
    built = build_launches(WRAPPER, runtime, tmp_path / "program", "-arch=compute_80", model=model)
    logs = [run([built, f"twin_local={each}", f"launch={LARGE}"], MOCK_DEVICES=132, log=1).stderr for each in (0, 8)]
    assert outcomes_in(logs[0]) == ["block:2: the model estimates a gain"]
    assert outcomes_in(logs[1]) == ["the original: the twin spills registers on this GPU"]

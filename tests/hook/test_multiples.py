"""A twin with wide accesses runs only where its arguments are aligned for them."""

import pytest

from clangpass.analysis.ptx_cooperation import Needs
from clangpass.decide.decision import Rule
from clangpass.stubs.tables import Dispatch, tables
from clangpass.variant import Variant
from runtime_hook import launch_code
from tests.hook.mocked import LARGE, build_launches, build_runtime, follow
from tests.support import WRAPPER, run
from training.export import export_constant

PRELUDE = """
#include <cstdlib>
#include <cuda_runtime_api.h>
#define CLANGPASS_STREAM_SUFFIX ""
extern "C" {
void** __cudaRegisterFatBinary(void*);
void __cudaRegisterFunction(void**, const void*, char*, const char*, int, void*, void*, void*, void*, int*);
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t, cudaStream_t);
cudaError_t __cudaPopCallConfiguration(dim3*, dim3*, size_t*, cudaStream_t*);
}
"""
MAIN = """
int main(int, char** words) {
  using namespace clangpass_hook;
  static char original;
  void** module = __cudaRegisterFatBinary(nullptr);
  __cudaRegisterFunction(module, &original, nullptr, "k", 0, 0, 0, 0, 0, 0);
  __cudaRegisterFunction(module, states_0, nullptr, "k_clangpass_thread4", 0, 0, 0, 0, 0, 0);
  __cudaRegisterFunction(module, states_1, nullptr, "k_clangpass_thread4", 0, 0, 0, 0, 0, 0);
  Kernel& kernel = words[1][0] == 'f' ? kernel_1 : kernel_0;
  long address = atol(words[3]);
  int count = 7;
  short width = atoi(words[4]);
  void *given[] = {&address, &count, &width}, *arguments[4];
  if (words[2][0] == 'a') return launch_by_address<3>(kernel, &original, {{99999, 1, 1}, {512, 1, 1}}, given);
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
    rules = [Rule(90, True, 1024, 1024, 0, variant)]
    chosen, forced = (Dispatch("k", {variant: ""}, needs, rules, each, 1, 0, "", 3) for each in (False, True))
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
        ("forced", 4096 + 1, 101, "ran thread:4: forced\n"),
    ],
)
def test_misaligned_arguments_keep_the_original_unless_forced(program, route, source, address, width, ending):
    assert run([program, source, route, address, width], MOCK_DEVICES=132, log=1).stderr.endswith(ending)


def test_a_build_tells_the_hook_what_its_wide_accesses_need(runtime, tmp_path):
    export_constant(model := tmp_path / "model.onnx", {"thread:4": 1.5})
    built = build_launches(WRAPPER, runtime, tmp_path / "program", "-arch=sm_90", model=model)
    steps = " ".join(f"offset={floats} launch={LARGE}" for floats in (0, 1, 1, 2))
    launches = follow(built, f"{steps} by_address {steps}")
    assert [calls.split()[-1] for calls in launches] == ["twin", "original", "original", "twin"] * 2

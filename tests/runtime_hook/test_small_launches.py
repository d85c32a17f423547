"""The log calls a launch small only if a larger one runs a twin, and says from which grid."""

import re

import pytest

from tests.constant_model import export_constant
from tests.driver.programs import write
from tests.runtime_hook.logs import outcomes_in
from tests.runtime_hook.mocked import MOCK, SMALL, build_launches, build_runtime, follow
from tests.support import WRAPPER, run

SHAPES = r"""
#include <cstdio>
#include <cstdlib>
#include "runtime.h"
__global__ void flat(float* y, const float* x) { int i = blockIdx.x * blockDim.x + threadIdx.x; y[i] = 2 * x[i]; }
__global__ void image(float* y, const float* x, int width) {
  int i = (blockIdx.y * blockDim.y + threadIdx.y) * width + blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = 2 * x[i];
}
__global__ void rows(float* sums, const float* matrix, const float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) for (int j = 0; j < n; ++j) sums[i] += matrix[i * 4096 + j] * x[j];
}
int main(int, char** words) {
  const dim3 grid(atoi(words[2]), atoi(words[3])), block(atoi(words[4]), atoi(words[5]));
  float *a = (float*)(1ul << 32), *b = (float*)(2ul << 32);
  if (*words[1] == 'f') flat<<<grid, block>>>(a, b);
  if (*words[1] == 'i') image<<<grid, block>>>(a, b, 4096);
  if (*words[1] == 'r') rows<<<grid, block>>>(a, b, b, 4096);
  std::puts(mock::take_calls().c_str());
}
"""
RACE = "the original: several of its threads update the same elements, which is a race"
pytestmark = pytest.mark.xdist_group("small_launches")


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return build_runtime(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="module", params=["shipped", "block:8"])
def launch(request, runtime):
    folder, variables = write(runtime.parent, {"a.cu": SHAPES}), {}
    if request.param != "shipped":
        export_constant(variables.setdefault("model", folder / "model.onnx"), {request.param: 1.5})
    run([WRAPPER, "-arch=sm_90", "-cudart=none", "-nodlink", f"-I{MOCK}", "a.cu", runtime], cwd=folder, **variables)

    def launch(kernel, grid, block, devices="132"):
        done = run([folder / "a.out", kernel, *grid, *block], MOCK_DEVICES=devices, log=1)
        return done.stdout.split()[-1], *outcomes_in(done.stderr)

    return launch


def advised(outcome):
    return tuple(map(int, re.search(r"a twin runs from a grid of \((\d+), (\d+), 1\)$", outcome).groups()))


@pytest.mark.parametrize("devices", ["132", "8"])
@pytest.mark.parametrize(
    ("kernel", "grid", "block"), [("flat", (1, 1), (256, 1)), ("flat", (3, 1), (128, 1)), ("image", (2, 3), (32, 8))]
)
def test_the_grid_that_is_named_runs_a_twin_and_the_one_below_does_not(launch, kernel, grid, block, devices):
    ran, outcome = launch(kernel, grid, block, devices)
    x, y = advised(outcome)
    assert ran == "original"
    for step, expected in ((-1, "original"), (0, "twin"), (1, "twin"), (2, "twin")):
        assert launch(kernel, (x + step, y + step * (y > 1)), block, devices)[0] == expected


@pytest.mark.parametrize("blocks", [1, 128, 100_000])
def test_threads_that_repeat_updates_are_called_a_race_at_any_size(launch, blocks):
    """As PolyBench launches ATAX and MVT."""
    assert launch("rows", (100_000, 1), (256, 1))[0] == "twin"
    assert launch("rows", (blocks, 1), (32, 8)) == ("original", RACE)


def test_rows_that_only_repeat_stores_are_named_as_such(launch):
    idle = "the original: its block has several rows, and the kernel never reads threadIdx.y"
    assert launch("flat", (1, 1), (32, 8)) == launch("flat", (100_000, 1), (32, 8)) == ("original", idle)


@pytest.fixture(scope="module")
def wide(runtime):
    export_constant(model := runtime.with_name("wide.onnx"), {"thread:4": 1.5})
    return build_launches(WRAPPER, runtime, runtime.with_name("wide"), "-arch=sm_90", model=model)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("offset=1", "not aligned"),
        ("twin_local=8", "spills"),
        ("cluster=2", "clusters"),
        ("attribute=2 valued=1", "cooperative"),
        (f"launch={SMALL} stream=64 capture", "being captured"),
        (f"launch={SMALL} device=5", "has an error"),
        (f"launch={SMALL} reset", "loaded without its twins"),
    ],
)
def test_a_small_launch_that_no_size_would_help_gives_what_stops_a_large_one(wide, steps, cause):
    done = run([wide, *steps.split(), f"launch={SMALL}", "print_error"], MOCK_DEVICES=132, log=1)
    assert cause in outcomes_in(done.stderr)[-1]
    assert done.stdout.splitlines()[-1] == follow(wide, f"{steps} launch={SMALL} print_error")[-1]
    assert follow(wide, f"{steps} launch={SMALL} launch=100000")[-1].endswith("original")


def test_each_device_has_its_own_size(wide):
    def size(device):
        log = run([wide, f"device={device}", "launch=1"], MOCK_DEVICES="132,66", log=1).stderr
        return advised(*outcomes_in(log))[0]

    for device in (0, 1):
        steps = f"device={device} launch={size(device) - 1} launch={size(device)}"
        assert [calls.split()[-1] for calls in follow(wide, steps, "132,66")] == ["original", "twin"]
    assert size(1) < size(0)

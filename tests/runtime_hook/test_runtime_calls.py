"""What the hook asks of the CUDA runtime, seen from a mock of it, and the duties that saving calls must not cost."""

import pytest

from tests.constant_model import export_constant
from tests.runtime_hook.mocked import LARGE, SMALL, build_launches, build_runtime, follow
from tests.support import WRAPPER, run

ONE, ALIKE, UNLIKE = "132", "132,132", "132,8"
STREAM = "stream=64"
ON_ONE, ON_SEVERAL = "PeekAtLastError CtxGetId", "PeekAtLastError GetDevice CtxGetId"
pytestmark = pytest.mark.xdist_group("runtime_calls")


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return build_runtime(tmp_path_factory.mktemp("mock"))


def build_with_model(runtime, name, speedups):
    export_constant(runtime.with_name("model.onnx"), speedups)
    model = runtime.with_name("model.onnx")
    return build_launches(WRAPPER, runtime, runtime.with_name(name), "-arch=sm_90", model=model)


@pytest.fixture(scope="module")
def program(runtime):
    return build_with_model(runtime, "one_twin", {"block:2": 1.5})


@pytest.fixture(scope="module")
def two_twins(runtime):
    """The better twin needs larger blocks."""
    return build_with_model(runtime, "two_twins", {"block:2": 1.6, "thread:4": 2})


def last_launch(program, steps, devices=ONE, **variables):
    """Its calls, less the pair with which nvcc's own code passes the configuration."""
    return follow(program, steps, devices, **variables)[-1].removeprefix("Push Pop ")


@pytest.mark.parametrize("route", ["", "by_address", "configured"])
def test_a_small_launch_makes_the_plain_builds_calls(program, runtime, route):
    plain = runtime.with_name("plain")
    if not plain.exists():
        build_launches("nvcc", runtime, plain, "-arch=sm_90")
    steps = f"{route} {STREAM} launch={SMALL} launch={SMALL}"
    assert follow(program, steps)[1] == follow(plain, steps)[1] == ("original" if route else "Push Pop original")


@pytest.mark.parametrize("route", ["", "by_address", "configured"])
@pytest.mark.parametrize(
    ("devices", "steps", "calls"),
    [
        (ONE, f"launch={LARGE}", f"{ON_ONE} FuncGetAttributes twin"),
        (ONE, f"stream=1 launch={LARGE}", f"{ON_ONE} FuncGetAttributes twin"),
        (ONE, f"stream=2 launch={LARGE}", f"{ON_ONE} StreamIsCapturing FuncGetAttributes twin"),
        (ONE, f"{STREAM} launch={LARGE}", f"{ON_ONE} StreamIsCapturing FuncGetAttributes twin"),
        (ONE, f"carveout=50 launch={LARGE}", f"{ON_ONE} FuncGetAttributes FuncSetAttribute twin"),
        (ONE, f"{STREAM} capture launch={LARGE}", f"{ON_ONE} StreamIsCapturing original"),
        (ONE, f"cluster=2 launch={LARGE}", f"{ON_ONE} FuncGetAttributes original"),
        (ONE, f"max_shared=60000 shared=60000 launch={LARGE}", f"{ON_ONE} FuncGetAttributes FuncSetAttribute twin"),
        (ALIKE, f"launch={SMALL}", "PeekAtLastError GetDevice original"),
        (ALIKE, f"device=1 launch={SMALL} launch={SMALL}", "original"),
        (ALIKE, f"{STREAM} launch={LARGE}", f"{ON_SEVERAL} StreamIsCapturing FuncGetAttributes twin"),
        (UNLIKE, f"launch={SMALL}", "PeekAtLastError GetDevice original"),
        (UNLIKE, f"launch={LARGE}", f"{ON_SEVERAL} FuncGetAttributes twin"),
    ],
)
def test_a_later_launch_makes_only_the_documented_calls(program, route, devices, steps, calls):
    assert last_launch(program, f"{route} launch={SMALL} {steps}", devices) == calls


def test_a_kernel_that_is_only_ever_captured_loads_nothing(program):
    launches = follow(program, f"{STREAM} capture launch={LARGE} launch={LARGE}", ALIKE)
    assert "load" not in launches[0]
    assert launches[1] == f"Push Pop {ON_SEVERAL} StreamIsCapturing original"


@pytest.mark.parametrize("devices", [ALIKE, UNLIKE])
@pytest.mark.parametrize("first", [SMALL, LARGE])
@pytest.mark.parametrize(("build", "twins"), [("program", 1), ("two_twins", 2)])
def test_twins_load_at_the_first_launch_on_each_device(build, twins, first, devices, request):
    on_a_device = f"launch={first} launch={SMALL} launch=10000 launch={LARGE}"
    launches = follow(request.getfixturevalue(build), f"{on_a_device} device=1 {on_a_device}", devices)
    assert [calls.count("load") for calls in launches] == [twins, 0, 0, 0] * 2


def test_unlike_devices_each_get_their_own_decision(program):
    launches = follow(program, "launch=80 device=1 launch=80 device=0 launch=80 device=1 launch=80", UNLIKE)
    assert [calls.split()[-1] for calls in launches] == ["original", "twin"] * 2


def test_a_carveout_follows_the_original_on_each_device_and_after_a_reset(program):
    changes = ["", "carveout=50", "device=1", "carveout=0", "device=0", "reset carveout=50", "carveout=-1"]
    lines = follow(program, " ".join(f"{change} launch={LARGE} print_carveout" for change in changes), ALIKE)
    assert all(calls.endswith("twin") for calls in lines[::2])
    assert lines[1::2] == [f"carveout {percent}" for percent in (-1, 50, -1, 0, 50, 50, -1)]


def test_a_cache_preference_follows_the_original_on_each_device_and_after_a_reset(two_twins):
    changes = ["", "cache=2", "device=1", "cache=1", "device=0", "cache=3", "reset"]
    lines = follow(two_twins, " ".join(f"{change} launch={LARGE} print_cache" for change in changes), ALIKE)
    assert all(calls.endswith("twin") for calls in lines[::2])
    assert lines[1::2] == [f"cache {preference}" for preference in (0, 2, 0, 1, 2, 3, 0)]


@pytest.mark.parametrize(
    ("steps", "passed_on"),
    [
        ("attribute=0 attribute=1 attribute=2 attribute=6 attribute=9 attribute=10", "0=0 1=0 2=0 6=0 9=0 10=0"),
        ("carveout=50 attribute=8 valued=-1", "8=-1"),
        ("carveout=50 attribute=14 valued=25", "14=25"),
    ],
)
def test_a_twin_gets_the_launchs_harmless_attributes(program, steps, passed_on):
    calls, attributes = follow(program, f"{steps} launch={LARGE} print_attributes")
    assert (calls.split()[-1], attributes.strip()) == ("twin", passed_on)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("attribute=2 valued=1", "cooperative"),
        ("attribute=6 valued=1", "overlap"),
        ("attribute=13 valued=1", "device can update"),
        *((f"attribute={number}", "clusters") for number in (4, 5, 11)),
        *((f"attribute={number}", "not known") for number in (3, 7, 12, 15, 16)),
    ],
)
def test_any_other_attribute_keeps_the_original(program, steps, cause):
    done = run([program, "attribute=8", *steps.split(), f"launch={LARGE}"], MOCK_DEVICES=ONE, log=1)
    assert done.stdout.endswith("original\n") and cause in done.stderr


def test_more_shared_memory_is_granted_again_after_a_reset(program):
    steps = f"max_shared=60000 shared=60000 launch={LARGE} print_error"
    lines = follow(program, f"{steps} reset {steps}")
    assert [line.split()[-1] for line in lines] == ["twin", "0"] * 2

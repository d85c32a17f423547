"""Static features of the kernels in kernels.cu, from both of nvcc's PTX generators."""

import math
import subprocess
import sys
from pathlib import Path

import pytest

from clangpass.support.toolkit import find_nvcc
from ir_features.errors import UnsupportedPtx
from ir_features.ptx import parse_module
from ir_features.static import FEATURE_NAMES, kernel_features


def patterns(uniform=0, unit=0, strided=0, indirect=0):
    return {
        "uniform_accesses": uniform,
        "unit_accesses": unit,
        "strided_accesses": strided,
        "indirect_accesses": indirect,
    }


EXPECTED = {
    "saxpy": patterns(unit=3)
    | {"branches": 1, "divergent_regions": 1, "float32_instructions": 1, "global_loads": 2, "global_store_bytes": 4}
    | {"mlp": 2, "coalesced_ratio": 1, "loops": 0, "dimensions": 1},
    "gather": patterns(uniform=1, unit=2, indirect=1)
    | {"uniform_loads": 1, "mlp": 3 / 2, "float64_instructions": 1, "global_load_bytes": 20, "coalesced_ratio": 3 / 4},
    "transpose": patterns(unit=1, strided=1) | {"dimensions": 2, "float_instructions": 0},
    "every_third": patterns(unit=1, strided=1) | {"conversions": 1, "global_store_bytes": 16},
    "rows_from_flat_index": patterns(uniform=1, unit=2) | {"uniform_loads": 0},
    "nested": patterns(uniform=1, unit=1)
    | {"loops": 2, "loop_depth": 2, "loop_global_accesses": 1, "math_functions": 1, "divergent_regions": 0},
    "ragged": {"loops": 1, "divergent_regions": 2},
    "reduce": {"barriers": 1, "warp_operations": 1, "atomics": 1, "shared_accesses": 2, "static_shared_bytes": 256}
    | {"loads": 2, "stores": 1, "shared_global_ratio": 1, "dimensions": 3},
    "halves": {"float16_instructions": 1, "float64_instructions": 0, "conversions": 0},
    "calls_in_loop": {"calls": 1, "float32_instructions": 1, "loop_global_accesses": 2},
    "empty": {"instructions": 1, "basic_blocks": 1, "dimensions": 0, "coalesced_ratio": 0},
}


@pytest.fixture(scope="module", params=["sm_80", "sm_120"])
def module(request):
    command = [find_nvcc(), f"-arch={request.param}", "-ptx", "kernels.cu", "-o", "-"]
    return parse_module(subprocess.check_output(command, cwd=Path(__file__).parent, text=True))


@pytest.mark.parametrize("kernel", EXPECTED)
def test_features_match_the_source(module, kernel):
    features = kernel_features(module, kernel)
    assert tuple(features) == FEATURE_NAMES
    assert all(isinstance(value, float) and math.isfinite(value) for value in features.values())
    assert {name: features[name] for name in EXPECTED[kernel]} == EXPECTED[kernel]


def test_every_feature_but_local_memory_is_set_by_some_kernel(module):
    all_features = [kernel_features(module, kernel) for kernel in EXPECTED]
    assert [name for name in FEATURE_NAMES if not any(features[name] for features in all_features)] == [
        "local_accesses"
    ]


def test_an_unknown_instruction_or_kernel_is_named(module):
    with pytest.raises(UnsupportedPtx, match=r"unsupported PTX instruction 'tex\.1d"):
        kernel_features(module, "textured")
    with pytest.raises(UnsupportedPtx, match="no kernel 'absent'"):
        kernel_features(module, "absent")


def kernel_of(body):
    return parse_module(f".target sm_90\n.entry k() {{ .reg .b32 %r<4>; .reg .b64 %rd<2>; .reg .pred %p; {body} }}")


def test_a_generic_access_counts_for_the_space_that_it_comes_from():
    body = ".local .b32 slot; mov.u64 %rd0, slot; cvta.local.u64 %rd1, %rd0; st.u32 [%rd1], 1; ret;"
    features = kernel_features(kernel_of(body), "k")
    assert (features["local_accesses"], features["global_accesses"]) == (1, 0)


def test_a_loop_without_an_exit_is_still_a_loop():
    features = kernel_features(kernel_of("top: setp.eq.u32 %p, %tid.x, 0; @%p bra top; bra top;"), "k")
    assert (features["loops"], features["divergent_regions"]) == (1, 1)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("add.novel.s32 %r0, %r1, %r2;", r"the modifier \.novel"),
        ("add.s32 %r0, %r1;", r"'add\.s32 %r0, %r1'"),
        ("mov.u32 %r0, %absent;", "%absent is not defined"),
        ("bra nowhere;", "the label nowhere"),
    ],
)
def test_ptx_that_is_not_understood_is_never_guessed_at(body, cause):
    with pytest.raises(UnsupportedPtx, match=cause):
        kernel_features(kernel_of(body), "k")


def test_the_feature_names_come_without_llvm():
    probe = "import sys, ir_features.static; print('llvmlite' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "False\n"

"""Twins come close to an expert's, however the kernel is spelled. These are the emulator's counts, not times."""

import re

import pytest

from clangpass.records.variant import Variant
from tests.support import CASES, build, emulate, variant_of

WIDE = {"global_loads": 0.30, "global_stores": 0.30, "sectors": 1}
STENCIL = {"global_loads": 0.82, "sectors": 1}
SHARED = {"global_loads": 0.30}


def ratios(case, forced, folder):
    """For each variant and launch: the kernel's name, and the twin's counts over the original's."""
    program = build(folder, [CASES / "speed" / f"{case}.cu"], force=";".join(forced))
    originals = emulate(program, disable=1).launches
    for pick, variant in enumerate(forced):
        for original, twin in zip(originals, emulate(program, pick=pick).launches, strict=True):
            assert variant_of(twin) == Variant.parse(variant).identifier
            counts = {
                key: twin[key] / original[key] for key in (*WIDE, "instructions", "shared_loads") if original[key]
            }
            yield variant, re.sub(r"^_Z\d+", "", original["kernel"]), counts


def excess(counts, limits):
    return {key: counts[key] for key, limit in limits.items() if counts[key] > limit}


@pytest.mark.parametrize(
    ("case", "limits"),
    [
        ("saxpy_float", {"thread:4": WIDE | {"instructions": 0.5}, "thread:8,block:2": WIDE}),
        ("add_half", {"thread:4": WIDE | {"instructions": 0.5}, "thread:8": {"global_loads": 1 / 8}}),
        ("brighten_bytes", {"thread:4": WIDE | {"instructions": 0.6}, "thread:16": {"global_stores": 1 / 16}}),
        ("stencil_5_point", {"thread:1x4": STENCIL}),
        ("matmul_naive", {"thread:2x2": {"global_loads": 0.58}, "thread:4x4": {"global_loads": 0.16}}),
        ("matmul_tiled", {"thread:2x2": {"shared_loads": 0.58}}),
        ("coulomb_uniform_loads", {"thread:4": SHARED, "block:4": SHARED}),
        ("gather_indexed", {"thread:4": {"sectors": 1}}),
    ],
)
def test_speed_cases(case, limits, tmp_path):
    found = {variant: excess(counts, limits[variant]) for variant, _, counts in ratios(case, list(limits), tmp_path)}
    assert found == {variant: {} for variant in limits}


def test_other_spellings(tmp_path):
    limits = {
        ("thread:4", "saxpy"): WIDE | {"instructions": 0.5},
        ("thread:4", "brighten"): WIDE | {"instructions": 0.61},  # in place, so the original has less to save
        ("thread:4", "wide"): WIDE,
        ("thread:4", "pairs"): SHARED,
        ("block:4", "pairs"): SHARED,
        ("thread:1x4", "stencil"): STENCIL,
    }
    found = ratios("spellings", ["thread:4", "block:4", "thread:1x4"], tmp_path)
    checked = [
        (key, name, counts) for variant, name, counts in found if (key := (variant, name.split("_")[0])) in limits
    ]
    assert {key for key, _, _ in checked} == set(limits)
    assert {name: over for key, name, counts in checked if (over := excess(counts, limits[key]))} == {}


def test_every_element_type_moves_in_wide_accesses(tmp_path):
    found = list(ratios("element_types", ["thread:4"], tmp_path))
    assert len(found) == 12
    for _, name, counts in found:
        most = 0.5 if name.startswith("eight") else 0.25
        assert not excess(counts, {"global_loads": most, "global_stores": most, "sectors": 1}), name

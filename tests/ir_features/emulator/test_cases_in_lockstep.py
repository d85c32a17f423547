"""The shared cases, built by plain nvcc, in the order that the wrapper's own tests leave out."""

import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "cases"
CASES = sorted(path for group in ("hazards", "speed") for path in (FOLDER / group).iterdir() if path.suffix != ".h")


@pytest.mark.full
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case_passes_in_lockstep(program, expect_pass, case):
    sources = sorted(case.glob("*.cu")) if case.is_dir() else [case]
    lines = (line for source in sources for line in re.findall(r"^// flags:(.*)", source.read_text(), re.M))
    expect_pass(program(*sources, *" ".join(lines).split()), order="lockstep")

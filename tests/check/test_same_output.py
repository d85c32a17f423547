"""The programs of cases/same_output print what nvcc's own build prints, on a GPU of two SMs."""

import re

import pytest

from clangpass.records.variant import Variant
from ir_features.emulator.gpus import GPUS
from tests.support import CASES, FLAGS, build, emulate, run, variants_run


@pytest.mark.parametrize("source", sorted((CASES / "same_output").glob("*.cu")), ids=lambda path: path.stem)
def test_same_output(source, tmp_path, monkeypatch):
    monkeypatch.setitem(GPUS, "sm_90", GPUS["sm_90"]._replace(sm_count=2))
    forced = " ".join(re.findall(r"^// also forced: (.*)", source.read_text(), re.MULTILINE)).split()
    run(["nvcc", *FLAGS, source, "-o", tmp_path / "plain"])
    expected = emulate(tmp_path / "plain").stdout
    default = emulate(build(tmp_path, [source]))
    assert default.stdout == expected
    assert not forced or variants_run(default) != [None]
    variants = forced or ["thread:4", "block:4"]
    program = build(tmp_path, [source], force=";".join(variants))
    for pick, variant in enumerate(variants):
        done = emulate(program, pick=pick)
        assert done.stdout == expected
        assert not forced or variants_run(done) == [Variant.parse(variant).identifier]

"""The check alone, on twins that are written by hand: right ones, and ones with a planted fault."""

import ast
import re
from pathlib import Path

import pytest

from clangpass.check.originals import changed_original
from clangpass.check.twins import Original
from clangpass.check.verdict import Terms
from clangpass.records.variant import Variant
from ir_features.ptx import parse_module
from tests.support import ROOT, run

SOURCE = Path(__file__).with_name("handmade.cu")
TWINS = re.findall(r"^TWIN\((\w+)", SOURCE.read_text(), re.MULTILINE)
pytestmark = pytest.mark.xdist_group("handmade_twins")


@pytest.fixture(scope="module", params=["sm_90", "sm_120"])
def module(request, tmp_path_factory):
    ptx = tmp_path_factory.mktemp("handmade") / "handmade.ptx"
    run(["nvcc", "-w", "-std=c++17", f"-arch={request.param}", "-ptx", SOURCE, "-o", ptx])
    return parse_module(ptx.read_text())


@pytest.mark.parametrize("name", TWINS)
def test_finding(module, name):
    original, _, finding = name.split("__")
    cooperates = original.startswith(("block_", "warp_"))
    terms = Terms(Variant(thread=(2, 1)), cooperates, original.startswith("warp_"), ("float", "float", "int"))
    verdict = Original(module, module.functions[original]).check(module, module.functions[name], terms)
    assert verdict.finding == finding, verdict


def test_an_original_that_now_rounds_otherwise_is_noticed(tmp_path):
    def compiled(statement):
        (tmp_path / "k.cu").write_text(f"__global__ void k(float* p, float s) {{ int i = threadIdx.x; {statement} }}")
        run(["nvcc", "-ptx", "k.cu"], cwd=tmp_path)
        return parse_module((tmp_path / "k.ptx").read_text())

    plain = compiled("p[i] = p[i] * s + 1;")
    assert changed_original(plain, compiled("if (i < 2000) p[i] = fmaf(s, p[i], 1);")) is None
    assert changed_original(plain, compiled("p[i] = __fmul_rn(p[i], s) + 1;")) == "_Z1kPff"


def test_the_check_imports_nothing_that_writes_twins():
    nodes = (
        node for file in (ROOT / "clangpass" / "check").rglob("*.py") for node in ast.walk(ast.parse(file.read_text()))
    )
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {each.split(".")[1] for each in modules if each.startswith("clangpass.")} == {"check", "records", "support"}

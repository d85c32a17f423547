"""The page of reason codes lists them all, and its examples get the codes that it says."""

import re

from clangpass.records.refusals import CAUSES
from clangpass.tools.report.remedies import REMEDIES
from tests.constant_model import export_constant
from tests.support import ROOT, analyze

PAGE = (ROOT / "docs/reference/reasons.md").read_text()
ROWS = dict(re.findall(r"^\| `([a-z-]+)` \| .*? \| (.*?) \| ", PAGE, re.MULTILINE))


def code_of(kernel):
    return next(iter(kernel["refusals"].values()), None) or re.search(r"\[([a-z-]+)\](;|$)", kernel["reason"])[1]


def test_every_code_has_a_row():
    in_decisions = re.findall(r'\[([a-z-]+)\]"', (ROOT / "clangpass" / "records" / "decision.py").read_text())
    assert ROWS.keys() == {*CAUSES, *in_decisions}


def test_the_report_gives_the_pages_remedies():
    cells = re.findall(r"^\| `([a-z-]+)` \| .* \| (.*?) \|$", PAGE, re.MULTILINE)
    assert {code: re.sub(r"\[(.*?)\]\(.*?\)", r"\1", text).replace("`", "") for code, text in cells} == REMEDIES


def test_each_example_gets_its_code(tmp_path):
    examples = {code: example.strip("`") for code, example in ROWS.items() if example.startswith("`")}
    text = re.search(r"```cuda\n(.*?)```", PAGE, re.DOTALL)[1]
    for code, example in examples.items():
        wrapped = f"__global__ void k(int* p, int* q) {{ int i = blockIdx.x * blockDim.x + threadIdx.x; {example} }}"
        text += f"namespace for_{code.replace('-', '_')} {{ {example if '__global__' in example else wrapped} }}\n"
    export_constant(tmp_path / "model.onnx", {"block:4": 2})
    kernels = analyze(tmp_path, text, "-arch=sm_90", "-std=c++20", "-w", model=tmp_path / "model.onnx")
    found = {name.partition("::")[0][4:].replace("_", "-"): code_of(kernel) for name, kernel in kernels.items()}
    assert found == {code: code for code in examples}

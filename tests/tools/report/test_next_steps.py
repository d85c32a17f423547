"""What the page tells a user to type works as it stands, and the page then shows what came of it."""

import json
import os

import pytest

from clangpass.records.decision import Decision
from clangpass.tools.compiles import Compile
from clangpass.tools.report.next_steps import Commands
from tests.constant_model import export_constant
from tests.driver.programs import write
from tests.driver.tools import needs
from tests.support import CLANGPASS, run
from tests.training.store.corpora import CARD, write_profile

pytestmark = pytest.mark.xdist_group("report page")
PROGRAM = """__global__ void scale(float* p) {
  p[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}
int main() {
  float* p;
  cudaMalloc(&p, 4096);
  for (int turn = 0; turn < 12; ++turn) scale<<<4, 256>>>(p);
}
"""


@pytest.fixture(scope="module")
def hopeless_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    export_constant(path, {"block:2": 1.001})
    return path


@pytest.fixture
def open_report(browser, hopeless_model, tmp_path):
    def open_report(text):
        write(tmp_path, {"my app.cu": text})
        run([CLANGPASS, "report", "--static", "my app.cu", "--", "-arch=sm_90"], cwd=tmp_path, model=hopeless_model)
        browser.visit(tmp_path / "clangpass-report.html", "#scale")

    return open_report


@needs("chromium")
def test_a_kernel_with_no_gain_has_no_arrow_and_its_pin_gives_it_a_twin(browser, open_report):
    open_report(PROGRAM)
    assert (browser.text(".obstacle .reason"), browser.texts(".refused, .pointer, .fault")) == ("no-gain", [])
    pin = browser.texts(".typed")[1]
    open_report(PROGRAM.replace("{\n", f"{{ {pin}\n", 1))
    assert browser.text(".verdict") == "Coarsened as block:2: forced."


@needs("chromium")
def test_the_tune_command_writes_a_profile_whose_gain_is_shown_as_measured(browser, open_report, tmp_path):
    open_report(PROGRAM)
    typed = browser.texts(".typed")[0].replace(" tune ", " tune --rehearse --runs 1 ")
    run(["sh", "-c", typed], cwd=tmp_path, PATH=f"{os.path.dirname(CLANGPASS)}:{os.environ['PATH']}")
    path = tmp_path / "clangpass-profile.json"
    (tuned,) = json.loads(path.read_text())["entries"]
    profile = json.loads(write_profile(path).read_text())
    profile["entries"][0] |= {"kernel": tuned["kernel"], "speedup": 1.31}  # pooled with trials before the newest
    path.write_text(json.dumps(profile))

    open_report(PROGRAM)
    assert browser.text("#the-kernels td:nth-child(2)") == f"1.31x at <<<4096+, 256>>> on {CARD.name}"
    assert browser.texts("main .measured") == ["1.31x", "1.31x", "100.0 µs", "1.31x"]
    assert browser.value("getComputedStyle(document.querySelector('.verdict span')).fontStyle") == "normal"


@pytest.mark.parametrize(
    ("files", "folder", "build"),
    [
        ({"Makefile": ""}, ".", "'make NVCC=clangpass-nvcc' -- ./app 9"),
        ({"out/CMakeCache.txt": ""}, "out", "'cmake --build out' -- ./app 9"),
        ({"b.cu": PROGRAM}, ".", "'clangpass-nvcc -O2 a.cu b.cu -o tuned-app' -- ./tuned-app 9"),
        ({"a.cu": PROGRAM, "b.cu": PROGRAM}, ".", "'clangpass-nvcc -O2 a.cu -o tuned-app' -- ./tuned-app 9"),
    ],
)
def test_the_tune_command_follows_the_build_files(files, folder, build, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, files))
    commands = Commands(Compile("a.cu", ["-O2", "-c"], folder), ("a.cu", "b.cu"), ("./app", "9"))
    assert commands.steps("no-gain", Decision("k", "a.cu", 1, "model"))[0].text == f"clangpass tune --build {build}"

import json
import pickle
import shutil
import sys
from pathlib import Path

import pytest

from clangpass.tools.report.data import Report
from clangpass.tools.report.html import render
from tests.support import CLANGPASS, WRAPPER, run
from tests.tools.report.browser import Browser

_PICKLED = """import pickle, sys
from clangpass.tools.compiles import Compile
from clangpass.tools.report.request import Request
from clangpass.tools.report.source_file import report_file
from ir_features.emulator.run import Tracing
with open("kernels.pickle", "wb") as file:
    pickle.dump(report_file(Compile(sys.argv[1], sys.argv[2:]), Request(Tracing.ON)), file)
"""


class Project:
    flags = ("-arch=sm_90", "-lineinfo")

    def __init__(self, folder, source="kernels.cu", *headers):
        self.folder, self.source = folder, source
        for name in (source, *headers):
            shutil.copy(Path(__file__).with_name(name), folder)
        self.text = (folder / source).read_text()

    def line(self, text):
        return self.text[: self.text.index(text)].count("\n") + 1

    def build(self, **variables):
        run([WRAPPER, *self.flags, self.source, "-o", "app"], cwd=self.folder, emulate=1, **variables)

    def command(self, *arguments, **variables):
        return run([CLANGPASS, "report", *arguments, "--", *self.flags], cwd=self.folder, **variables)

    def kernels(self, *arguments, **variables):
        found = json.loads(self.command("--json", *arguments, **variables).stdout)["kernels"]
        return {each["name"]: each for each in found}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("report"))
    project.build(force="block:4")
    return project


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("page"), "page.cu", "stamp.cuh")


@pytest.fixture(scope="session")
def sample_kernels(sample):
    """As records, from which tests make many pages for the price of one compile."""
    run([sys.executable, "-c", _PICKLED, sample.source, *sample.flags], cwd=sample.folder)
    return {each.name: each for each in pickle.loads((sample.folder / "kernels.pickle").read_bytes())}


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    chromium.errors.clear()
    yield chromium
    assert not chromium.errors


@pytest.fixture
def page_of(tmp_path):
    def write(kernels):
        (tmp_path / "report.html").write_text(render(Report(list(kernels), [])))
        return tmp_path / "report.html"

    return write


@pytest.fixture
def page(page_of, sample_kernels):
    return page_of(sample_kernels.values())

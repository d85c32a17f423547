import json
import shutil
from pathlib import Path

import pytest

from tests.support import CLANGPASS, WRAPPER, run


class Project:
    flags = ("-arch=sm_90", "-lineinfo")

    def __init__(self, folder):
        self.folder = folder
        self.text = Path(shutil.copy(Path(__file__).with_name("kernels.cu"), folder)).read_text()

    def line(self, text):
        return self.text[: self.text.index(text)].count("\n") + 1

    def build(self, **variables):
        run([WRAPPER, *self.flags, "kernels.cu", "-o", "app"], cwd=self.folder, emulate=1, **variables)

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

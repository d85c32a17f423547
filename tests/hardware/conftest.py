"""The options through which `python -m benchmarks.visit` builds these tests' programs ahead, and rehearses them."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from benchmarks.gpu import NoGpu, gpu_architecture
from tests.support import CLANGPASS, FLAGS, run


def pytest_addoption(parser):
    parser.addoption("--built", type=Path, help="keep the programs here, and use those that are here already")
    parser.addoption("--arch", help="build for this, and not for this machine's GPU")
    parser.addoption("--build-only", action="store_true")
    parser.addoption("--emulated", action="store_true")


@pytest.fixture(scope="session")
def gpu_flags(pytestconfig):
    try:
        return [f"-arch={pytestconfig.getoption('arch', None) or gpu_architecture()}", *FLAGS[1:]]
    except NoGpu as error:
        pytest.skip(f"no usable GPU: {error}")


@pytest.fixture
def built(pytestconfig, tmp_path):
    """`built(name, build)` gives a folder that `build` has filled."""

    def get(name, build):
        folder = (pytestconfig.getoption("built", None) or tmp_path) / name
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                (partial := Path(scratch, name)).mkdir()
                build(partial)
                with suppress(OSError):  # another worker was faster
                    partial.rename(folder)
        return folder

    return get


@pytest.fixture
def on_gpu(pytestconfig):
    emulator = [CLANGPASS, "emulate"] if pytestconfig.getoption("emulated", False) else []

    def launch(command, **options):
        if pytestconfig.getoption("build_only", False):
            pytest.skip("built")
        return run([*emulator, *command], timeout=120, **options)

    return launch

from functools import cache
from pathlib import Path

import pytest

from ir_features.emulator import run_program
from tests import support

PROGRAMS = Path(__file__).parent / "programs"
HAZARDS = Path(__file__).parents[2] / "cases" / "hazards"


@pytest.fixture(scope="session")
def plain_nvcc():
    """The real compiler, with the shared check.h in reach. The disabled wrapper only finds it."""

    def run(*arguments):
        support.run([support.WRAPPER, "-std=c++17", "-w", "-I", HAZARDS, *arguments], cwd=PROGRAMS, disable=1)

    return run


@pytest.fixture(scope="session")
def program(plain_nvcc, tmp_path_factory):
    """Builds sources in programs/ once for each set of arguments."""

    @cache
    def build(*arguments, arch="-arch=sm_90", runtime="shared"):
        executable = tmp_path_factory.mktemp("program") / "program"
        plain_nvcc(*arch.split(), "-cudart", runtime, *arguments, "-o", executable)
        return executable

    return build


@pytest.fixture(scope="session")
def emulate():
    def run(*command, **options):
        return run_program(command, capture_output=True, timeout=120, **options)

    return run


@pytest.fixture(scope="session")
def expect_pass(emulate):
    def run(*command, **options):
        result = emulate(*command, **options)
        assert (result.returncode, result.stdout.splitlines()[-1:], result.fault) == (0, ["PASS"], None), (
            result.stdout + result.stderr
        )
        return result

    return run

import shutil
from pathlib import Path

import pytest

from tests.constant_model import export_constant
from tests.runtime_hook.mocked import build_runtime
from tests.support import CLANGPASS, WRAPPER, environment, run

PROGRAMS = Path(__file__).parent / "programs"
DRIVER_CALLS = ("cuDriverGetVersion", "cuInit", "cuDeviceGet", "cuDeviceGetName", "cuDeviceGetAttribute")


class Scripted:
    """`programs/scripted.cu` on the mock runtime, built once for tuning. `replay` stands in for that build."""

    def __init__(self, folder):
        self.runtime = build_runtime(folder)
        self.program = folder / "scripted"
        idle = "".join(f"int {name}() {{ return 0; }}" for name in DRIVER_CALLS)
        (folder / "driver.c").write_text(idle + "int cuDeviceGetCount(int* n) { *n = 1; return 0; }")
        run(["gcc", "-shared", "-fPIC", folder / "driver.c", "-o", folder / "libcuda.so.1"])
        self.variables = {"MOCK_DEVICES": "132", "LD_LIBRARY_PATH": folder, "tune_seed": 1}
        self.model = folder / "model.onnx"
        export_constant(self.model, {"block:2": 1.5, "thread:2": 1.08, "thread:2,block:2": 1.07, "block:4": 1.06})
        keep_notes = f'cp -r "$CLANGPASS_TUNE_NOTES" {folder}/notes'
        run([CLANGPASS, "tune", "build", "--build", f"{self.compile(self.program)} && {keep_notes}"], cwd=folder)
        self.replay = f'cp {folder}/notes/* "$CLANGPASS_TUNE_NOTES"'

    def compile(self, program):
        flags = f"-arch=sm_90 -cudart=none --no-device-link -o {program}"
        return f"CLANGPASS_MODEL={self.model} {WRAPPER} {flags} {PROGRAMS}/scripted.cu {self.runtime}"

    def run(self, times, *settings, **variables):
        return run([self.program, *settings], check=False, tune_dir=times, **self.variables | variables)

    def tune_command(self, settings, *options):
        return [CLANGPASS, "tune", "--build", self.replay, *options, "--", str(self.program), *settings.split()]

    def tune(self, folder, settings, *options, check=True):
        return run(self.tune_command(settings, *options), cwd=folder, check=check, **self.variables)

    @property
    def environment(self):
        return environment(**self.variables)


@pytest.fixture(scope="session")
def scripted(tmp_path_factory):
    return Scripted(tmp_path_factory.mktemp("scripted"))


@pytest.fixture
def relax(tmp_path):
    return Path(shutil.copy(PROGRAMS / "relax.cu", tmp_path))

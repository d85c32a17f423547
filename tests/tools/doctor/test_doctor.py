"""`clangpass doctor` finds what is broken, and says how to mend it."""

import json

import pytest

from clangpass.tools.doctor.devices import Driver, device_findings
from tests.driver.programs import write
from tests.support import CLANGPASS, run

DRIVER = """#include <string.h>
int cuInit() { return 0; }
int cuDriverGetVersion(int* version) { *version = 12040; return 0; }
int cuDeviceGetCount(int* count) { *count = 1; return 0; }
int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char* name, int length, int device) { strcpy(name, "Mock 3090"); return 0; }
int cuDeviceGetAttribute(int* value, int which, int device) { *value = which == 75 ? 8 : 6; return 0; }
"""


def doctor(folder, *flags, **variables):
    done = run([CLANGPASS, "doctor", "--json", "--", *flags], cwd=folder, check=False, **variables)
    return done.returncode, {each["subject"]: each for each in json.loads(done.stdout)["checks"]}


def test_a_sound_installation(tmp_path):
    lines = run([CLANGPASS, "doctor"], cwd=tmp_path).stdout.splitlines()
    passed = {line[9:23].strip() for line in lines if line.startswith("ok")}
    assert passed >= {"host compiler", "libclang", "model", "settings", "cache", "compile"}
    assert list(tmp_path.iterdir()) == []


def test_several_faults_are_named_at_once(tmp_path):
    write(tmp_path, {"broken/clang/__init__.py": "import os; os.abort()", "m.onnx": "damaged", "file": ""})
    variables = {"PYTHONPATH": tmp_path / "broken", "model": "m.onnx", "cache_dir": "file/cache"}
    status, found = doctor(tmp_path, "-ccbin", "no-such-g++", **variables)
    expected = {"host compiler": "cannot find no-such-g++", "libclang": "crashed", "model": "damaged", "cache": "write"}
    assert (status, found["compile"]["status"]) == (1, "skipped")
    assert all(text in found[subject]["text"] and found[subject]["remedy"] for subject, text in expected.items())


def test_no_toolkit_and_a_bad_configuration(tmp_path):
    status, found = doctor(write(tmp_path, {"clangpass.toml": "modle = 1"}), nvcc="/no/nvcc")
    assert (status, found["toolkit"]["status"]) == (1, "problem")
    assert "clangpass.toml:1: unknown key 'modle'" in found["settings"]["text"]


def test_a_driver_that_is_too_old(tmp_path):
    run(["gcc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"], cwd=write(tmp_path, {"driver.c": DRIVER}))
    status, found = doctor(tmp_path, LD_LIBRARY_PATH=tmp_path)
    assert (status, found["driver"]["remedy"]) == (1, "install driver 580 or later, or build with a CUDA 12 toolkit")
    assert found["GPU"]["text"].startswith("Mock 3090, sm_86")
    assert (found["compile"]["status"], found["run"]["status"]) == ("ok", "problem")


@pytest.mark.parametrize(
    ("driver", "statuses"),
    [
        (Driver((13, 0), 0, [("H100", 90)] * 2), ["ok", "ok"]),
        (Driver((12, 2), 0, [("V100", 70)]), ["warning", "ok"]),
        (Driver((12, 9), 803, []), ["ok", "warning"]),
        (Driver((12, 9), 100, []), ["ok", "skipped"]),
    ],
)
def test_drivers_and_gpus(driver, statuses):
    assert [each.status for each in device_findings(driver, (12, 9))] == statuses

"""No command starts a dependency's telemetry. These run without a network, so a failure sends nothing either."""

import os
import subprocess
import sys
import time

import pytest

from tests.driver.programs import KERNEL
from tests.driver.tools import needs
from tests.support import WRAPPER, environment

OFFLINE = ["unshare", "--map-root-user", "--net"]
pytestmark = needs("unshare")


def files_left_by(command, folder):
    if subprocess.run([*OFFLINE, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace")
    (home := folder / "home").mkdir()
    kept = {name: value for name, value in environment().items() if not name.startswith(("ORT_", "XDG_"))}
    subprocess.run([*OFFLINE, *command], cwd=folder, env=kept | {"HOME": home, "TMPDIR": home}, check=True)
    return [name for _, _, names in os.walk(home) for name in names]


def test_a_compile_that_asks_the_model_leaves_nothing_in_the_home_folder(tmp_path):
    (tmp_path / "a.cu").write_text(f"{KERNEL}\nlong not_in_the_cache = {time.time_ns()};")
    assert files_left_by([WRAPPER, "-arch=sm_90", "-c", "a.cu"], tmp_path) == []


def test_programs_that_we_start_do_not_inherit_the_switch(tmp_path):
    script = "import os, predictor.traffic; exit(os.system('env | grep ^ORT_') == 0)"
    assert files_left_by([sys.executable, "-c", script], tmp_path) == []

"""SIGKILL gives the wrapper no chance to clean up, and still nothing is left waiting."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.driver.programs import KERNEL, write
from tests.driver.test_failures import in_session
from tests.driver.tools import CLANG, clang_flags, needs
from tests.support import CLANGPASS, environment

STUCK_WORKER = "import os, time; open('pid', 'w').write(str(os.getpid())); os.rename('pid', 'reached'); time.sleep(600)"
LATE_SHIM = '#!/bin/sh\ncase "$*" in *cpp1.ii*) touch reached; until [ -e killed ]; do sleep 0.1; done; exit;; esac\n'


def within(seconds, condition):
    deadline = time.monotonic() + seconds
    while not (is_met := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return is_met


def running(session):
    """Orphans that have ended may wait long to be reaped."""
    found = []
    for process in in_session(session):
        with suppress(OSError):
            found += filter(None, [Path("/proc", process, "cmdline").read_bytes()[:80]])
    return found


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*command, **variables):
        variables = environment(TMPDIR=tmp_path, force="block:4", **variables)
        words = [CLANGPASS, *command, "-c", "a.cu"]
        started.append(subprocess.Popen(words, cwd=tmp_path, env=variables, start_new_session=True))
        return started[-1]

    yield start
    with suppress(ProcessLookupError):
        os.killpg(started[0].pid, signal.SIGKILL)


@pytest.mark.parametrize("victim", ["wrapper", "worker"])
def test_while_the_shim_waits_for_the_worker(victim, start, tmp_path):
    write(tmp_path, {"a.cu": KERNEL.replace("twice", "never_cached"), "clang/__init__.py": STUCK_WORKER})
    wrapper = start("nvcc", PYTHONPATH=tmp_path)
    assert within(120, (tmp_path / "reached").exists)
    os.kill(wrapper.pid if victim == "wrapper" else int((tmp_path / "reached").read_text()), signal.SIGKILL)
    assert wrapper.wait(60) != 0
    assert within(15, lambda: not running(wrapper.pid)), running(wrapper.pid)


def test_before_the_shim_calls_the_worker(start, tmp_path):
    write(tmp_path, {"a.cu": KERNEL, "g++": f'{LATE_SHIM}exec g++ "$@"\n'})
    (tmp_path / "g++").chmod(0o755)
    wrapper = start("nvcc", "-ccbin", "./g++")
    assert within(120, (tmp_path / "reached").exists)
    wrapper.kill()
    wrapper.wait()
    (tmp_path / "killed").touch()
    assert within(15, lambda: not running(wrapper.pid)), running(wrapper.pid)


@needs(CLANG)
def test_while_one_of_clangs_jobs_runs(start, tmp_path):
    os.mkfifo(write(tmp_path, {"a.cu": '#include "endless.h"\n'}) / "endless.h")
    wrapper = start(CLANG, *clang_flags(), "--cuda-gpu-arch=sm_90")
    assert within(120, lambda: any(b"\0-cc1\0" in each for each in running(wrapper.pid)))
    wrapper.kill()
    wrapper.wait()
    assert within(15, lambda: not running(wrapper.pid)), running(wrapper.pid)

"""The wrapper's own troubles never break a build, and an interrupted one leaves nothing behind."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import CASES, FLAGS, WRAPPER, emulate, environment, run, variants_run

SAXPY = CASES / "speed" / "saxpy_float.cu"


def broken_libclang(folder, code):
    (folder / "clang").mkdir()
    (folder / "clang" / "__init__.py").write_text(code)
    return {"PYTHONPATH": folder}


@pytest.mark.parametrize(
    ("code", "cause"),
    [("raise OSError('no\\nlibrary')", "OSError: no library"), ("import os; os.abort()", "the analysis crashed")],
)
def test_an_internal_failure_warns_in_one_line_and_builds_the_original(code, cause, tmp_path):
    broken = broken_libclang(tmp_path, code)
    done = run([WRAPPER, *FLAGS, SAXPY], cwd=tmp_path, force="block:4", strict=0, **broken)
    assert done.stderr == f"clangpass: warning: {SAXPY}: building the original kernels: {cause}\n"
    assert variants_run(emulate(tmp_path / "a.out")) == [None]


def test_a_damaged_model_is_named_and_fails_only_a_strict_build(tmp_path):
    (tmp_path / "model.onnx").write_text("not a model")
    lenient = run([WRAPPER, "-c", SAXPY], cwd=tmp_path, model="model.onnx", strict=0)
    assert "warning" in lenient.stderr
    assert "cannot use the model model.onnx: it is damaged" in lenient.stderr
    (tmp_path / "saxpy_float.o").unlink()
    strict = run([WRAPPER, "-c", SAXPY], cwd=tmp_path, model="model.onnx", check=False)
    assert strict.returncode == 1
    assert "clangpass: error:" in strict.stderr
    assert not (tmp_path / "saxpy_float.o").exists()


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"force": "thread:3"}, "CLANGPASS_FORCE: bad variant 'thread:3': factors are 1, 2, 4, 8 and 16"),
        ({"nvcc": "/no/such/nvcc"}, "CLANGPASS_NVCC names /no/such/nvcc, which is not an executable file"),
    ],
)
def test_a_bad_setting_is_named(variables, message, tmp_path):
    done = run([WRAPPER, "-c", SAXPY], cwd=tmp_path, check=False, **variables)
    assert (done.returncode, done.stderr) == (2, f"clangpass: error: {message}\n")


@pytest.mark.parametrize("is_script", [False, True])
def test_standing_in_for_nvcc_on_the_path_finds_the_real_one(is_script, tmp_path):
    stand_in = tmp_path / "nvcc"
    if is_script:
        stand_in.write_text(f'#!/bin/sh\nexec {WRAPPER} "$@"\n')
        stand_in.chmod(0o755)
    else:
        stand_in.symlink_to(WRAPPER)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    done = run(["nvcc", "-c", SAXPY], cwd=tmp_path, PATH=path, force="block:4", log=1)
    assert done.stderr == f"clangpass: {SAXPY}:5: kernel 'saxpy' coarsened as block:4: forced\n"


def in_session(session):
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        try:
            found += [status.parent.name] if int(status.read_text().rpartition(")")[2].split()[3]) == session else []
        except OSError:
            continue
    return found


@pytest.mark.parametrize(("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill)])
def test_an_interrupt_leaves_no_files_or_children(number, send, tmp_path):
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    compiler = tmp_path / "g++"
    compiler.write_text('#!/bin/sh\ncase "$*" in *cudafe1.cpp*) touch reached; sleep 600;; esac\nexec g++ "$@"\n')
    compiler.chmod(0o755)
    process = subprocess.Popen(
        [WRAPPER, "-ccbin", compiler, "-c", SAXPY],
        cwd=tmp_path,
        env=environment(TMPDIR=scratch, force="block:4"),
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "reached").exists() and process.poll() is None:
        time.sleep(0.05)
    assert len(in_session(process.pid)) > 3
    send(process.pid, number)
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"", -number)
    assert in_session(process.pid) == []
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["g++", "reached", "tmp"]

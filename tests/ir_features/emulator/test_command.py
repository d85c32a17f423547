"""`clangpass emulate`: which programs it takes, which GPU it is, and how it exits."""

import json
import os
import signal
import subprocess
import sys

import pytest

from clangpass.commands.emulate import main
from clangpass.support.errors import UsageError

TWO_TARGETS = "-gencode=arch=compute_80,code=compute_80 -gencode=arch=compute_89,code=[sm_89,compute_89] --no-compress"


def test_arguments_output_and_status_are_the_programs(program, capfd):
    assert main([str(program("report.cu")), "--order", "two words"]) == 2
    assert capfd.readouterr() == ("sm_90 132 2048 32\nimage 900\ncudaSuccess\n--order\ntwo words\n", "")


def test_a_killed_program_gives_the_shells_status_and_keeps_its_counts(program, tmp_path):
    counts = tmp_path / "counts.json"
    assert main(["--counts", str(counts), str(program("report.cu")), "crash"]) == 128 + signal.SIGKILL
    written = json.loads(counts.read_text())
    assert (written["format"], written["gpu"]) == (1, "sm_90")
    assert [launch["kernel"] for launch in written["launches"]] == ["_Z11print_imagev"]


@pytest.mark.parametrize(
    ("arch", "gpu", "output"),
    [
        ("", None, "sm_90 132 2048 32\nimage 750\ncudaSuccess\n"),
        ("", "sm_75", "sm_75 40 1024 16\nimage 750\ncudaSuccess\n"),
        (TWO_TARGETS, None, "sm_89 128 1536 24\nimage 890\ncudaSuccess\n"),
        (TWO_TARGETS, "sm_86", "sm_86 82 1536 16\nimage 800\ncudaSuccess\n"),
        (TWO_TARGETS, "sm_120", "sm_120 170 1536 24\nimage 890\ncudaSuccess\n"),
        (TWO_TARGETS, "sm_75", "sm_75 40 1024 16\ncudaErrorNoKernelImageForDevice\n"),
    ],
)
def test_the_gpu_runs_the_newest_image_that_it_can(program, emulate, arch, gpu, output):
    assert emulate(program("report.cu", arch=arch), gpu=gpu).stdout == output


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        ({"runtime": "static"}, "does not use the shared CUDA runtime"),
        ({"arch": "-gencode=arch=compute_90,code=sm_90"}, "holds no PTX"),
    ],
)
def test_other_builds_are_told_the_setting(program, build, cause):
    with pytest.raises(UsageError, match=f"{cause}.*CLANGPASS_EMULATE=1"):
        main([str(program("report.cu", **build))])


def test_bad_input_names_its_cause(program, tmp_path):
    built, script, text = str(program("report.cu")), tmp_path / "script", tmp_path / "text"
    text.touch()
    script.write_text("#!/bin/sh\n")
    script.chmod(0o755)
    for arguments, cause in [
        ([], "no program"),
        ([str(tmp_path / "absent")], "no such program"),
        (["env", "A=1", built], "set its variables in front of `clangpass`"),
        (["A=1", built], "set its variables in front of `clangpass`"),
        (["nice", built], "nice has no CUDA code"),
        ([str(text)], "not executable"),
        ([str(script)], "not a 64-bit little-endian ELF.*CLANGPASS_EMULATE=1"),
        (["--gpu", "sm_12", built], "'sm_12' is not a GPU.*sm_90"),
        (["--counts", str(tmp_path / "absent" / "counts.json"), built], "No such file.*counts.json"),
    ]:
        with pytest.raises(UsageError, match=cause):
            main(arguments)


def test_the_programs_own_environment_does_not_matter(program, emulate):
    built = program("report.cu")
    run = emulate(built.name, cwd=built.parent, env={"PYTHONHOME": "/absent"}, count=True)
    assert (run.returncode, run.stderr, len(run.launches)) == (0, "", 1)


def test_processes_that_start_together_share_a_new_cache(program, tmp_path):
    cache = tmp_path / "new cache"
    command = [sys.executable, "-m", "clangpass", "emulate", program("report.cu")]
    environment = os.environ | {"CLANGPASS_CACHE_DIR": str(cache)}
    processes = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert all("image 900" in process.communicate()[0] for process in processes)
    assert len(list(cache.glob("emulator/*.so"))) == len(list(cache.glob("emulator/kernels/*/*"))) == 1

"""The example builds through its own Makefile, from the checkout and from an installed package."""

import os
import shutil
import sys

import pytest

from tests.support import CASES, ROOT, WRAPPER, emulate, run, variants_run


def build_example(folder, wrapper, **variables):
    shutil.copytree(ROOT / "examples" / "denoise", folder)
    done = run(["make", "-B", f"NVCC={wrapper}"], cwd=folder, emulate=1, log=1, **variables)
    assert "kernel 'accumulate' coarsened as" in done.stderr
    return folder / "denoise"


def test_the_example_coarsens_the_large_image_and_not_the_thumbnail(tmp_path):
    ran = variants_run(emulate(build_example(tmp_path / "example", WRAPPER)))
    assert ran[:4] == [None] * 4
    assert None not in ran[4:6]
    assert ran[-1] is None  # the maximum has few blocks, and long loops


@pytest.mark.full
def test_the_extra_cuda_is_a_whole_toolkit(tmp_path):
    run([sys.executable, "-m", "venv", tmp_path / "venv"])
    binaries = tmp_path / "venv" / "bin"
    run([binaries / "pip", "install", f"{ROOT}[cuda]"])
    (nvcc,) = (tmp_path / "venv").glob("lib/*/site-packages/nvidia/cu13/bin/nvcc")
    for emulates, flags in ((0, []), (1, []), (1, ["-rdc=true"])):
        command = [binaries / "clangpass-nvcc", *flags, CASES / "speed" / "saxpy_float.cu"]
        run(command, cwd=tmp_path, nvcc=nvcc, force="block:4", emulate=emulates)
    done = run([binaries / "clangpass", "emulate", "./a.out"], cwd=tmp_path, nvcc=nvcc, log=1)
    assert (done.stdout, "ran block:4" in done.stderr) == ("PASS\n", True)


@pytest.mark.full
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_in_a_new_environment(origin, tmp_path):
    """The git URL installs what is committed."""
    run([sys.executable, "-m", "venv", tmp_path / "venv"])
    binaries = tmp_path / "venv" / "bin"
    package = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT])
        (package,) = tmp_path.glob("*.whl")
    run([binaries / "pip", "install", package])
    path = f"{binaries}{os.pathsep}{os.environ['PATH']}"
    program = build_example(tmp_path / "example", "clangpass-nvcc", PATH=path)
    done = run([binaries / "clangpass", "emulate", program], cwd=tmp_path, log=1)
    assert (done.stdout, "the model estimates a gain" in done.stderr) == ("PASS\n", True)
    folder = run([binaries / "clangpass", "--cmake-dir"], cwd=tmp_path).stdout.strip()
    (tmp_path / "show.cmake").write_text(
        f'include("{folder}/clangpass-toolchain.cmake")\nmessage(${{CMAKE_CUDA_COMPILER_LAUNCHER}})'
    )
    assert run(["cmake", "-P", tmp_path / "show.cmake"]).stderr.strip() == str(binaries / "clangpass")

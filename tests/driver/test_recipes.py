"""The recipes of docs/guide/builds.md for Meson and PyTorch, as they stand there."""

import os
import re
import sys

from ir_features.emulator.toolkit import find_toolkit
from tests.driver.programs import KERNEL, verdicts, write, write_program
from tests.support import CLANGPASS, ROOT, emulate, run, variants_run

PAGE = (ROOT / "docs/guide/builds.md").read_text()
PATH = f"{os.path.dirname(CLANGPASS)}{os.pathsep}{os.environ['PATH']}"
SETUP = """
import sys
import torch
from setuptools import setup
from torch.utils import cpp_extension

# A PyTorch without CUDA has no libraries to link, and knows no toolkit.
cpp_extension.CUDA_HOME, torch.version.cuda = sys.argv.pop(1), "13.0"
extension = cpp_extension.CUDAExtension("demo", ["twice.cu"])
extension.libraries = []
setup(name="demo", ext_modules=[extension], cmdclass={"build_ext": cpp_extension.BuildExtension})
"""


def recipe(heading):
    return re.search(rf"## {heading}\n.*?```sh\n(.*?)```", PAGE, re.DOTALL)[1]


def test_meson(tmp_path):
    project = """project('demo', 'cuda', 'cpp')
executable('demo', 'main.cu', 'twice.cu', cuda_args: '-arch=sm_90', link_args: '-arch=sm_90')
"""
    write(write_program(tmp_path), {"meson.build": project})
    run(["sh", "-ec", recipe("Meson")], cwd=tmp_path, PATH=PATH, force="block:4", emulate=1)
    assert variants_run(emulate(tmp_path / "build" / "demo")) == ["block4", "block4"]


def test_a_pytorch_extension(tmp_path):
    home = find_toolkit().include.resolve()
    home = next(each for each in home.parents if (each / "bin" / "nvcc").exists())
    write(tmp_path, {"setup.py": SETUP, "twice.cu": "#include <c10/util/Half.h>\n" + KERNEL})
    variable = recipe("PyTorch extensions").split()[0]
    command = ["env", variable, sys.executable, "setup.py", home, "build_ext", "--inplace"]
    done = run(command, cwd=tmp_path, PATH=PATH, TORCH_CUDA_ARCH_LIST="9.0", log=1)
    assert ":" in verdicts(done.stdout + done.stderr)["twice"]
    assert b"twice_clangpass_" in next(tmp_path.glob("demo*.so")).read_bytes()

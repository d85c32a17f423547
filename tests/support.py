"""Builds CUDA programs with the real nvcc, and runs them on the emulator."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from ir_features.emulator import run_program

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "cases"
CLANGPASS = str(Path(sys.executable).parent / "clangpass")
WRAPPER = f"{CLANGPASS}-nvcc"
FLAGS = ["-arch=sm_90", "-std=c++17", "-cudart", "shared", f"-I{CASES / 'hazards'}"]

_TWIN = re.compile(
    r"_clangpass_(?:\d+_)?((?:(?:thread|block)(?:16|[1248])(?:x(?:16|[1248]))?_?)+(?:strided|adjacent|loop)?(?:_?remap)?|remap)"
)


def environment(**variables):
    """`force="block:4"` sets CLANGPASS_FORCE; names in capitals are taken as they are."""
    kept = ("CLANGPASS_CACHE_DIR", "CLANGPASS_NVCC")
    base = {name: value for name, value in os.environ.items() if not name.startswith("CLANGPASS_") or name in kept}
    named = {name if name.isupper() else f"CLANGPASS_{name.upper()}": str(value) for name, value in variables.items()}
    return {**base, "CLANGPASS_STRICT": "1", **named}


def run(command, cwd=None, check=True, timeout=600, **variables):
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=environment(**variables), capture_output=True, text=True, timeout=timeout)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def build(folder, sources, *flags, sm_90=True, **variables):
    """`sources` is CUDA text, or a list of files. The build must be silent."""
    if isinstance(sources, str):
        (folder / "program.cu").write_text(sources)
        sources = [folder / "program.cu"]
    done = run([WRAPPER, *(FLAGS if sm_90 else FLAGS[1:]), *flags, *sources, "-o", folder / "program"], **variables)
    assert done.stdout + done.stderr == ""
    return folder / "program"


def emulate(program, *arguments, order="forward", gpu=None, **variables):
    """Runs a program that must pass."""
    done = run_program(
        [str(program), *arguments],
        order=order,
        gpu=gpu,
        count=True,
        capture_output=True,
        timeout=300,
        env=environment(**variables),
    )
    assert (done.fault, done.returncode) == (None, 0), f"{done.stdout}{done.stderr}"
    assert "PASS" in done.stdout
    return done


def variant_of(launch):
    """As part of a name, such as `block4`. None for an original."""
    match = _TWIN.search(launch["kernel"])
    return match and match[1]


def variants_run(done):
    return [variant_of(launch) for launch in done.launches]


def analyze(folder, text, *flags, **variables):
    """Each kernel's entry, by name."""
    (folder / "kernels.cu").write_text(text)
    done = run([CLANGPASS, "analyze", "--json", "kernels.cu", "--", *flags], cwd=folder, **variables)
    return {kernel["name"]: kernel for kernel in json.loads(done.stdout)["kernels"]}

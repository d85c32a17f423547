import json
import secrets
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from clangpass.tools.harness.harness import Fill
from tests.training.measure.campaign.bundles import array, launch_of, pack
from training.measure.campaign.bundle import Kernel, Twin
from training.measure.campaign.running.compiling import Compiler
from training.measure.timer.deadline import Deadline
from training.measure.timer.process import LOCKS


@pytest.fixture(scope="session")
def timer_program(tmp_path_factory):
    return Compiler(tmp_path_factory.mktemp("timer"), Deadline(600)).timer(90, is_emulated=True)


@pytest.fixture
def built_timer(timer_program, monkeypatch):
    monkeypatch.setattr(Compiler, "timer", lambda *_, **__: timer_program)


class Scripted:
    def __init__(self, folder):
        self.folder, self.out, self.notes_file = folder, folder / "results.jsonl", folder / "notes"

    def bundle(self, behaviours):
        """Kernel i has the hash `ki`."""
        launches = tuple(launch_of([array("p")], {"p[]": Fill()}, key=key, can_repeat=True) for key in "ab")
        twins = tuple(Twin(each, each, False) for each in ("thread:2", "block:2"))
        kernels = [Kernel(f"k{i}", "original", twins, 0, (), launches) for i in range(len(behaviours))]
        texts = {kernel.hash: each.encode() for kernel, each in zip(kernels, behaviours, strict=True)}
        return pack(self.folder / "bundle.pyz", kernels, lambda kernel: texts[kernel.hash])

    def notes(self, topic):
        lines = self.notes_file.read_text().splitlines() if self.notes_file.exists() else []
        return [rest for first, *rest in map(json.loads, lines) if first == topic]


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    """A machine whose nvcc and GPU are scripted.py."""
    machine, nvcc, uuid = Scripted(tmp_path), tmp_path / "nvcc", f"test-{secrets.token_hex(8)}"
    nvcc.write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{Path(__file__).with_name("scripted.py")}" "$@"\n')
    nvcc.chmod(0o755)
    variables = {
        "CLANGPASS_NVCC": nvcc,
        "SCRIPTED_NOTES": machine.notes_file,
        "SCRIPTED_UUID": uuid,
        "TMPDIR": tmp_path,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    yield machine
    with suppress(FileNotFoundError):
        (LOCKS / f"clangpass-gpu-{uuid}").rmdir()

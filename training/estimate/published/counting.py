"""Counts the published launches on the emulator. The records are kept, so that a fit needs no compiler."""

import json
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from clangpass.support.files import write_atomically
from ir_features.emulator import run_program
from training.errors import TrainingError
from training.kernels.compiler import compile_file, environment
from training.kernels.counting import ARCHITECTURE

Record = dict[str, Any]

_KERNELS = Path(__file__).with_name("kernels")
_RECORDS = Path(__file__).with_name("counts.jsonl")
_SETTINGS = {"CLANGPASS_DISABLE": "1"}


def count(launches: Iterable[str], report: Callable[[str], None]) -> dict[str, Record]:
    """As in the training corpus, the counts and registers of one architecture serve all cards."""
    records = {}
    with tempfile.TemporaryDirectory() as folder:
        for launch in sorted(set(launches)):
            name, *arguments = launch.split()
            program = Path(folder, name)
            if not program.exists():
                report(f"counting {name}.cu")
                flags = [f"-arch={ARCHITECTURE}", "-cudart", "shared"]
                compile_file(_KERNELS / f"{name}.cu", program, flags, _SETTINGS)
            records[launch] = _sample([str(program), *arguments], launch)
    return records


def _sample(command: list[str], launch: str) -> Record:
    run = run_program(command, gpu=ARCHITECTURE, sample=True, capture_output=True, env=environment(_SETTINGS))
    if run.returncode != 0 or len(run.launches) != 1:
        raise TrainingError(f"'{launch}' could not be counted: {run.stderr.strip() or 'it names no launch'}")
    if doubt := run.launches[0]["doubt"]:
        raise TrainingError(f"'{launch}' could not be counted: {doubt}")
    return {key: value for key, value in run.launches[0].items() if key not in ("kernel", "doubt")}


def save_records(records: dict[str, Record]) -> None:
    lines = (json.dumps(each, separators=(",", ":")) + "\n" for each in records.items())
    write_atomically(_RECORDS, "".join(lines).encode())


def load_records() -> dict[str, Record]:
    return dict(map(json.loads, _RECORDS.read_text().splitlines()))

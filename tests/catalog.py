"""The self-checking programs under cases/. Each is a `.cu` file, or a folder of them."""

import re

from tests.support import CASES


def _cases(*folders):
    paths = sorted(path for folder in folders for path in (CASES / folder).iterdir())
    return {path.stem: path for path in paths if path.suffix == ".cu" or (path / "main.cu").exists()}


HAZARDS = _cases("hazards", "speed")
PITFALLS = _cases("pitfalls")
COMPARED = _cases("compared")
ALL = HAZARDS | PITFALLS | COMPARED
# The first launches nothing, and the emulator has no device-side launches.
ONLY_BUILT = ["ordinary_loops_that_do_not_wait", "child_kernel_on_local_lambda"]
MORE_VARIANTS = [
    "thread:2",
    "thread:8",
    "thread:16",
    "block:2",
    "block:16",
    "thread:2x2",
    "block:1x4",
    "thread:4,block:2",
    "thread:2x4,block:4x2",
    "thread:4,adjacent",
    "block:8,strided",
    "thread:4,block:2,loop",
    "thread:16x4,block:2",
]


def sources(name):
    path = ALL[name]
    return sorted(path.glob("*.cu")) if path.is_dir() else [path]


def header(name, key):
    path = ALL[name]
    text = (path / "main.cu" if path.is_dir() else path).read_text(errors="replace")
    match = re.search(rf"^// {key}: (.*)", text, re.MULTILINE)
    return match[1].split() if match else []

"""The C++ that goes into a user's program."""

from pathlib import Path

DEVICE_HEADER = Path(__file__).parent / "copies.cuh"
WIDE_HEADER = Path(__file__).parent / "wide.cuh"
LAUNCH_HEADERS = [Path(__file__).parent / name for name in ("tables.h", "devices.h", "choice.h", "launch.h")]


def launch_code() -> str:
    return "\n".join(each.read_text() for each in LAUNCH_HEADERS)

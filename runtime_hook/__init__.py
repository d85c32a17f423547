"""The C++ that goes into a user's program."""

from pathlib import Path

DEVICE_HEADER = Path(__file__).parent / "copies.cuh"
WIDE_HEADER = Path(__file__).parent / "wide.cuh"
LAUNCH_HEADER = Path(__file__).parent / "launch.h"

"""Signatures and launches from the JSON values that `asdict` gives. The file that holds them has the format version."""

from dataclasses import astuple
from typing import Any

from clangpass.support.errors import UsageError
from clangpass.tools.harness.harness import Fill
from clangpass.tools.harness.layout import Signature
from training.decoding import decoded
from training.kernels.launches.timed import TimingLaunch


def signature_from_json(record: Any) -> Signature:
    try:
        return decoded(Signature, record)
    except ValueError as error:
        raise UsageError(f"the record of a signature is damaged: {error}") from None


def timing_launch_from_json(record: Any) -> TimingLaunch:
    """The types allow formulas, which a launch no longer has."""
    try:
        timed = decoded(TimingLaunch, record)
        launch = timed.launch
        sizes = (each for buffer in launch.buffers.values() for each in astuple(buffer) if each is not None)
        for count in (*launch.grid, *launch.block, launch.shared_bytes, *sizes):
            if type(count) is not int or count < 0:
                raise ValueError(f"{count!r} is not a count")
        for value in launch.values.values():
            for number in astuple(value)[1:] if isinstance(value, Fill) else [value]:
                if isinstance(number, str):
                    raise ValueError(f"{number!r} is not a number")
    except ValueError as error:
        raise UsageError(f"the record of a launch is damaged: {error}") from None
    return timed

"""One handler for each PTX instruction. Importing a module enters its handlers in the table."""

from ir_features.lift.instructions import (  # noqa: F401
    asynchronous,
    atomics,
    bits,
    calls,
    compare,
    control,
    convert,
    floating,
    half,
    images,
    integer,
    memory,
    move,
    packed,
    synchronise,
)
from ir_features.lift.instructions.table import find_handler

__all__ = ["find_handler"]

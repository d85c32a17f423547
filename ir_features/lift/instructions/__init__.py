"""One handler for each PTX instruction. Importing a module enters its handlers in the table."""

from ir_features.lift.instructions import (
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

__all__ = [
    "asynchronous",
    "atomics",
    "bits",
    "calls",
    "compare",
    "control",
    "convert",
    "find_handler",
    "floating",
    "half",
    "images",
    "integer",
    "memory",
    "move",
    "packed",
    "synchronise",
]

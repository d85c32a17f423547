"""What the functions of one lifted kernel share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ir_features.lift.layout import SharedLayout
from ir_features.lift.program import Program
from ir_features.ptx import Instruction


@dataclass
class Unit:
    program: Program
    shared: SharedLayout
    counting: bool
    for_trials: bool  # see emulator/runtime/trials/trial.h
    declarations: dict[str, str] = field(default_factory=dict)
    sites: list[str] = field(default_factory=list)  # the instructions that the runtime may have to name
    basic_blocks: list[list[Instruction]] = field(default_factory=list)  # when counting
    block_files: list[Mapping[int, str]] = field(default_factory=list)  # what their locations refer to
    image_accesses: list[str] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)

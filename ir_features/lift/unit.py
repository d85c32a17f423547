"""What the functions of one lifted kernel share."""

from dataclasses import dataclass, field

from ir_features.lift.layout import SharedLayout
from ir_features.lift.program import Program


@dataclass
class Unit:
    program: Program
    shared: SharedLayout
    counting: bool
    for_trials: bool  # see emulator/runtime/trials/trial.h
    declarations: dict[str, str] = field(default_factory=dict)
    sites: list[str] = field(default_factory=list)  # the instructions that the runtime may have to name
    block_classes: list[list[int]] = field(default_factory=list)  # when counting: each basic block's instructions
    image_accesses: list[str] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)

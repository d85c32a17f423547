"""Lifts a kernel to one LLVM module."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from ir_features.lift.builder import string_constant
from ir_features.lift.classes import CLASSES, instruction_class
from ir_features.lift.function import lift_function
from ir_features.lift.layout import SharedLayout
from ir_features.lift.program import LinkedFunction, Program
from ir_features.lift.unit import Unit
from ir_features.ptx import Instruction


@dataclass(frozen=True)
class LiftedKernel:
    ir: str  # defines `kernel_entry(thread, parameters)`, which runs one thread
    static_shared_bytes: int
    unsupported: list[str]  # the instructions that were lifted to a call of `ptx_unsupported`
    image_accesses: list[str]  # those that use a texture or a surface
    basic_blocks: list[list[Instruction]]  # when counting, in the order of their counters


def lift_kernel(program: Program, entry_name: str, *, counting: bool = False, for_trials: bool = False) -> LiftedKernel:
    reachable = program.reachable(program.entry(entry_name))
    unit = Unit(program, SharedLayout(reachable, has_gaps=for_trials), counting, for_trials)
    parts = [lift_function(unit, symbol) for symbol in reachable if isinstance(symbol, LinkedFunction)]
    parts += unit.declarations.values()
    parts.append(string_constant("kernel_sites", "".join(f"{site}\0" for site in unit.sites).encode()))
    if counting:
        parts += [*_count_tables(unit.basic_blocks), *_trace_tables(unit)]
    if for_trials:
        bounds = b"".join(bound.to_bytes(4, "little") for gap in (*unit.shared.gaps, (0, 0)) for bound in gap)
        parts.append(string_constant("kernel_shared_gaps", bounds) + ", align 4")
    return LiftedKernel(
        "\n".join(parts), unit.shared.static_bytes, unit.unsupported, unit.image_accesses, unit.basic_blocks
    )


def _count_tables(basic_blocks: list[list[Instruction]]) -> list[str]:
    block_classes = [Counter(map(instruction_class, block)) for block in basic_blocks]
    counts = b"".join(block[kind].to_bytes(4, "little") for block in block_classes for kind in CLASSES)
    return [
        f"@block_runs = internal global [{len(block_classes)} x i64] zeroinitializer",
        "@kernel_block_runs = constant ptr @block_runs",
        f"@kernel_block_count = constant i32 {len(block_classes)}",
        string_constant("kernel_block_classes", counts) + ", align 4",
    ]


def _trace_tables(unit: Unit) -> list[str]:
    """ir_features/traces/records.py reads the table."""
    files: dict[str, int] = {}

    def row(instruction: Instruction, names: Mapping[int, str]) -> tuple[int, int, int]:
        number, line = instruction.location or (0, 0)
        return files.setdefault(names.get(number, ""), len(files)), line, CLASSES.index(instruction_class(instruction))

    pairs = zip(unit.basic_blocks, unit.block_files, strict=True)
    blocks = [[row(each, names) for each in block] for block, names in pairs]
    ends = [block[-1].opcode for block in unit.basic_blocks]
    table = json.dumps({"files": list(files), "blocks": blocks, "ends": ends}, separators=(",", ":"))
    forks = bytes(block[-1].opcode == "bra" and bool(block[-1].guard) for block in unit.basic_blocks)
    return [string_constant("kernel_block_forks", forks), string_constant("kernel_block_table", f"{table}\0".encode())]

"""The names that instructions are counted under."""

import re

from ir_features.ptx import Instruction

_SPACE_OR_TYPE = re.compile(r"global|shared|local|const|param|pred|(?:[bsuf]|bf|tf)\d+(?:x2)?")


def typed_operation(instruction: Instruction) -> str:
    names = (each.partition("::")[0] for each in instruction.modifiers)
    return ".".join([instruction.opcode, *filter(_SPACE_OR_TYPE.fullmatch, names)])

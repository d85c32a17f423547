"""The classes that instructions are counted in."""

import re

from ir_features.ptx import Instruction
from ir_features.ptx.operands import is_in

CLASSES = (
    "integer",
    "float16",
    "float32",
    "float64",
    "special",
    "convert",
    "predicate",
    "move",
    "parameter",
    "load",
    "store",
    "atomic",
    "branch",
    "barrier",
    "warp",
    "other",
)

_OPCODES = {
    "special": "div rem rcp sqrt rsqrt sin cos lg2 ex2 tanh",
    "convert": "cvt",
    "predicate": "setp set selp slct testp isspacep",
    "move": "mov cvta",
    "load": "ld ldu tex tld4 suld",
    "store": "st sust",
    "atomic": "atom red",
    "branch": "bra brx call ret exit",
    "barrier": "bar barrier mbarrier membar fence",
    "warp": "shfl vote match redux activemask elect",
    "other": "cp prefetch prefetchu nanosleep trap brkpt",
}
_BY_OPCODE = {opcode: kind for kind, opcodes in _OPCODES.items() for opcode in opcodes.split()}
_SPACE_OR_TYPE = re.compile(r"global|shared|local|const|param|pred|(?:[bsuf]|bf|tf)\d+(?:x2)?")
_BY_TYPE = {
    "pred": "predicate",
    "f32": "float32",
    "f64": "float64",
    **dict.fromkeys(("f16", "f16x2", "bf16", "bf16x2"), "float16"),
    **{f"{letter}{bits}": "integer" for letter in "bsu" for bits in (16, "16x2", 32, 64)},
}


def instruction_class(instruction: Instruction) -> str:
    kind = _BY_OPCODE.get(instruction.opcode)
    if kind in ("load", "store") and is_in(instruction, "param"):
        return "parameter"
    if kind == "barrier" and "warp" in instruction.modifiers:
        return "warp"
    return kind or next((_BY_TYPE[name] for name in instruction.modifiers if name in _BY_TYPE), "other")


def typed_operation(instruction: Instruction) -> str:
    """The opcode with its state space and its types, such as `ld.global.f32` or `cvt.f32.s32`."""
    names = (each.partition("::")[0] for each in instruction.modifiers)
    return ".".join([instruction.opcode, *filter(_SPACE_OR_TYPE.fullmatch, names)])

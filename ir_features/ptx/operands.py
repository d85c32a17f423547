"""What a PTX instruction reads and writes, and what a kernel calls."""

import re
from dataclasses import replace

from ir_features.ptx.module import Function, Module
from ir_features.ptx.syntax import NAME_IN_OPERAND, Instruction, Scope, names_in

JUMPS = frozenset(("bra", "brx", "ret", "exit", "trap"))
_NO_RESULT = ("st", "sust", "red", "sured", "bra", "brx", "prefetch", "prefetchu")
_ASYNC_COPIES = ("ca", "cg", "commit_group", "wait_group", "wait_all")
_WARP = ("activemask", "elect", "ldmatrix", "match", "mma", "movmatrix", "redux", "shfl", "stmatrix", "vote", "wmma")


def with_unique_registers(instruction: Instruction) -> Instruction:
    """Braces can declare a register anew, as each voting barrier does with `%p1`."""

    def unique(name: re.Match[str]) -> str:
        found = instruction.scope.find(name[0])
        is_inner = found and found[0].parent and found[1].space in ("reg", "param")
        return f"{name[0]}${found[0].number}" if found and is_inner else name[0]

    if instruction.scope.parent is None:
        return instruction
    operands = tuple(NAME_IN_OPERAND.sub(unique, each) for each in instruction.operands)
    return replace(instruction, operands=operands, guard=NAME_IN_OPERAND.sub(unique, instruction.guard))


def results(instruction: Instruction) -> tuple[str, ...]:
    """A call's arguments and results pass through named parameters, which count as registers here."""
    opcode, modifiers = instruction.opcode, instruction.modifiers
    if opcode in ("bar", "barrier", "wmma"):
        has_result = "red" in modifiers or (opcode == "wmma" and "store" not in modifiers)
    elif opcode == "call":
        has_result = instruction.operands[0][0] == "("
    else:
        has_result = opcode not in _NO_RESULT or "param" in modifiers
    return names_in(instruction.operands[0]) if instruction.operands and has_result else ()


def inputs(instruction: Instruction) -> tuple[str, ...]:
    return names_in(" ".join((instruction.guard, *instruction.operands[bool(results(instruction)) :])))


def jump_targets(jump: Instruction) -> list[tuple[Scope, str]]:
    """The labels of a `bra` or `brx`, each with the scope that has it."""
    scope = jump.scope.of_label(jump.operands[-1]) or jump.scope
    names = scope.branch_targets.get(jump.operands[-1], jump.operands[-1:])
    return [(scope.of_label(name) or scope, name) for name in names]


def is_in(instruction: Instruction, *spaces: str) -> bool:
    """Whether it names one of these state spaces, also as in `shared::cta`."""
    return any(each.startswith(spaces) for each in instruction.modifiers)


def is_barrier(instruction: Instruction) -> bool:
    return instruction.opcode in ("bar", "barrier") and "warp" not in instruction.modifiers


def is_warp_operation(instruction: Instruction) -> bool:
    return instruction.opcode in _WARP or (instruction.opcode == "bar" and "warp" in instruction.modifiers)


def is_async_copy(instruction: Instruction) -> bool:
    """One of those that a thread waits for by itself, in groups."""
    return instruction.opcode == "cp" and instruction.modifiers[:2] in {("async", each) for each in _ASYNC_COPIES}


def callees(module: Module, instruction: Instruction) -> list[Function]:
    names = (module.aliases.get(name, name) for name in instruction.names) if instruction.opcode == "call" else ()
    return [module.functions[name] for name in names if name in module.functions]


def call_tree(module: Module, entry: Function) -> list[Function]:
    found, pending = {entry.name: entry}, [entry]
    while pending:
        caller = pending.pop()
        for instruction in caller.instructions if "call" in caller.text else ():
            for callee in callees(module, instruction):
                if callee.name not in found:
                    found[callee.name] = callee
                    pending.append(callee)
    return list(found.values())

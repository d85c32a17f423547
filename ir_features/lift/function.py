"""Lifts one function, statement by statement."""

from ir_features.errors import UnsupportedPtx
from ir_features.lift.builder import THREAD
from ir_features.lift.context import Context
from ir_features.lift.instructions import find_handler
from ir_features.lift.instructions.calls import function_name
from ir_features.lift.program import LinkedFunction
from ir_features.lift.types import PRED
from ir_features.lift.unit import Unit
from ir_features.ptx import Instruction, Label


def lift_function(unit: Unit, linked: LinkedFunction) -> str:
    context = Context(unit, linked)
    context.frame.enter()
    for statement in linked.function.body:
        if isinstance(statement, Label):
            _place_label(context, statement)
        else:
            _lift_instruction(context, statement)
    context.frame.leave()
    unit.block_files += [linked.module.files] * (len(unit.basic_blocks) - len(unit.block_files))
    linkage = "" if linked.function.is_entry else "internal "
    header = f"define {linkage}void @{function_name(linked)}({context.frame.signature()}) nounwind {{"
    body = context.registers.without_needless_stores(context.lines)
    return "\n".join([header, "entry:", *context.prologue, *body, "ret void", "}"])


def _place_label(context: Context, label: Label) -> None:
    name = context.label(label.name, label.scope)
    context.placed_labels.add(name)
    _merge_at(context, name)
    if context.counting:
        context.counting.end_block()


def _merge_at(context: Context, label: str) -> None:
    context.emit(f"br label %{label}")
    context.start_block(label)
    context.registers.forget_values()


def _lift_instruction(context: Context, instruction: Instruction) -> None:
    context.begin(instruction)
    if context.counting:
        context.counting.count(instruction)
    if not instruction.guard or instruction.opcode == "bra":
        _lift_unguarded(context)
        return
    taken, after = context.fresh("guarded"), context.fresh("after")
    context.emit(f"br {context.read(instruction.guard, PRED)}, label %{taken}, label %{after}")
    context.start_block(taken)
    _lift_unguarded(context)
    _merge_at(context, after)


def _lift_unguarded(context: Context) -> None:
    """An instruction that cannot be lifted stops only the threads that reach it."""
    start = len(context.lines)
    try:
        find_handler(context)(context)
    except (UnsupportedPtx, IndexError, ValueError) as error:  # the last two: operands of an unknown form
        del context.lines[start:]
        context.registers.forget_values()
        site = context.site()
        if isinstance(error, UnsupportedPtx) and str(error):
            context.unit.sites[-1] += f": {error}"
        context.unit.unsupported.append(context.unit.sites[-1])
        context.call("void", "ptx_unsupported", THREAD, site)

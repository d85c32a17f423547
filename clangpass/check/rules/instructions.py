"""Checks a twin in PTX, where nothing is hidden: every template is instantiated and every implicit call is made."""

import re
from collections.abc import Iterator

from clangpass.check.rules.waits import may_wait
from clangpass.records.marks import CLASS_MARK, CLOSURE_MARK, PARAMETER_MARK, TAG
from clangpass.records.parameter_space import parameter_refusal
from clangpass.records.refusals import Refusal
from clangpass.records.variant import Variant
from clangpass.support.inline_assembly import blocks_in, stands_alone
from ir_features.ptx import Function, Module
from ir_features.ptx.operands import call_tree, callees, is_async_copy, is_barrier, is_warp_operation
from ir_features.symbols import demangle

# Instructions that concern no thread but their own.
_PRIVATE = frozenset(
    """abs add addc and atom bfe bfi bfind bmsk bra brev brx call clz cnot copysign cos cvt cvta div dp2a dp4a ex2 fence
    fma fns isspacep ld ldu lg2 lop3 mad mad24 madc max membar min mov mul mul24 neg not or popc prefetch prefetchu prmt
    rcp red rem ret rsqrt sad selp set setp shf shl shr sin slct sqrt st sub subc suld suq sured sust szext tanh testp
    tex tld4 trap txq vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4
    vset vset2 vset4 vshl vshr vsub vsub2 vsub4 xor""".split()  # noqa: SIM905
)
_CODE_OF = {"mbarrier": "barrier", "wgmma": "warp-operation", "nanosleep": "may-wait"}
_KNOWN_EXTERNALS = ("vprintf", "__assertfail")
_LAUNCH_DIRECTIVES = (".reqntid", ".reqnctapercluster", ".explicitcluster", ".maxclusterrank", ".blocksareclusters")
_LANE_REGISTERS = ("%laneid", "%lanemask")
_UNCHANGED_REGISTERS = (*_LANE_REGISTERS, "%dynamic_smem_size")
_ORDERING = frozenset(("volatile", "acquire", "release", "acq_rel", "cv", "cta"))
_INDEX = re.compile(r"%n?(tid|ctaid)(?:\.([xyz]))?")


def ptx_refusal(module: Module, original: Function, twin: Function, variant: Variant) -> Refusal | None:
    return lack_of_room(original) or next(_findings(module, original, twin, variant), None)


def own_findings(module: Module, original: Function) -> Iterator[Refusal]:
    """What would forbid any twin."""
    yield from filter(None, [lack_of_room(original)])
    yield from _findings(module, original, original, Variant())


def lack_of_room(original: Function) -> Refusal | None:
    return parameter_refusal([(each.size, each.alignment) for each in original.parameters])


def unread_indices(module: Module, kernel: Function) -> list[bool]:
    """For x, y and z of the thread index and then of the block index, whether the kernel ignores it."""
    names = {name for each in call_tree(module, kernel) for name in each.names}
    return [not {index, f"{index}.{axis}"} & names for index in ("%tid", "%ctaid") for axis in "xyz"]


def has_assertion(module: Module, kernel: Function) -> bool:
    """The driver writes a failed one's message, with the physical indices."""
    return any(each.name == "__assertfail" for each in call_tree(module, kernel))


def _findings(module: Module, original: Function, twin: Function, variant: Variant) -> Iterator[Refusal]:
    for directive in _LAUNCH_DIRECTIVES:
        if any(each.split()[0] == directive for each in original.directives):
            yield Refusal("launch-attribute", directive)
    if PARAMETER_MARK in twin.text:
        yield Refusal("non-trivial-parameter")
    if CLASS_MARK in twin.text:
        yield Refusal("barrier", "in a template over class types")
    originals, twins = call_tree(module, original), call_tree(module, twin)
    for function in (*originals, *twins):
        if not function.has_body and function.name not in _KNOWN_EXTERNALS:
            yield Refusal("unknown-callee", demangle(function.name).partition("(")[0])
        if not all(stands_alone(block) for block in blocks_in(function.text)):
            yield Refusal("inline-assembly")
        yield from _instruction_findings(module, function)
    for function in twins:
        if CLOSURE_MARK in function.text:
            yield Refusal("escaping-lambda")
        yield from _register_findings(function, variant)
    # A static variable of a template that is instantiated on one of the kernel's own types would exist twice.
    for name in sorted(_variables(module, twins) - _variables(module, originals)):
        if "_Z" in name and not name.startswith("__const_"):
            yield Refusal("static-local")
    if may_wait(*originals):
        yield Refusal("may-wait")
    if variant.remaps:
        yield from (Refusal("tied-to-launch", each) for function in originals for each in _ties(function))


def _ties(function: Function) -> Iterator[str]:
    """What could notice another block or lane. The rule on cooperation finds shared memory."""
    for each in function.instructions:
        is_ordered = not _ORDERING.isdisjoint(each.modifiers) or ("relaxed" in each.modifiers and each.opcode == "ld")
        if is_ordered or each.opcode in ("fence", "membar") or is_barrier(each) or is_warp_operation(each):
            yield each.mnemonic
    yield from (name for name in sorted(function.names) if name.startswith(_LANE_REGISTERS))


def _variables(module: Module, functions: list[Function]) -> set[str]:
    """Apart from shared ones, which last only as long as a block."""
    names = {name for each in functions for name in each.names}
    declared = [*module.variables.values(), *(v for f in functions for v in f.variables.values())]
    return names & {each.name for each in declared if each.space != "shared"}


def _instruction_findings(module: Module, function: Function) -> Iterator[Refusal]:
    for each in function.instructions:
        opcode = each.opcode
        if opcode not in _PRIVATE and not (is_barrier(each) or is_warp_operation(each) or is_async_copy(each)):
            yield Refusal(_CODE_OF.get(opcode, "unknown-instruction"), each.mnemonic)
        if opcode == "cvta" and "param" in each.modifiers:
            yield Refusal("launch-attribute", "the address of a __grid_constant__ parameter")
        if opcode == "call" and not callees(module, each):
            yield Refusal("unknown-callee", "through a pointer")


def _register_findings(function: Function, variant: Variant) -> Iterator[Refusal]:
    outermost = function.scopes[0]
    special = {name for name in function.names if name[0] == "%" and not outermost.find(name.partition(".")[0])}
    readers = (each for each in function.instructions if not special.isdisjoint(each.names) and TAG not in each.comment)
    for name, scope in ((name, each.scope) for each in readers for name in each.names if name in special):
        if scope.find(name.partition(".")[0]):
            continue
        if index := _INDEX.fullmatch(name):
            factors = dict(zip("xy", variant.factors("thread" if index[1] == "tid" else "block"), strict=True))
            if variant.remaps or any(factor > 1 and index[2] in (None, axis) for axis, factor in factors.items()):
                yield Refusal("index-outside-body", name)
        elif not name.startswith(_UNCHANGED_REGISTERS):
            yield Refusal("special-register", name)

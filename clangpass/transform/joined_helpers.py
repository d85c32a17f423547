"""Interleaves a helper that touches memory, in a clone for each of its calls.

    scale(x, i);        if (!scale_clangpass_1a2b(copies, nullptr, x, i_0, i_1)) { scale(x, i_0);  scale(x, i_1); }

A clone that returns false has changed nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

from clangpass.analysis.effects import is_place
from clangpass.analysis.facts import Facts
from clangpass.analysis.legality import nodes_of, reachable
from clangpass.analysis.template_types import Types, is_settled
from clangpass.analysis.uniformity.copies import Sharing
from clangpass.frontend import tree
from clangpass.frontend.tree import Function, Kernel, Kind, Type
from clangpass.transform.clones import Cloner
from clangpass.transform.code import Code
from clangpass.transform.copier import Copier
from clangpass.transform.helper_unit import HelperUnit
from clangpass.transform.interleaved import Interleaver, interleave
from clangpass.transform.loads_first import JoinedCall
from clangpass.transform.signature import Signature
from clangpass.transform.text import Edits

_MAX_DEPTH = 3
_MAX_CLONES = 200
"""Of all that are tried for one twin."""


class JoinedHelpers:
    def __init__(self, kernel: Kernel, cloner: Cloner, standard: str) -> None:
        self._kernel, self._cloner, self._standard = kernel, cloner, standard
        self._calls: list[tree.Call] = []
        self._tried = 0

    def write_call(self, code: Code, copier: Copier, call: tree.Call, edits: Sequence[Edits]) -> JoinedCall | None:
        is_worth_it = len(call.callees) == 1 and _indexes_memory(call.callees[0])
        if not is_worth_it or len(self._calls) >= _MAX_DEPTH or self._tried >= _MAX_CLONES:
            return None
        are_pure = all(copier.facts.effects.of(each).is_pure for each in call.arguments)
        found = HelperUnit.of(copier, call) if are_pure else None
        if (
            found is None
            or not _can_interleave(found.unit)
            or not _passes_values(found, call, copier.facts.effects.types)
        ):
            return None
        self._tried += 1
        self._calls.append(call)
        try:
            return self._write(code, copier, found, edits)
        finally:
            self._calls.pop()

    def _write(self, code: Code, caller: Copier, found: HelperUnit, edits: Sequence[Edits]) -> JoinedCall | None:
        call, unit, copies = self._calls[-1], found.unit, range(caller.count)
        given = dict(zip(unit.function.parameters, call.arguments, strict=True))
        facts = Facts(unit, caller.facts.reads, caller=caller.facts)
        signature, redirects = Signature(unit, self._standard), self._cloner.in_kernel(unit.body)
        slot, has_result = signature.names.fresh("results"), unit.function.result.kind is not Kind.VOID
        sizes = [each.type.element.bytes for each in call.callees[0].parameters if each.type.element]
        layout = replace(caller.layout, generic_bytes=max(filter(None, sizes), default=caller.layout.generic_bytes))
        copiers: list[Copier] = []

        def writer(sharing: Sharing) -> Interleaver:
            # A reference may be bound to a temporary, which each copy could change.
            own = (each for each in given if each.type.kind is Kind.REFERENCE)
            sharing.per_copy.update(own, (each for each in given if not caller.sharing.is_shared(given[each])))
            copiers.append(Copier(facts, signature, redirects, sharing, layout, (call, caller.scope)))
            return Interleaver(copiers[-1], self.write_call, f"(*{slot})")

        helper = interleave(facts, layout.variant, writer, has_results=has_result)
        if helper is None:
            return None
        body = Code()
        test = signature.numbers_test
        with body.late_block(lambda: f"{signature.constant_if} ({test})" if test else ""):
            body.extend(helper.lines)
        body.add("return false;")
        places = [each.start for each in self._calls]
        name = self._cloner.name_of(unit.function, f"{self._kernel.name_offset} {caller.layout} {places}")
        head = found.head(signature, copiers[-1], f"static __device__ __forceinline__ bool {name}", slot)
        clones = [*self._cloner.needed_by(redirects)[0], *helper.helpers, found.clone(name, head, body.lines)]

        position, results = unit.source.position(call.start), caller.names.fresh("results")
        calls = [caller.inline(call, copy, edits[copy]) for copy in copies]
        if has_result:
            code.add(f"::clangpass::Results<decltype({calls[0]}), {caller.count}> {results};", position)
        arguments = [caller.names.copies, f"&{results}" if has_result else "nullptr"]
        for parameter, argument in given.items():
            own_copies = copies if parameter in copiers[-1].sharing.per_copy else [0]
            arguments += (caller.inline(argument, copy, edits[copy]) for copy in own_copies)
        with code.block(f"if (!{found.qualified(name)}{found.template_arguments}({', '.join(arguments)}))", position):
            for copy, text in enumerate(calls):
                code.add(f"{results}.set({copy}, {text});" if has_result else f"{text};", position)
        values = [f"::clangpass::value_of({results}.at[{copy}])" for copy in copies]
        return JoinedCall(values, replace(helper, helpers=clones))


def _indexes_memory(helper: Function) -> bool:
    nodes = (node for each in reachable(helper) for node in nodes_of(each))
    return any(isinstance(node, tree.Subscript | tree.Unary) and is_place(node) for node in nodes)


def _can_interleave(unit: Kernel) -> bool:
    function, nodes = unit.function, list(unit.body.walk())
    has_lambda = any(isinstance(node, tree.NestedScope) for node in nodes)
    has_auto = function.result.is_deduced or any(each.type.innermost.is_deduced for each in function.parameters)
    returns_void = function.result.kind is Kind.VOID and any(
        isinstance(each, tree.Return) and each.value for each in nodes
    )
    return not (has_lambda or has_auto or returns_void)


def _passes_values(found: HelperUnit, call: tree.Call, types: Types) -> bool:
    """Whether arguments and result can be made twice and held, with no code of the user's to notice."""
    pattern, called = found.unit.function, call.callees[0]
    is_void = pattern.result.kind is Kind.VOID
    # A result that points into a temporary would outlive it.
    if called.result.kind is Kind.POINTER and any(each.type.kind is Kind.REFERENCE for each in called.parameters):
        return False
    if is_settled(call):
        pairs = zip(pattern.parameters, called.parameters, strict=True)
        generic = [given.type.innermost for own, given in pairs if own.type.innermost.kind is Kind.GENERIC]
        return (is_void or (_is_plain(called.result) and not called.result.is_const)) and all(map(_is_plain, generic))
    allowed = (Kind.NUMBER,) if found.template_arguments else (Kind.NUMBER, Kind.GENERIC)
    declared = [each.type.innermost for each in pattern.parameters]
    are_numbers = all(types.of(each).innermost.kind is Kind.NUMBER for each in call.arguments)
    return are_numbers and all(each.kind in allowed for each in (declared if is_void else [*declared, pattern.result]))


def _is_plain(own: Type) -> bool:
    """A struct of the user's may have a const member."""
    return not own.is_volatile and (own.is_scalar or own.is_intrinsic)

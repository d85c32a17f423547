"""Puts a helper that has barriers into the phased form too. One call then serves all copies.

int sum = reduce(v);        decltype(reduce(v_0)) sums[2];  reduce_clangpass_1a2b(copies, sums, v_0, v_1);
                            int sum_0 = sums[0];  int sum_1 = sums[1];
"""

from dataclasses import dataclass, replace

from clangpass.analysis.facts import Facts
from clangpass.analysis.own_name import sees_own_name
from clangpass.analysis.phases import split_helper
from clangpass.analysis.refusals import Refusal, Refused
from clangpass.analysis.uniformity.copies import Sharing
from clangpass.analysis.uniformity.values import Spread
from clangpass.frontend import tree
from clangpass.frontend.lexer import closing_index
from clangpass.frontend.tree import Function, Kernel, Kind, Origin
from clangpass.transform.clones import Clone, Cloner
from clangpass.transform.code import Code, Line, within
from clangpass.transform.copier import Copier
from clangpass.transform.interleaved import Interleaver, interleave
from clangpass.transform.phased import PhasedWriter
from clangpass.transform.signature import INLINED, Signature, copies_type
from clangpass.variant import Variant


@dataclass(frozen=True)
class _Helper:
    name: str
    arguments: list[Spread]
    """How uniform its code takes them to be."""


class PhasedHelpers:
    """Those of one twin. Each helper has one form, since its shared memory must exist once."""

    def __init__(self, kernel: Kernel, variant: Variant, cloner: Cloner, standard: str) -> None:
        self._kernel, self._variant, self._cloner, self._standard = kernel, variant, cloner, standard
        self._helpers: dict[Function, _Helper | None] = {}
        self.clones: list[Clone] = []
        self.assumes_whole_warps = False

    def write_call(self, code: Code, copier: Copier, call: tree.Call) -> list[str]:
        """Returns each copy's result."""
        origin = self._origin(copier.facts, call)
        spreads = [copier.facts.uniformity.spread(each) for each in call.arguments]
        if origin.pattern not in self._helpers:
            self._helpers[origin.pattern] = None
            self._helpers[origin.pattern] = self._write(origin, spreads, copier.facts, call)
        helper = self._helpers[origin.pattern]
        if helper is None or any(given > taken for given, taken in zip(spreads, helper.arguments, strict=True)):
            raise self._refused(call)
        copies, results = range(copier.count), copier.names.fresh("results")
        position = self._kernel.source.position(call.start)
        has_result = origin.pattern.result.kind is not Kind.VOID
        callee, template_arguments = self._callee(copier, call)
        arguments = [copier.inline(argument, copy) for argument in call.arguments for copy in copies]
        if has_result:
            first = ", ".join(arguments[:: copier.count])
            code.add(f"decltype({callee}{template_arguments}({first})) {results}[{copier.count}];", position)
        arguments = [copier.names.copies, results if has_result else "nullptr", *arguments]
        code.add(f"{helper.name}{template_arguments}({', '.join(arguments)});", position)
        return [f"::clangpass::value_of({results}[{copy}])" if has_result else "void()" for copy in copies]

    def _origin(self, facts: Facts, call: tree.Call) -> Origin:
        origin = call.callees[0].find_origin() if len(call.callees) == 1 else None
        if origin is None or origin.namespaces is None or not (call.is_resolved or origin.is_only_one_of_its_name):
            raise self._refused(call)
        function = origin.pattern
        is_plain = function.result.kind in (Kind.VOID, Kind.NUMBER, Kind.POINTER, Kind.PLAIN_RECORD, Kind.GENERIC)
        # Objects passed by value would be made and destroyed in another order.
        has_objects = any(each.type.kind is Kind.OPAQUE and not each.type.group for each in function.parameters)
        is_whole = len(call.arguments) == len(function.parameters) and not any(each.is_pack for each in origin.template)
        if not is_plain or has_objects or not is_whole or function.error or function.offset > facts.kernel.start:
            raise self._refused(call)
        # The type of the results is written with `decltype`, which takes no lambda.
        if any(isinstance(node, tree.NestedScope) for node in call.walk()):
            raise self._refused(call)
        if not function.name.isidentifier() or function.result.is_const or function.result.is_volatile:
            raise self._refused(call)
        return origin

    def _callee(self, copier: Copier, call: tree.Call) -> tuple[str, str]:
        """Its name and its template arguments, as written."""
        source = self._kernel.source
        tokens = source.tokens(call.start, call.end)
        opening = next(
            i for i, each in enumerate(tokens) if each.text == "(" and closing_index(tokens, i) == len(tokens) - 1
        )
        name = next((each for each in tokens[:opening] if each.text == call.callees[0].name), None)
        if name is None or tokens[0].text == "(":
            raise self._refused(call)
        arguments = copier.lines(name.end, tokens[opening].start, 0)
        return source.text[call.start : name.end], " ".join(line.text for line in arguments)

    def _write(self, origin: Origin, spreads: list[Spread], caller: Facts, call: tree.Call) -> _Helper:
        source, function, namespaces = self._kernel.source, origin.pattern, origin.namespaces or []
        body = function.body
        assert isinstance(body, tree.Block)
        has_static = any(
            isinstance(node, tree.Variable) and node.is_static and not node.is_shared for node in body.walk()
        )
        if sees_own_name(source, body) or has_static:
            raise self._refused(call)
        definition = next(each for each in origin.declarators if each.name_offset == function.offset)
        start, unopened = definition.start, namespaces[len(definition.namespaces) :]
        unit = Kernel(
            source,
            function.name,
            start,
            function.offset,
            function,
            body,
            namespaces,
            [],
            origin.template,
            set(),
            None,
            False,
        )
        facts = Facts(unit, caller.reads, dict(zip(function.parameters, spreads, strict=True)), caller=caller)
        signature, redirects = Signature(unit, self._standard), self._cloner.in_kernel(body)
        results, phases = signature.names.fresh("results"), split_helper(facts)
        copiers: list[Copier] = []

        def writer(sharing: Sharing) -> Interleaver:
            sharing.per_copy.update(function.parameters)
            copiers.append(Copier(facts, signature.text, signature.names, redirects, sharing))
            return PhasedWriter(copiers[-1], phases, self.write_call, results)

        interleaved = interleave(facts, replace(self._variant, block=(1, 1)), writer)
        if interleaved is None:
            raise self._refused(call)
        self.assumes_whole_warps |= interleaved.assumes_whole_warps
        name = self._cloner.name_of(function, f"{self._kernel.name_offset} {self._variant}")
        code = Code()
        with code.block('extern "C++"'):
            code.extend(self._head(unit, signature, copiers[-1], name, results))
            with code.block():
                signature.add_for_numbers_only(code, interleaved.lines)
        clone = Clone(
            body.end, within([f"namespace {each}" for each in unopened], code.lines), definition.namespaces, name
        )
        self.clones += [*self._cloner.needed_by(redirects)[0], clone]
        return _Helper("".join(f"::{each}" for each in [*namespaces, name] if each), spreads)

    def _head(self, unit: Kernel, signature: Signature, copier: Copier, name: str, results: str) -> list[Line]:
        """The template's parameters keep their defaults."""
        results_type = signature.names.fresh("Results")
        own = signature.text.inline(unit.start, _template_end(unit), {}) + ", " if unit.template else "template <"
        parameters = [f"const {copies_type(self._variant)} {signature.names.copies}", f"{results_type} {results}"]
        for parameter in unit.function.parameters:
            stem = copier.stems.get(parameter) or copier.names.fresh_stem("unused")
            parameters += (signature.declare(parameter, f"{stem}_{copy}") for copy in range(copier.count))
        lines = [f"{own}class {results_type}>", f"{INLINED} {name}({', '.join(parameters)})"]
        return [Line(line, unit.position) for line in lines]

    def _refused(self, call: tree.Call) -> Refused:
        return Refused(Refusal("barrier", f"in '{call.callees[0].name}'", self._kernel.source.position(call.start)))


def _template_end(unit: Kernel) -> int:
    """The offset of the `>` that closes its parameters."""
    angles = brackets = 0
    for token in unit.source.tokens(unit.start, unit.name_offset):
        brackets += (token.text in "([{") - (token.text in ")]}")
        angles += 0 if brackets else (token.text == "<") - (token.text == ">")
        if token.text == ">" and not angles and not brackets:
            return token.start
    return unit.name_offset

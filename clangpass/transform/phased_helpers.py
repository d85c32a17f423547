"""Puts a helper that has barriers into the phased form too. One call then serves all copies.

int sum = reduce(v);        decltype(reduce(v_0)) sums[2];  reduce_clangpass_1a2b(copies, sums, v_0, v_1);
                            int sum_0 = sums[0];  int sum_1 = sums[1];
"""

from dataclasses import dataclass

from clangpass.analysis.facts import Facts
from clangpass.analysis.phases import split_helper
from clangpass.analysis.uniformity.copies import Sharing
from clangpass.frontend import tree
from clangpass.frontend.tree import Function, Kernel, Kind
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.spread import Spread
from clangpass.records.variant import Variant
from clangpass.transform.clones import Clone, Cloner
from clangpass.transform.code import Code
from clangpass.transform.copier import Copier
from clangpass.transform.helper_unit import HelperUnit
from clangpass.transform.interleaved import Interleaver, interleave
from clangpass.transform.phased import PhasedWriter
from clangpass.transform.signature import INLINED, Signature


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
        found = HelperUnit.of(copier, call)
        if found is None:
            raise self._refused(call)
        function = found.unit.function
        spreads = [copier.facts.uniformity.spread(each) for each in call.arguments]
        if function not in self._helpers:
            self._helpers[function] = None
            self._helpers[function] = self._write(found, spreads, copier, call)
        helper = self._helpers[function]
        if helper is None or any(given > taken for given, taken in zip(spreads, helper.arguments, strict=True)):
            raise self._refused(call)
        copies, results = range(copier.count), copier.names.fresh("results")
        position = self._kernel.source.position(call.start)
        has_result = function.result.kind is not Kind.VOID
        arguments = [copier.inline(argument, copy) for argument in call.arguments for copy in copies]
        if has_result:
            first = f"{found.callee}{found.template_arguments}({', '.join(arguments[:: copier.count])})"
            code.add(f"decltype({first}) {results}[{copier.count}];", position)
        arguments = [copier.names.copies, results if has_result else "nullptr", *arguments]
        code.add(f"{helper.name}{found.template_arguments}({', '.join(arguments)});", position)
        return [f"::clangpass::value_of({results}[{copy}])" if has_result else "void()" for copy in copies]

    def _write(self, found: HelperUnit, spreads: list[Spread], caller: Copier, call: tree.Call) -> _Helper:
        unit, function = found.unit, found.unit.function
        facts = Facts(unit, caller.facts.reads, dict(zip(function.parameters, spreads, strict=True)), caller.facts)
        signature, redirects = Signature(unit, self._standard), self._cloner.in_kernel(unit.body)
        results, phases = signature.names.fresh("results"), split_helper(facts)
        copiers: list[Copier] = []

        def writer(sharing: Sharing) -> Interleaver:
            sharing.per_copy.update(function.parameters)
            copiers.append(Copier(facts, signature, redirects, sharing, caller.layout))
            return PhasedWriter(copiers[-1], phases, self.write_call, results)

        interleaved = interleave(facts, caller.sharing.variant, writer)
        if interleaved is None:
            raise self._refused(call)
        self.assumes_whole_warps |= interleaved.assumes_whole_warps
        name = self._cloner.name_of(function, f"{self._kernel.name_offset} {self._variant}")
        body = Code()
        signature.add_for_numbers_only(body, interleaved.lines)
        clone = found.clone(name, found.head(signature, copiers[-1], f"{INLINED} {name}", results), body.lines)
        self.clones += [*self._cloner.needed_by(redirects)[0], clone]
        return _Helper(found.qualified(name), spreads)

    def _refused(self, call: tree.Call) -> Refused:
        return Refused(Refusal("barrier", f"in '{call.callees[0].name}'", self._kernel.source.position(call.start)))

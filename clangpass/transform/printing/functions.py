"""Prints a plan as a function's body, and its helpers as clones that take every copy's arguments.

    scale(x, i);        if (!scale_clangpass_1a2b(copies, nullptr, x, i_0, i_1)) { scale(x, i_0);  scale(x, i_1); }

A clone that returns false has changed nothing. One that has barriers always does its work.
"""

from functools import partial

from clangpass.analysis.helper_unit import template_end
from clangpass.frontend.tree import Kernel
from clangpass.transform.plan.steps import Call, Plan
from clangpass.transform.printing.clones import Clone, Cloner, Redirects
from clangpass.transform.printing.code import Code, Line, within
from clangpass.transform.printing.copier import Copier
from clangpass.transform.printing.signature import INLINED, Signature
from clangpass.transform.printing.steps import StepPrinter


class FunctionPrinter:
    """For one twin."""

    def __init__(self, kernel: Kernel, cloner: Cloner) -> None:
        self._kernel, self._cloner = kernel, cloner
        self._names: dict[Plan, str] = {}
        self.clones: list[Clone] = []

    def body(self, plan: Plan, signature: Signature, redirects: Redirects) -> list[Line]:
        return self._body(plan, Copier(plan, signature, redirects), str(plan.layout))

    def _body(self, plan: Plan, copier: Copier, path: str) -> list[Line]:
        return StepPrinter(plan, copier, partial(self._clone, path=path)).lines()

    def _clone(self, call: Call, path: str) -> str:
        """`path` tells apart the clones of one helper."""
        if call.plan in self._names:
            return self._names[call.plan]
        unit, path = call.helper.unit, f"{path} {call.helper.call.start}"
        name = self._names[call.plan] = self._cloner.name_of(unit.function, f"{self._kernel.name_offset} {path}")
        signature, redirects, code = Signature(unit), self._cloner.in_kernel(unit.body), Code()
        copier = Copier(call.plan, signature, redirects)
        with code.block('extern "C++"'):
            code.extend(_head(call, signature, copier, f"{INLINED} {'bool' if call.alone else 'void'} {name}"))
            with code.block():
                lines = self._body(call.plan, copier, path)
                signature.add_for_numbers(code, lines, is_required=not call.alone)
                if call.alone:
                    code.add("return false;")
        scopes = [f"namespace {each}" for each in unit.namespaces_to_open]
        clone = Clone(unit.body.end, within(scopes, code.lines), call.helper.written_in, name)
        self.clones += [*self._cloner.needed_by(redirects)[0], clone]
        return name


def _head(call: Call, signature: Signature, copier: Copier, declarator: str) -> list[Line]:
    """A parameter that differs between the copies stands once for each. The template's keep their defaults."""
    unit, names, sharing = call.helper.unit, copier.names, call.plan.sharing
    results_type = names.fresh("Results")
    own = signature.text.inline(unit.start, template_end(unit), {}) + ", " if unit.template else "template <"
    parameters = [f"const ::clangpass::Copies {names.copies}", f"{results_type} {copier.spell(call.plan.results)}"]
    for parameter in unit.function.parameters:
        if parameter in sharing.per_copy:
            stem = copier.stems.get(parameter) or names.fresh_stem("unused")
            parameters += (signature.declare(parameter, f"{stem}_{copy}") for copy in range(sharing.count))
        else:
            parameters.append(signature.declare(parameter, names.parameters[parameter]))
    lines = [f"{own}class {results_type}>", f"{declarator}({', '.join(parameters)})"]
    return [Line(line, unit.position) for line in lines]

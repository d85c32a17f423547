"""Calls the passes in order, for a kernel and for the helpers that it calls."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from clangpass.analysis.facts import Facts
from clangpass.analysis.helper_unit import HelperUnit, can_be_joined
from clangpass.analysis.interleavable import can_interleave, is_named_in_a_pragma
from clangpass.analysis.phases import Phases, split_at_barriers, split_helper
from clangpass.analysis.varying.copies import Sharing
from clangpass.frontend import tree
from clangpass.frontend.tree import Function, Kind, Variable
from clangpass.records.mapping import Mapping
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.spread import Spread
from clangpass.transform.layout import Layout
from clangpass.transform.passes.accumulators import Accumulators
from clangpass.transform.passes.bounds import Bounds
from clangpass.transform.passes.dividing import Dividing
from clangpass.transform.passes.holding import Holding
from clangpass.transform.passes.interleaving import Interleaver, TooLarge
from clangpass.transform.passes.loads_first import LoadsFirst
from clangpass.transform.passes.members import Members
from clangpass.transform.passes.merging import Merging
from clangpass.transform.passes.phased import Phaser
from clangpass.transform.passes.windows import Windows
from clangpass.transform.plan.steps import Call, Plan
from clangpass.transform.plan.terms import Local, Values, in_each

MAX_COPIES = 64
_MAX_DEPTH = 3
_MAX_CLONES = 64
"""Of all that are tried for one plan."""


def laid_out(plan: Plan, layout: Layout) -> Plan:
    """The passes that depend on which copies are neighbours. One plan can go through them for several layouts."""
    plan = replace(plan, layout=layout)
    for each in (Dividing, Windows, Bounds, Merging):
        plan = each(plan).run()
    return plan


class Planner:
    """For one plan of a kernel. It gives None where the copies cannot be interleaved."""

    def __init__(self, mapping: Mapping) -> None:
        self._mapping, self._count = mapping, mapping.variant.copies
        self._depth = self._clones = 0
        self._phased: dict[Function, tuple[Plan, list[Spread]] | None] = {}
        """Each helper with barriers has one plan, since its shared memory must exist once."""

    def interleaved(self, facts: Facts, per_copy: Iterable[Variable] = (), *, has_results: bool = False) -> Plan | None:
        """It is yet to be `laid_out`, in a layout that has runs if the mapping has."""
        first_pass = partial(Interleaver, has_runs=self._mapping.runs != (1, 1))
        return self._plan(facts, first_pass, per_copy) if can_interleave(facts, has_results=has_results) else None

    def phased(self, facts: Facts) -> Plan | None:
        """Raises `Refused`."""
        return self._in_phases(facts, split_at_barriers(facts), ())

    def _in_phases(self, facts: Facts, split: Phases, per_copy: Iterable[Variable]) -> Plan | None:
        first_pass = partial(Phaser, split=split, join=self._meet)
        plan = self._plan(facts, first_pass, per_copy) if can_interleave(facts, has_results=False) else None
        return plan and laid_out(plan, plan.layout)

    def _plan(
        self, facts: Facts, first_pass: Callable[[Facts, Sharing, Local], Interleaver], per_copy: Iterable[Variable]
    ) -> Plan | None:
        if self._count > MAX_COPIES:
            return None
        sharing, results, assumed = Sharing(facts, self._mapping), Local("results"), -1
        sharing.per_copy.update(per_copy)
        try:
            # A variable that a later statement changes in each copy cannot be shared in an earlier one.
            while assumed != len(sharing.per_copy):
                assumed, first = len(sharing.per_copy), first_pass(facts, sharing, results)
                steps = first.steps()
            if is_named_in_a_pragma(facts.kernel, sharing.per_copy):
                return None
            layout = Layout(self._mapping)
            plan = Plan(facts, sharing, layout, steps, results, first.assumes_whole_warps, first.shares_loads)
            for each in (Holding, Members, Accumulators):
                plan = each(plan).run()
            return LoadsFirst(plan, self._join).run()
        except (TooLarge, RecursionError):
            return None

    def _join(self, caller: Plan, call: tree.Call, values: Values) -> Call | None:
        """Interleaves a helper that touches memory, in a clone for this call."""
        helper = caller.facts.helper(call) if self._depth < _MAX_DEPTH and self._clones < _MAX_CLONES else None
        if helper is None or not can_be_joined(helper, caller.facts.effects):
            return None
        function = helper.unit.function
        # A reference may be bound to a temporary, which each copy could change.
        per_copy = [
            each
            for each, given in zip(function.parameters, call.arguments, strict=True)
            if each.type.kind is Kind.REFERENCE or not caller.sharing.is_shared(given)
        ]
        self._clones, self._depth = self._clones + 1, self._depth + 1
        plan = self.interleaved(caller.facts.inside(helper), per_copy, has_results=helper.has_result)
        self._depth -= 1
        return replace(self._call(helper, plan, values), alone=in_each(call, self._count, values)) if plan else None

    def _meet(self, caller: Facts, call: tree.Call) -> Call:
        """Puts a helper that has barriers into the phased form too."""
        position = caller.kernel.source.position(call.start)
        refused = Refused(Refusal("barrier", f"in '{call.callees[0].name}'", position))
        if (helper := caller.helper(call)) is None or (helper.has_result and call.type.kind is Kind.VOID):
            raise refused
        function, spreads = helper.unit.function, [caller.uniformity.spread(each) for each in call.arguments]
        if function not in self._phased:
            self._phased[function] = None
            facts = Facts(helper.unit, caller.reads, dict(zip(function.parameters, spreads, strict=True)), caller)
            plan = self._in_phases(facts, split_helper(facts), function.parameters)
            self._phased[function] = (plan, spreads) if plan else None
        planned = self._phased[function]
        if planned is None or any(given > taken for given, taken in zip(spreads, planned[1], strict=True)):
            raise refused
        return self._call(helper, planned[0], {})

    def _call(self, helper: HelperUnit, plan: Plan, values: Values) -> Call:
        arguments = [in_each(each, self._count, values) for each in helper.call.arguments]
        results = Local("results") if helper.has_result else None
        return Call(helper, plan, arguments, results, None, at=helper.call)

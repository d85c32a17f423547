"""What the passes share: going through a plan, and adding a test to a guard above."""

from collections.abc import Sequence
from dataclasses import replace

from clangpass.analysis.addresses.runs import Frame, Premises, Runs
from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.moving import (
    changed_by,
    compiles_for_any_arguments,
    declares_types,
    has_steady_address,
    is_steady,
)
from clangpass.frontend.tree import Expr, Type, Variable
from clangpass.records.mapping import Axis
from clangpass.transform.plan.steps import Block, Call, Guard, Loads, Plan, Step
from clangpass.transform.plan.terms import Term
from clangpass.transform.requirements import Requirement


class Pass:
    def __init__(self, plan: Plan, caller: "Pass | None" = None) -> None:
        self._plan, self._facts, self._sharing = plan, plan.facts, plan.sharing
        self._effects, self._count = plan.facts.effects, plan.sharing.count
        self._served, self._requirements = dict(plan.served), list(plan.requirements)
        self._frame = Frame(plan.sharing.is_shared, [], set(plan.divided))
        self._frames: dict[Scope, Frame] = {**(caller._frames if caller else {}), plan.facts.scope: self._frame}
        self._open: list[tuple[set[Variable], list[Term]]] = []
        """For each guard above that can take more tests: the variables that change under it, and its tests."""
        self._outside_constexpr = 0
        """So many of those stand above the nearest `if constexpr`."""

    def run(self) -> Plan:
        steps = self._steps(self._plan.steps)
        return replace(self._plan, steps=steps, served=self._served, requirements=tuple(self._requirements))

    def _steps(self, steps: list[Step]) -> list[Step]:
        return [new for each in steps for new in self._step(each)]

    def _step(self, step: Step) -> Sequence[Step]:
        if isinstance(step, Guard):
            self._frame.fused_loops.append(step.fused)
            outer = self._outside_constexpr
            self._outside_constexpr = len(self._open) if step.may_be_discarded else outer
            step = self._guard(step)
            self._outside_constexpr = outer
            self._frame.fused_loops.pop()
        elif isinstance(step, Block | Loads):
            step = replace(step, steps=self._steps(step.steps))
        return [step]

    def _guard(self, guard: Guard) -> Guard:
        if guard.covers is None or declares_types(guard.covers):
            return replace(guard, steps=self._steps(guard.steps))
        self._open.append((changed_by(self._facts, guard.covers), list(guard.tests)))
        steps = self._steps(guard.steps)
        return replace(guard, steps=steps, tests=tuple(self._open.pop()[1]))

    def _assume(self, test: Term, operands: Sequence[Expr], places: Sequence[Expr] = ()) -> bool:
        """Adds a test of these values and addresses to the outermost guard that can evaluate them, if there is one."""
        is_bound = self._outside_constexpr and not all(
            compiles_for_any_arguments(self._facts, each) for each in (*operands, *places)
        )
        guards = self._open[self._outside_constexpr :] if is_bound else self._open
        for changing, tests in guards if not self._facts.cooperates else ():
            are_known = all(is_steady(self._facts, each, changing) for each in operands)
            if are_known and all(has_steady_address(self._facts, each, changing) for each in places):
                tests.append(test)
                return True
        return False

    def _in_helper(self, call: Call) -> Call:
        """Runs this pass on a helper's plan, in the caller's layout."""
        if call.alone is None:  # it has barriers, and is planned whole by itself
            return call
        layout = self._plan.layout
        sizes = (each.type.element.bytes for each in call.helper.call.callees[0].parameters if each.type.element)
        layout = replace(layout, generic_bytes=max(filter(None, sizes), default=layout.generic_bytes))
        return replace(call, plan=type(self)(replace(call.plan, layout=layout), self).run())

    def _runs(self, axis: Axis, length: int, element: Type | None = None) -> Runs:
        return Runs(axis.letter, length, self._frames, element)

    def _can_require(self, premises: Premises) -> bool:
        """A twin with barriers has no other version to fall back on. The hook sees to it that its factors divide."""
        return not (any(premises) and self._facts.of_kernel.shares_with_block)

    def _require(self, premises: Premises, axis: Axis, length: int) -> None:
        self._requirements += [Requirement(each or axis, length) for each in premises]

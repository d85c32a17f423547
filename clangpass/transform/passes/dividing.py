"""Divides once for a run of adjacent copies, where the divisor is a multiple of the run's length.

    row_0 = i_0 / w;  row_1 = i_1 / w;        if (i_0 >= 0) {
    col_0 = i_0 % w;  col_1 = i_1 % w;          auto quotient = i_0 / w;   row_0 = quotient;   row_1 = quotient;
                                                auto remainder = i_0 % w;  col_0 = remainder;  col_1 = remainder + 1;

No run then straddles two rows. The compiler shares all that follows from the quotient, and the remainders are a run.
"""

from collections.abc import Sequence
from dataclasses import replace

from clangpass.analysis.addresses.runs import Premises
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr
from clangpass.transform.passes.walk import Pass
from clangpass.transform.plan.steps import Block, Call, Divisions, Guard, Let, Plan, StandIn, Step
from clangpass.transform.plan.terms import Joined, Local, OfCopy, Syntax, Term, Written


class Dividing(Pass):
    def __init__(self, plan: Plan, caller: Pass | None = None) -> None:
        super().__init__(plan, caller)
        self._axis = plan.layout.mapping.axes_of("thread")[0]
        self._can_start_over = not plan.facts.cooperates
        """Whether nothing has happened yet, so that falling off the end is harmless."""

    def run(self) -> Plan:
        return replace(super().run(), divided=frozenset(self._frame.divided))

    def _steps(self, steps: list[Step]) -> list[Step]:
        done: list[Step] = []
        for place, step in enumerate(steps):
            if not isinstance(step, Divisions):
                done += self._step(step)
                continue
            tests: list[Term] = []
            made = [new for each in reversed(step.nodes) for new in self._divide(each, tests)]
            if tests:
                return [*done, Guard([*made, *self._steps(steps[place + 1 :])], "if", tuple(tests))]
            done += made
        return done

    def _step(self, step: Step) -> Sequence[Step]:
        if isinstance(step, Call):
            return [self._in_helper(step)]
        outer = self._can_start_over
        self._can_start_over = outer and isinstance(step, Block) and step.is_opening
        steps, self._can_start_over = super()._step(step), outer
        return steps

    def _divide(self, node: tree.Binary | tree.Assign, tests: list[Term]) -> list[Step]:
        """`tests` gets those that no guard above can make."""
        axis, (dividend, divisor) = self._axis, tree.operands(node)
        premises = (
            self._premises(dividend, divisor) if axis.run > 1 and self._plan.layout.mapping.lane_run > 1 else None
        )
        if premises is None or not self._can_require(premises):
            return []
        firsts = [copy for copy in range(self._count) if axis.run_from(copy, axis.run)]
        if not self._is_never_negative(dividend):
            test = Joined("&&", tuple(Syntax("(({}) >= 0)", (Written(dividend, copy),)) for copy in firsts))
            if self._can_start_over:
                tests.append(test)
            elif not self._assume(test, [dividend]):
                return []
        self._require(premises, axis, axis.run)
        self._frame.divided.add(node)
        operator = node.operator[0]
        result, pattern = Local("quotient" if operator == "/" else "remainder", dividend), f"({{}}) {operator} ({{}})"
        values: list[Term] = []
        for copy in range(self._count):
            step = axis.step(copy) % axis.run
            value: Term = OfCopy(result, copy - step * axis.period)
            value = Syntax(f"({{}} + {step})" if operator == "%" else "(+{})", (value,))
            values.append(Joined("=", (Written(dividend, copy), value)) if isinstance(node, tree.Assign) else value)
        made = (
            Let(
                OfCopy(result, copy),
                Syntax(pattern, (Written(dividend, copy), Written(divisor, copy))),
                "const auto",
                at=node,
            )
            for copy in firsts
        )
        return [*made, StandIn({node: tuple(values)})]

    def _premises(self, dividend: Expr, divisor: Expr) -> Premises | None:
        """The compiler itself divides by a constant cheaply, but the proofs of wide accesses gain from this too."""
        runs, scope = self._runs(self._axis, self._axis.run), self._facts.scope
        of_run = runs.of_index(dividend, scope) if self._sharing.is_shared(divisor) else None
        of_divisor = None if of_run is None else runs.of_multiple(divisor, scope)
        return None if of_run is None or of_divisor is None else [*of_run, *of_divisor]

    def _is_never_negative(self, node: Expr) -> bool:
        if node.type.number.startswith("U") or (node in self._frame.divided and getattr(node, "operator", "") == "%"):
            return True
        value, scope = self._facts.scope.resolve(node) or (None, None)
        return (
            value is not None
            and scope is self._facts.scope
            and value.type.number == node.type.number
            and self._is_never_negative(value)
        )

"""Tests a condition in as few copies as will show that it holds in all.

    if (all pass i < n)        if ((i_1 < n) && (i_3 < n))        with four copies in runs of two

Of a run of indices, only the last needs an upper bound, and only the first a lower one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clangpass.analysis.flow import conjuncts
from clangpass.analysis.moving import is_steady
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind
from clangpass.transform.passes.walk import Pass
from clangpass.transform.plan.steps import Call, Guard, Step
from clangpass.transform.plan.terms import AllPass, Joined, Not, Passes, Term, Written


class Bounds(Pass):
    def _step(self, step: Step) -> Sequence[Step]:
        return [self._in_helper(step)] if isinstance(step, Call) else super()._step(step)

    def _guard(self, guard: Guard) -> Guard:
        tests = tuple(new for each in guard.tests for new in self._tests(each))
        return replace(guard, tests=tests, steps=self._steps(guard.steps))

    def _tests(self, test: Term) -> Iterator[Term]:
        match test:
            case Not(term=AllPass() as inner):
                yield Not(Joined("&&", tuple(self._tests(inner))))
            case AllPass(condition=condition, holds=holds):
                has_runs = not self._facts.cooperates and self._plan.layout.runs != (1, 1)
                may_split = has_runs and is_steady(self._facts, condition, set())
                for leaf, sign in conjuncts(condition, holds=holds) if may_split else [(condition, holds)]:
                    copies = [0] if self._sharing.is_shared(leaf) else list(range(self._count))
                    deciding = self._deciding(leaf, copies, holds=sign) if may_split else copies
                    yield from (Passes(Written(leaf, copy), sign) for copy in deciding)
            case _:
                yield test

    def _deciding(self, test: Expr, copies: list[int], *, holds: bool) -> list[int]:
        if not isinstance(test, tree.Binary) or test.operator not in ("<", ">", "<=", ">="):
            return copies
        for index, bound in ((test.left, test.right), (test.right, test.left)):
            is_upper = ((test.operator[0] == "<") == (index is test.left)) == holds
            is_number = self._effects.types.of(bound).kind in (Kind.NUMBER, Kind.ENUM)
            for axis in (each for each in self._plan.layout.mapping.axes_of("thread") if each.run > 1):
                premises = self._runs(axis, axis.run).of_index(index, self._facts.scope)
                if premises is not None and not any(premises) and is_number and self._sharing.is_shared(bound):
                    self._require(premises, axis, axis.run)
                    runs = (axis.run_from(copy, axis.run) for copy in copies)
                    return [run[-1 if is_upper else 0] for run in runs if run]
        return copies

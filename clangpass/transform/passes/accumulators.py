"""Keeps in a register what a loop adds up in memory. The compiler cannot, since other copies' stores come between.

    for (...) sum[i] += x[k];        bool sum_is_kept = false;  float sum_kept_0{};  ...
                                     for (...) {
                                       if (!sum_is_kept) { sum_kept_0 = sum[i_0];  ... }
                                       sum_is_kept = true;  sum_kept_0 += x[k];  sum[i_0] = sum_kept_0;  ...

Every store stays, since the loop may load the same element by another name. Where a test can rule that out, the pass
`holding` has come first.
"""

from collections.abc import Sequence
from dataclasses import replace

from clangpass.analysis.moving import changed_by, declares_types, is_steady
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, unparenthesized
from clangpass.transform.passes.walk import Pass
from clangpass.transform.plan.steps import Do, Guard, Let, SharedLoop, Step, Together
from clangpass.transform.plan.terms import Joined, Local, Not, OfCopy, Support, Syntax, in_each


class Accumulators(Pass):
    def _step(self, step: Step) -> Sequence[Step]:
        if isinstance(step, SharedLoop) and not (step.skips or self._facts.cooperates or self._count == 1):
            for place, each in enumerate(step.steps):
                root = (
                    unparenthesized(each.node) if isinstance(each, Together) and isinstance(each.node, Expr) else None
                )
                if isinstance(each, Together) and isinstance(root, tree.Assign) and self._accumulates(step.loop, root):
                    before, inside = self._keep(each, root)
                    return [*before, replace(step, steps=[*step.steps[:place], *inside, *step.steps[place + 1 :]])]
        return super()._step(step)

    def _keep(self, update: Together, store: tree.Assign) -> tuple[list[Step], list[Step]]:
        """The steps before the loop, and those that take the update's place."""
        flag, kept = Local("is_kept", store.target), Local("kept", store.target)
        places = in_each(store.target, self._count)
        before: list[Step] = [Let(flag, Syntax("false"), "bool")]
        before += (
            Let(OfCopy(kept, each.copy), None, Syntax("decltype({})", (Support("copy_of", (each,)),)))
            for each in places
        )
        loads: list[Step] = [Do(Joined("=", (OfCopy(kept, each.copy), each))) for each in places]
        first_turn = Guard(loads, "if", (Not(flag),), at=store)
        return before, [first_turn, Do(Joined("=", (flag, Syntax("true")))), replace(update, kept=kept)]

    def _accumulates(self, loop: tree.Loop, store: tree.Assign) -> bool:
        """Whether it is the loop's only side effect, and updates one number that stays where it is."""
        facts, summary, own = self._facts, self._effects.of(loop), self._effects.of(store)
        if not ([each for each in summary.effects if each not in summary.assigned] == own.effects == own.stores):
            return False
        target, identity = unparenthesized(store.target), facts.identities.of
        if target in self._plan.held or store.hint:
            return False
        reads = store.operator != "=" or identity(target) in map(identity, own.movable_loads)
        is_number = isinstance(target, tree.Subscript) and self._effects.types.of(target).kind is Kind.NUMBER
        changing = changed_by(facts, [loop])
        stays = all(is_steady(facts, each, changing) for each in tree.operands(target))
        is_alone = all(map(facts.scope.is_in_sight, summary.assigned.values())) and not declares_types([loop])
        return own.stores == [store] and reads and is_number and stays and is_alone

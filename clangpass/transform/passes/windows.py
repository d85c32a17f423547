"""Unrolls a loop of constant length in which one copy loads what its neighbour loads in another turn.

    for (dy = -1; dy <= 1; ++dy) {                sum_0 += in[y - 1];  sum_1 += in[y];
      sum_0 += in[y + dy];                        sum_0 += in[y];      sum_1 += in[y + 1];
      sum_1 += in[y + 1 + dy];                    sum_0 += in[y + 1];  sum_1 += in[y + 2];
    }

The compiler then makes each load once. By itself it finds the twin's loop too large to unroll.
"""

from collections.abc import Sequence
from dataclasses import replace

from clangpass.analysis.counted_loops import counted
from clangpass.analysis.workload.accesses import stride_of
from clangpass.frontend import tree
from clangpass.transform.passes.walk import Pass
from clangpass.transform.plan.steps import Block, Call, Guard, HeldLoop, Load, SharedLoop, Step, all_steps

_MAX_TURNS = 400
"""Over all copies."""
_MAX_LOADS = 1000


class Windows(Pass):
    def _step(self, step: Step) -> Sequence[Step]:
        if isinstance(step, SharedLoop) and self._slides(step):
            return [_unrolled(step)]
        return [self._in_helper(step)] if isinstance(step, Call) else super()._step(step)

    def _slides(self, outer: SharedLoop) -> bool:
        steps, affine, scope = list(all_steps([outer])), self._facts.affine, self._facts.scope
        axes = [each.index for each in self._plan.layout.mapping.axes_of("thread") if each.run > 1]
        if not axes or any(isinstance(each, HeldLoop) or (isinstance(each, Guard) and each.tests) for each in steps):
            return False
        loops = [each for each in outer.loop.walk() if isinstance(each, tree.Loop)]
        turns = 1
        for loop in (counted(each, scope) for each in loops):
            turns *= (loop and loop.turns(affine, scope)) or _MAX_TURNS
        loads = [each.access.node for each in steps if isinstance(each, Load)]
        if turns * self._count > _MAX_TURNS or turns * len(loads) > _MAX_LOADS:
            return False
        if not all(
            tree.unparenthesized(each.target) in self._plan.held for each in self._effects.of(outer.loop).stores
        ):
            return False
        for address in (affine.element(each, scope)[0] for each in set(loads)):
            by_turn = [stride_of(address, f"times@{each.step.start}") for each in loops if each.step]
            by_copy = [stride_of(address, each) for each in axes]
            if any(
                one.terms and not ((one - other).terms and (one + other).terms) for one in by_turn for other in by_copy
            ):
                return True
        return False


def _unrolled(step: Step) -> Step:
    if isinstance(step, SharedLoop):
        step = replace(step, is_unrolled=True)
    return replace(step, steps=list(map(_unrolled, step.steps))) if isinstance(step, Block) else step

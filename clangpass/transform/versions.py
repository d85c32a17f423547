"""Chooses the layout of a variant that names none, by planning the likely ones and comparing their traffic.

A twin may hold several versions. The first whose test holds runs, and since that is the same one in a whole launch,
their layouts may differ. It needs no second one for launches that the hook gives to the original.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from clangpass.analysis.facts import Facts
from clangpass.analysis.phases import leaves_before_barrier
from clangpass.analysis.remapping import may_move_lanes
from clangpass.frontend import tree
from clangpass.records.mapping import Mapping
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.spread import Spread
from clangpass.transform.layout import WIDEST_ACCESS, Layout, longest_run
from clangpass.transform.plan.steps import HeldLoop, Plan, Run, WriteBack, all_steps, runs_in
from clangpass.transform.planning import Planner, laid_out
from clangpass.transform.requirements import Requirements
from clangpass.transform.traffic import traffic_of


@dataclass(frozen=True)
class Version:
    layout: Layout
    plan: Plan | None
    """None where the copies only run in sequence."""
    for_eight_bytes: bool | None = None
    """Whether it is for the instantiations that have a type of 8 bytes, or for the others. None is for all."""

    @cached_property
    def requirements(self) -> Requirements:
        if self.plan is None:
            return Requirements([], [])
        return Requirements.of(self.plan.facts, (one for each in self.plan.with_helpers() for one in each.requirements))


def versions_of(facts: Facts, mapping: Mapping) -> list[Version]:
    """Raises `Refused`."""
    kernel, variant, layout = facts.kernel, mapping.variant, Layout(mapping)
    if facts.shares_with_block:
        return [Version(layout, _phased(facts, layout.mapping))]
    if variant.layout == "loop" or any(isinstance(node, tree.NestedScope) for node in kernel.body.walk()):
        return [Version(layout, None)]
    try:
        return _interleaved(facts, layout)
    except RecursionError:  # addresses are followed through every variable
        return [Version(layout, None)]


def _interleaved(facts: Facts, layout: Layout) -> list[Version]:
    kernel, variant, options = facts.kernel, layout.mapping.variant, _Options(facts)
    plain = options.version(layout)
    if variant.copies == 1:
        return [plain if plain.plan and _differs_from_kernel(plain.plan) else Version(layout, None)]
    if not plain.plan or variant.layout or "thread" not in variant.strategies or not may_move_lanes(facts):
        return [plain]
    versions = [options.best(plain)]
    if any(each.is_type for each in kernel.template) and versions[0].layout.runs[0] > 2:
        wider = options.best(options.version(replace(layout, generic_bytes=8)))
        versions = [replace(versions[0], for_eight_bytes=False), replace(wider, for_eight_bytes=True)]
    elif versions[0] is plain or versions[0].requirements.are_known_to_the_hook:
        return versions
    return [*versions, plain if any(each.requirements.may_well_fail for each in versions) else Version(layout, None)]


def _phased(facts: Facts, mapping: Mapping) -> Plan | None:
    """None where the body can run as it is."""
    merges_threads = "thread" in mapping.variant.strategies
    leaving = [each for each in Spread if each > Spread.BLOCK and leaves_before_barrier(facts, each)]
    if not merges_threads and not leaving:
        return None
    try:
        if merges_threads and mapping.variant.layout == "loop":
            raise Refused(Refusal("barrier", "the loop form has no phases"))
        if plan := Planner(mapping.only("thread")).phased(facts):
            return plan
        raise Refused(Refusal("barrier", "its statements cannot be interleaved"))
    except Refused:
        # The check in PTX may yet show that no thread leaves, but it trusts every load to be uniform.
        if merges_threads or Spread.BLOCK_UNLESS_RACING in leaving:
            raise
        return None


def _differs_from_kernel(plan: Plan) -> bool:
    """With one copy, a plan is worth printing only for the loops that it holds and the accesses that it merges."""
    steps = (step for each in plan.with_helpers() for step in all_steps(each.steps))
    return any(isinstance(each, HeldLoop | Run | WriteBack) for each in steps)


class _Options:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._plans: dict[bool, Plan | None] = {}

    def version(self, layout: Layout) -> Version:
        has_runs = layout.runs != (1, 1)
        if has_runs not in self._plans:
            self._plans[has_runs] = Planner(layout.mapping).interleaved(self._facts)
        plan = self._plans[has_runs]
        return Version(layout, plan and laid_out(plan, layout))

    def best(self, plain: Version) -> Version:
        """Adjacent rows may let the compiler share more, so they win a tie. Along the lanes, adjacency must gain."""
        mapping = plain.layout.mapping
        across, down = mapping.variant.thread
        options = [plain]
        for runs in (each for each in dict.fromkeys([(1, down), (across, down), (across, 1)]) if each != (1, 1)):
            option = self.version(replace(plain.layout, mapping=replace(mapping, runs=runs)))
            if option.plan and (longest := _longest_run(option.plan)) < option.layout.mapping.lane_run:
                shorter = (longest, runs[1]) if mapping.lane == "threadIdx.x" else (runs[0], longest)
                option = self.version(replace(plain.layout, mapping=replace(mapping, runs=shorter)))
            options.insert(len(options) if option.layout.mapping.lane_run > 1 else 0, option)
        costs = [(traffic_of(each.plan), place) for place, each in enumerate(options) if each.plan]
        return options[min(costs)[1]] if costs else plain


def _longest_run(plan: Plan) -> int:
    """Beyond it, one wide access would leave gaps between the lanes."""
    types = plan.facts.effects.types
    runs = ((each.layout, run.accesses[0].node) for each in plan.with_helpers() for run, _ in runs_in(each.steps))
    return min((longest_run(layout.bytes_of(types.of(node))) for layout, node in runs), default=WIDEST_ACCESS)

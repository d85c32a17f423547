"""Before the device compiler runs: reads the kernels of one architecture's preprocessed file, and writes twins."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from clangpass.analysis.facts import Facts
from clangpass.analysis.lasting_work import loop_in_helper
from clangpass.analysis.legality import source_refusals
from clangpass.decide.kernel_text import reads_y, text_of
from clangpass.frontend.directive import directive_of
from clangpass.frontend.kernels import UnreadKernel, find_kernels
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Kernel
from clangpass.pipeline.remembering import Memo
from clangpass.records.decision import Decision, KernelKey
from clangpass.records.refusals import Refusal, Refusals, Refused, refuse_all
from clangpass.records.targets import Targets
from clangpass.records.variant import NAME_MARK, Strategy, Variant
from clangpass.settings.environment import MAX_FORCED, Settings
from clangpass.transform.printing.clones import Cloner
from clangpass.transform.printing.splice import Addition
from clangpass.transform.twin import Twin, TwinWriter
from ir_features.symbols import lasting_name

if TYPE_CHECKING:
    from clangpass.analysis.workload.estimate import Workload
    from clangpass.decide.advisor import Advisor, Question
    from clangpass.decide.launches import Conditions
    from clangpass.decide.profiled import Guide

_PROBES: dict[Strategy, Variant] = {
    "thread": Variant(thread=(2, 2), layout="strided"),
    "block": Variant(block=(2, 2), layout="adjacent"),
}
_FLAT_PROBES: dict[Strategy, Variant] = {
    "thread": Variant(thread=(2, 1), layout="strided"),
    "block": Variant(block=(2, 1), layout="adjacent"),
}


@dataclass
class Job:
    """What holds for every architecture of one source."""

    settings: Settings
    standard: str
    failed: frozenset[KernelKey]
    """Kernels whose twins did not compile in an earlier attempt."""
    source: str
    progress: Callable[[str], object]
    """Told of each step for a kernel, which shows that the analysis does not hang."""
    memo: Memo
    kernel_count: int = 0
    """How many the architecture that is being planned compiles."""

    @cached_property
    def guide(self) -> "Guide | None":
        if not (path := self.settings.profile_file):
            return None
        from clangpass.decide.profiled import Guide  # most builds have no profile

        return Guide.load(Path(path))

    @cached_property
    def advisor(self) -> "Advisor":
        from clangpass.decide.advisor import Advisor  # numpy is slow to import

        return Advisor.of(self.settings.model)


@dataclass
class KernelPlan:
    decision: Decision
    kernel: Kernel | None = None
    wanted: list[Variant] = field(default_factory=list)
    addition: Addition | None = None
    modelled: list[Variant] = field(default_factory=list)
    """Those of `wanted` that the model chose."""
    digest: str | None = None
    """Set where it is tuned, or a profile has a kernel of its name."""
    writer: TwinWriter | None = None
    probes: dict[Strategy, Variant] = field(default_factory=dict)
    """The twins whose PTX shows whether each strategy is legal."""
    failed_probes: Refusals = field(default_factory=dict)
    """They are kept out of the decision until it is made, so that it is the build's."""

    @property
    def facts(self) -> Facts | None:
        return self.writer.facts if self.writer else None

    @cached_property
    def workload(self) -> "Workload":
        from clangpass.analysis.workload.estimate import workload_of  # a forced build does not need numpy

        assert self.facts
        return workload_of(self.facts)

    @cached_property
    def question(self) -> "Question":
        from clangpass.decide.advisor import Question  # likewise

        assert self.kernel
        return Question.about(self.kernel, self.workload)


@dataclass
class DevicePass:
    preprocessed: Path
    targets: Targets
    plans: list[KernelPlan]


def plan_twins(job: Job, source: Source, preprocessed: Path, targets: Targets) -> DevicePass:
    kernels = [each for each in find_kernels(source, job.standard, _may_be_respelt) if NAME_MARK not in each.name]
    read = [each for each in kernels if isinstance(each, Kernel)]
    cloners = {own: Cloner(own, [each for each in read if each.source is own]) for own in {e.source for e in read}}
    job.kernel_count = sum(each.instance_count for each in read if not each.respelling)
    plans = []
    for number, kernel in enumerate(kernels, 1):
        job.progress(f"rewriting kernel {number} of {len(kernels)}, {kernel.name}")
        try:
            plans.append(_plan(job, kernel, cloners, targets))
        except RecursionError:
            unread = UnreadKernel(kernel.name, kernel.position, "too-large", "too long a chain of variables or calls")
            plans.append(_plan(job, unread, cloners, targets))
    job.progress("compiling")
    return DevicePass(preprocessed, targets, plans)


def _may_be_respelt(kernel: Kernel) -> bool:
    return NAME_MARK not in kernel.name and not source_refusals(kernel) and directive_of(kernel) != "off"


def _plan(job: Job, kernel: Kernel | UnreadKernel, cloners: dict[Source, Cloner], targets: Targets) -> KernelPlan:
    name = kernel.qualified_name if isinstance(kernel, Kernel) else kernel.name
    position = kernel.place if isinstance(kernel, Kernel) else kernel.position
    decision = Decision(
        name, os.path.normpath(position.file), position.line, "forced" if job.settings.forced else "model"
    )
    if isinstance(kernel, UnreadKernel):
        decision.obstacle = Refusal(kernel.code, kernel.detail)
        decision.refusals = refuse_all(decision.obstacle)
        return KernelPlan(decision)
    if not kernel.has_own_instances:
        decision.refusals = refuse_all(Refusal("twin-unmatched"))
        return KernelPlan(decision, kernel)
    if kernel.respelling:
        decision.label, decision.signature = kernel.label, kernel.respelling.signature
    if job.settings.probes:
        decision.text, decision.last_line = text_of(kernel), kernel.last_line
    decision.refusals = source_refusals(kernel)
    if kernel.has_auto_parameter:
        why = next(iter(kernel.not_respelt.values()), ("", kernel.position))
        decision.refusals = refuse_all(Refusal("auto-parameter", *why)) | decision.refusals
    writer = TwinWriter(kernel, cloners[kernel.source])
    for refusal in writer.stranded_reads():
        decision.refusals.setdefault(refusal.strategy or "thread", replace(refusal, strategy=None))
    selection = job.settings.selection
    directive = directive_of(kernel) or selection.pin_of(name, kernel.label)
    forced = (directive,) if isinstance(directive, Variant) else job.settings.forced
    plan = KernelPlan(decision, kernel, writer=writer)
    if directive == "off":
        decision.source, decision.obstacle = "forced", Refusal("excluded")
    elif key := selection.leaving_out(
        name, (decision.file, os.path.normpath(kernel.position.file), job.source), kernel.label
    ):
        decision.source, decision.obstacle = "forced", Refusal("not-selected", f"by {key}")
    elif forced:
        decision.source, plan.wanted = "forced", _legal(forced, decision)
    else:
        decision.obstacle = writer.facts.lane_exchange if decision.legal else decision.refusals["block"]
        if not decision.obstacle:
            (_choose_for_tuning if job.settings.tuning else _choose)(job, writer.facts, plan, targets)
    if decision.key in job.failed:
        return _after_failure(plan)
    twins = _write_twins(writer, plan.wanted, decision)
    plan.wanted = list(twins)
    for strategy in decision.legal if job.settings.probes else ():
        try:
            probe = _probe(writer, strategy, decision, [twins[each] for each in plan.modelled if each in twins])
            twins[probe.variant], plan.probes[strategy] = probe, probe.variant
        except Refused as refused:
            plan.failed_probes[strategy] = refused.refusal
    if twins:
        plan.addition = Addition(kernel, writer.body_function(), writer.given_names(), [*twins.values()], writer.clones)
    return plan


def _after_failure(plan: KernelPlan) -> KernelPlan:
    """If no twin was wanted, it was a probe that did not compile."""
    decision, failure = plan.decision, Refusal("twin-failed")
    if plan.wanted:
        decision.obstacle, decision.refusals = failure, refuse_all(failure) | decision.refusals
    return replace(plan, wanted=[], modelled=[], failed_probes=refuse_all(failure))


def probes_for(kernel: Kernel) -> dict[Strategy, Variant]:
    """For each strategy, the smallest twin that merges the axes which the kernel reads."""
    return _PROBES if reads_y(kernel) else _FLAT_PROBES


def sequential_only(kernel: Kernel, entry: str) -> Refusal:
    return Refusal("sequential-only", *kernel.not_respelt.get(lasting_name(entry), ("", None)))


def _write_twins(writer: TwinWriter, wanted: list[Variant], decision: Decision) -> dict[Variant, Twin]:
    twins = {}
    for variant in wanted:
        try:
            twins[variant] = writer.twin(variant)
        except Refused as refused:
            decision.obstacle = refused.refusal
    return twins


def _probe(writer: TwinWriter, strategy: Strategy, decision: Decision, built: list[Twin]) -> Twin:
    """Compiling takes the time, so any twin will do that merges the axes which the kernel reads. Raises `Refused`."""
    full, is_2d = writer.twin(_PROBES[strategy]), reads_y(writer.facts.kernel)
    decision.interleaved += [strategy] if full.is_interleaved else []
    for twin in (each for each in built if each.variant.needed == (strategy,) and not each.form.splits_warps):
        across, down = twin.variant.factors(strategy)
        if across > 1 and (down > 1 or not is_2d):
            return twin
    return full if is_2d else writer.twin(probes_for(writer.facts.kernel)[strategy])


def _legal(variants: Iterable[Variant], decision: Decision) -> list[Variant]:
    wanted = []
    for variant in variants:
        if refusal := next((decision.refusals[each] for each in variant.needed if each in decision.refusals), None):
            decision.obstacle = refusal
        elif variant.needed:
            wanted.append(variant)
    return wanted


def _choose(job: Job, facts: Facts, plan: KernelPlan, targets: Targets) -> None:
    kernel, decision = facts.kernel, plan.decision
    decision.obstacle = loop_in_helper(kernel)
    if not decision.obstacle:
        plan.modelled = list(_chosen(job, plan, targets, _expected(facts, plan.workload)))
    if job.guide and decision.name in job.guide.by_name:
        plan.digest = decision.digest = kernel.digest()
        # Each architecture may see another text, and a twin has to be in all of them.
        digest = plan.digest if targets.named == 1 else None
        plan.wanted = _legal(job.guide.twins_for(decision.name, digest, decision.signature), decision)
    plan.wanted = list(dict.fromkeys([*plan.wanted, *plan.modelled]))[:MAX_FORCED]


def _choose_for_tuning(job: Job, facts: Facts, plan: KernelPlan, targets: Targets) -> None:
    kernel, legal, advisor = facts.kernel, plan.decision.legal, job.advisor
    plan.decision.source, plan.digest = "tuning", kernel.digest()
    plan.wanted = advisor.candidates(legal, is_2d=reads_y(kernel), may_remap=plan.workload.may_remap)[:MAX_FORCED]
    if job.settings.tuning != "all":
        expected = _expected(facts, plan.workload)
        chosen = _chosen(job, plan, targets, expected)
        plan.wanted = advisor.shortlist(plan.question, targets.weights, plan.wanted, expected, chosen)


def _chosen(job: Job, plan: KernelPlan, targets: Targets, expected: "Conditions") -> tuple[Variant, ...]:
    from clangpass.decide.advisor import Advisor, Allowance  # likewise

    asked = plan.question, targets.weights, plan.decision.legal, expected, Allowance.among(job.kernel_count)
    return job.memo.call(Advisor.choose, job.advisor, *asked)


def _expected(facts: Facts, workload: "Workload") -> "Conditions":
    from clangpass.decide.launches import Conditions  # likewise

    cooperates = facts.shares_with_block or facts.needs_lanes_together
    return Conditions(
        whole_warps=facts.needs_lanes_together,
        has_blocks_in_turn=facts.shares_with_block,
        has_wide_accesses=workload.has_neighbours and not cooperates,
    )

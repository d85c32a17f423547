"""After the device compiler has run: checks each twin in PTX, and decides when those that pass will run."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from clangpass.analysis.culprits import located
from clangpass.analysis.exchange import updates_in_place
from clangpass.check.rules.arithmetic_loops import arithmetic_loop
from clangpass.check.rules.instructions import lack_of_room, unread_indices
from clangpass.frontend.tree import Kernel
from clangpass.pipeline.checking import Checker, check_originals
from clangpass.pipeline.closures import Closure
from clangpass.pipeline.images import Image, arguments_of, loads_globally, narrowest_access
from clangpass.pipeline.obstacles import complete_obstacles
from clangpass.pipeline.plan import DevicePass, Job, KernelPlan, sequential_only
from clangpass.pipeline.remembering import Memo
from clangpass.pipeline.resources import harmless_local_bytes, resource_refusal
from clangpass.records.chart import Chart
from clangpass.records.decision import Decision
from clangpass.records.form import Needs
from clangpass.records.marks import SEQUENTIAL_MARK
from clangpass.records.refusals import Refusal
from clangpass.records.subject import KernelId
from clangpass.records.variant import Strategy, Variant
from clangpass.stubs.tables import Dispatch
from clangpass.transform.twin import Twin
from ir_features.symbols import demangle
from predictor.gpus import Gpu

if TYPE_CHECKING:
    from clangpass.decide.launches import Conditions


@dataclass(frozen=True)
class _Build:
    """One kernel, as one architecture compiled it."""

    plan: KernelPlan
    image: Image
    memo: Memo

    @property
    def was_compiled_plain(self) -> bool:
        """The driver for clang drops all of a file's twins where they might change its originals."""
        kernel = self.plan.kernel
        return bool(kernel and kernel.source.clang_headers and self.plan.addition and not self.image.has_twins)

    @cached_property
    def checker(self) -> Checker:
        assert self.plan.kernel
        return Checker(self.plan.kernel, self.image, self.memo)

    def twin(self, variant: Variant) -> Twin | None:
        twins = self.plan.addition.twins if self.plan.addition else []
        return next((twin for twin in twins if twin.variant == variant), None)


def settle(
    job: Job, passes: list[DevicePass], plain_compilers: list[Callable[[], str]], closures: tuple[Closure, ...]
) -> tuple[list[Decision], dict[str, Dispatch]]:
    """Each kernel's decision, and how to launch each of its entries."""
    builds: dict[tuple[str, int], list[_Build]] = defaultdict(list)
    for device_pass, compile_plain in zip(passes, plain_compilers, strict=True):
        image = Image(device_pass.preprocessed, device_pass.targets.assembler, closures)
        job.progress("reading the compiled code")
        check_originals(image, [plan.addition.kernel for plan in device_pass.plans if plan.addition], compile_plain)
        for plan in device_pass.plans:
            builds[plan.decision.name, plan.kernel.ordinal if plan.kernel else -plan.decision.line].append(
                _Build(plan, image, job.memo)
            )
    digests: dict[str, set[str | None]] = defaultdict(set)
    for plan in (plan for device_pass in passes for plan in device_pass.plans):
        digests[plan.decision.name].add(plan.digest)
    # Overloaded templates all claim each other's entries, and those of their specialisations.
    firsts = ((group[0].image, group[0].plan.kernel) for group in builds.values())
    claimed = {
        each.name for image, kernel in firsts if kernel and not kernel.template for each in image.originals(kernel)
    }
    decisions = []
    dispatches: dict[str, Dispatch] = {}
    for number, group in enumerate(builds.values(), 1):
        settler = _Settler(
            job,
            f"kernel {number} of {len(builds)}",
            group,
            passes[0].targets.gpus,
            is_everywhere=len(group) == len(passes),
        )
        for entry, dispatch in settler.dispatches(digests[settler.decision.name], claimed).items():
            # Of several templates that claim an entry, only one has twins for it.
            if dispatch.twins or entry not in dispatches:
                dispatches[entry] = dispatch
        kernel = group[0].plan.kernel
        is_stood_for = kernel and (kernel.respelling or kernel.respelt)
        decisions += [settler.decision] if settler.decision.is_instantiated or not is_stood_for else []
    return decisions, dispatches


class _Settler:
    def __init__(
        self, job: Job, title: str, builds: list[_Build], gpus: tuple[Gpu, ...], *, is_everywhere: bool
    ) -> None:
        self._job, self._builds, self._gpus, self._is_everywhere = job, builds, gpus, is_everywhere
        self._title, self._plan = title, builds[0].plan
        self.decision = self._plan.decision
        self._needs: dict[str, dict[Variant, Needs]] = defaultdict(lambda: defaultdict(Needs))
        self._pairs = {
            (build.image, twin.variant): build.image.pairs(twin)
            for build in builds
            for twin in (build.plan.addition.twins if build.plan.addition else [])
        }
        for build in builds[1:]:
            self.decision.refusals = build.plan.decision.refusals | self.decision.refusals
            self.decision.obstacle = self.decision.obstacle or build.plan.decision.obstacle

    def dispatches(self, namesakes: set[str | None], claimed: set[str]) -> dict[str, Dispatch]:
        """`namesakes` are the digests of the file's kernels that have this one's name. No template has `claimed`."""
        kernel, decision = self._plan.kernel, self.decision
        if kernel is None:
            return {}
        entries = [entry.name for entry in self._builds[0].image.originals(kernel)]
        entries = [each for each in entries if not (kernel.template and each in claimed)]
        decision.is_instantiated = bool(entries)
        own = {
            entry: replace(decision, refusals=dict(decision.refusals), targets={}, dropped={}, unchecked={})
            for entry in entries
        }
        dispatches = {entry: self._dispatch(kernel, entry, own[entry]) for entry in entries}
        decision.obstacle = None if entries else decision.obstacle
        for entry, each in own.items():
            self._conclude(each, {entry: dispatches[entry]}, namesakes)
            self._explain(each, entry)
            decision.absorb(each)
        self._conclude(decision, dispatches, namesakes)
        if not entries and self._builds[0].image.has_unreadable_entry(kernel):
            decision.is_instantiated, decision.obstacle = True, Refusal("twin-unmatched", "its symbol cannot be read")
        elif not entries and kernel.has_auto_parameter:
            decision.obstacle = None  # only an instantiation shows whether it can be respelt
        elif not entries:
            self._explain(decision, None)
        if len(entries) > 1 and self._job.settings.probes:
            decision.instances = {entry: replace(each, warning=decision.warning) for entry, each in own.items()}
        return {
            entry: each if each.twins else replace(each, why_no_twin=own[entry].reason)
            for entry, each in dispatches.items()
        }

    def _conclude(self, decision: Decision, dispatches: dict[str, Dispatch], namesakes: set[str | None]) -> None:
        if self._plan.digest and decision.source != "tuning" and (guide := self._job.guide):
            followed = [each for dispatch in dispatches.values() for each in dispatch.profiled]
            guide.explain(decision, [self._identity(each) for each in dispatches], followed, namesakes)
        used = {variant for dispatch in dispatches.values() for variant in dispatch.twins}
        decision.variants = [variant for variant in self._plan.wanted if variant in used]

    def _explain(self, decision: Decision, entry: str | None) -> None:
        """What probes show comes last, and changes no reason."""
        if not decision.variants:
            decision.obstacle = decision.obstacle or (None if decision.legal else decision.refusals["block"])
            code = self._builds[0].image.code(entry) if entry else None
            complete_obstacles(decision, self._plan, code, self._job.memo)
        for strategy in decision.legal if self._job.settings.probes else ():
            if refusal := self._probed(entry, strategy):
                decision.refusals[strategy] = self._located(refusal)

    def _probed(self, entry: str | None, strategy: Strategy) -> Refusal | None:
        failure = next(filter(None, (each.plan.failed_probes.get(strategy) for each in self._builds)), None)
        if failure or not entry:
            return failure
        probe = self._plan.probes[strategy]
        refusal = self._refusal(entry, probe, [each for each in self._builds if each.plan.probes[strategy] == probe])
        is_template = self._plan.kernel and self._plan.kernel.template
        return None if refusal and is_template and refusal.code == "twin-unmatched" else refusal

    def _located(self, refusal: Refusal) -> Refusal:
        return located(refusal, self._plan.facts) if self._plan.facts else refusal

    def _dispatch(self, kernel: Kernel, entry: str, decision: Decision) -> Dispatch:
        """Fills in `decision`, which is this entry's own."""
        self._job.progress(f"checking {self._title}, {demangle(entry)}")
        twins = self._sound_twins(entry, decision)
        guide = self._job.guide if self._plan.digest and decision.source != "tuning" else None
        measured = guide.entries_for(self._identity(entry)) if guide else []
        doubts = {each: doubt for each in self._plan.modelled if each in twins and (doubt := self._doubt(entry, each))}
        useless = doubts.keys() - {each.twin for each in measured}
        twins = {
            each: name for each, name in twins.items() if each not in useless and self._passes(entry, each, decision)
        }
        decision.obstacle = decision.obstacle or next(iter(doubts.values()), None)
        chart, profiled = Chart(), [each for each in measured if each.twin is None or each.twin in twins]
        if decision.source == "forced":
            decision.targets = dict.fromkeys((gpu.sm for gpu in self._gpus), next(iter(twins), None))
        elif decision.source != "tuning":
            promising = {each: twins[each] for each in self._plan.modelled if each in twins and each not in doubts}
            chart = self._chart(entry, promising, decision)
            used = {*chart.twins, *(each.twin for each in profiled)}
            twins = {variant: twin for variant, twin in twins.items() if variant in used}
        return Dispatch(
            decision.title,
            twins,
            self._needs[entry],
            chart,
            decision.source == "forced",
            {variant: self._harmless_local_bytes(entry, variant) for variant in twins},
            self._single_axes(kernel, entry) if twins else 0,
            "",
            len(self._builds[0].image.module.functions[entry].parameters),
            profiled,
            self._identity(entry) if decision.source == "tuning" and twins else None,
            frozenset().union(*(each.plan.facts.limits for each in self._builds if each.plan.facts and twins)),
            arguments_of(kernel, self._builds[0].image.module.functions[entry]),
        )

    def _identity(self, entry: str) -> KernelId:
        """As the newest architecture sees the kernel, unless the profile knows it as another does."""
        assert self._plan.kernel
        signature, found = demangle(entry).encode("latin-1").decode(errors="replace"), []
        file = os.path.basename(self._plan.kernel.position.file)
        for plan in (each.plan for each in sorted(self._builds, key=lambda each: -each.image.module.target)):
            arguments = (
                plan.kernel.digest_of_arguments(signature) if plan.kernel and plan.kernel.written.template else ""
            )
            digest = "-".join(filter(None, (plan.digest, arguments)))
            found.append(KernelId(self.decision.name, file, signature, digest))
        guide = self._job.guide if self.decision.source != "tuning" else None
        return next((each for each in found if guide and guide.entries_for(each)), found[0])

    def _sound_twins(self, entry: str, decision: Decision) -> dict[Variant, str]:
        twins = {}
        for variant in self._plan.wanted:
            if refusal := self._refusal(entry, variant, self._builds):
                decision.obstacle = decision.obstacle or refusal
            else:
                twins[variant] = self._pairs[self._builds[0].image, variant][entry].name
        return twins

    def _passes(self, entry: str, variant: Variant, decision: Decision) -> bool:
        """The check. Force overrides only what is in doubt."""
        is_forced = decision.source == "forced"
        for build in self._builds:
            self._job.progress(f"checking {self._title}, {demangle(entry)}")
            twin, needs = self._pairs[build.image, variant][entry], self._needs[entry][variant]
            refusal = build.checker.refusal(entry, twin, variant, needs, is_forced=is_forced)
            if refusal and is_forced and refusal.code == "twin-unchecked":
                decision.unchecked[variant] = refusal
            elif refusal:
                decision.dropped[variant], decision.obstacle = self._located(refusal), decision.obstacle or refusal
                return False
        return True

    def _chart(self, entry: str, twins: dict[Variant, str], decision: Decision) -> Chart:
        if not decision.legal or not self._plan.facts:
            return Chart()
        from clangpass.analysis.workload.estimate import workload_of
        from clangpass.pipeline.charting import chart_for  # numpy is slow to import

        question = self._plan.question
        if question.launches.workload.has_generic_elements and twins:
            workload = workload_of(self._plan.facts, narrowest_access(self._builds[0].image.module.functions[entry]))
            question = replace(question, launches=replace(question.launches, workload=workload))
        by_image = {
            image: {variant: self._conditions(image, entry, variant, twin) for variant, twin in twins.items()}
            for image in (each.image for each in self._builds)
        }
        return chart_for(self._job, self._plan.facts.kernel, question, entry, by_image, self._gpus, decision)

    def _refusal(self, entry: str, variant: Variant, builds: list[_Build]) -> Refusal | None:
        """The GPU picks the image at run time, so a twin must be sound in all of them."""
        twins = [self._pairs.get((build.image, variant), {}).get(entry) for build in builds]
        if any(each.was_compiled_plain for each in self._builds):
            return Refusal("clang-only", "a symbol of its file is named after an unnamed type, or a pragma is unclear")
        if not self._is_everywhere or len({twin and twin.name for twin in twins}) > 1:
            return Refusal("twin-unmatched")
        for build, twin in zip(builds, twins, strict=True):
            written = build.twin(variant)
            if twin is None or written is None:
                return lack_of_room(build.image.module.functions[entry]) or Refusal("twin-unmatched")
            if isinstance(found := build.checker.needs(entry, twin, variant, written.form), Refusal):
                return found
            self._needs[entry][variant] |= found
        return None

    def _doubt(self, entry: str, variant: Variant) -> Refusal | None:
        """What makes a sound twin unlikely to gain what the model says."""
        for build in self._builds:
            image, twin = build.image, build.twin(variant)
            compiled = self._pairs[image, variant][entry]
            overlaps = twin and twin.overlaps_loads and SEQUENTIAL_MARK not in compiled.text
            has_phases = twin and twin.form.separates_blocks
            is_merged = variant.copies > 1
            if is_merged and not (overlaps or has_phases) and loads_globally(image.module.functions[entry]):
                return sequential_only(twin.kernel, entry) if twin else Refusal("sequential-only")
            may_last = is_merged and self._plan.workload.has_unknown_loops
            if may_last and (refusal := arithmetic_loop(image.module.functions[entry])):
                return refusal
            if refusal := resource_refusal(image, image.module.functions[entry], compiled):
                return refusal
        return None

    def _single_axes(self, kernel: Kernel, entry: str) -> int:
        """See `repeats_updates` in the hook."""
        unread = [unread_indices(each.image.module, each.image.module.functions[entry]) for each in self._builds]
        bits = {1 << axis for axes in unread for axis, is_unread in enumerate(axes) if is_unread}
        return sum(bits) if self._plan.facts and updates_in_place(kernel, self._plan.facts.effects) else 0

    def _harmless_local_bytes(self, entry: str, variant: Variant) -> int:
        images = (each.image for each in self._builds)
        return max(
            harmless_local_bytes(each.module.functions[entry], self._pairs[each, variant][entry]) for each in images
        )

    def _conditions(self, image: Image, entry: str, variant: Variant, twin: str) -> "Conditions":
        from clangpass.decide.launches import USUAL_REGISTERS, Conditions  # numpy is slow to import

        written = self._builds[0].twin(variant)
        return Conditions(
            registers=image.registers(twin) or USUAL_REGISTERS,
            whole_warps=self._needs[entry][variant].whole_warps,
            original_registers=image.registers(entry) or USUAL_REGISTERS,
            has_blocks_in_turn=bool(written and written.form.separates_blocks),
            has_wide_accesses=bool(self._needs[entry][variant].multiples),
        )

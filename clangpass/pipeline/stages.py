"""Runs the two stages, and turns what they find into plain results."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from clangpass.frontend.source import Source
from clangpass.pipeline.closures import Closure
from clangpass.pipeline.plan import DevicePass, Job, plan_twins
from clangpass.pipeline.results import Planned, Settled
from clangpass.pipeline.settle import settle
from clangpass.records.decision import KernelKey, TwinText
from clangpass.records.outcome import Edited
from clangpass.records.targets import Targets
from clangpass.stubs.tables import hooked
from clangpass.transform.printing.splice import Addition, listing, splice
from clangpass.transform.twin import Twin


def run_plan(job: Job, source: Source, preprocessed: Path, targets: Targets) -> tuple[DevicePass, Planned]:
    device_pass = plan_twins(job, source, preprocessed, targets)
    added = [(plan.decision.key, plan.addition) for plan in device_pass.plans if plan.addition]
    if not added:
        return device_pass, Planned(bool(device_pass.plans))
    spliced = splice(source, [addition for _, addition in added])
    edited = tuple(each for pair in added for each in _edited(*pair))
    return device_pass, Planned(True, spliced.insertions, edited, tuple(spliced.split_lines))


def run_settle(
    job: Job, passes: list[DevicePass], plain_compilers: list[Callable[[], str]], closures: tuple[Closure, ...]
) -> Settled:
    decisions, dispatches = settle(job, passes, plain_compilers, closures)
    additions = [plan.addition for each in passes for plan in each.plans if plan.addition]
    return Settled(
        decisions,
        [hooked(number, *pair) for number, pair in enumerate(dispatches.items())],
        {twin.name for addition in additions for twin in addition.twins},
        [_listing(passes[0])] if job.settings.probes else [],
    )


def _edited(key: KernelKey, addition: Addition) -> Iterator[Edited]:
    """The lines under which the kernel's twins and its clones are compiled."""
    kernel, names = addition.kernel, tuple(twin.name for twin in addition.twins)
    spans = [[kernel.source.position(offset) for offset in (kernel.start, kernel.body.end)]]
    if kernel.respelling:
        spans = [[each] for each in {kernel.source.position(node.start) for node in (kernel.body, *kernel.body.walk())}]
    spans += ([line.position for line in clone.lines if line.position] for clone in addition.all_clones)
    for positions in spans:
        lines = [each.line for each in positions]
        yield Edited(key, os.path.normpath(positions[0].file), min(lines), max(lines), names)


def _listing(device_pass: DevicePass) -> str:
    """Of the twins that are in use. Each decision gets its own part too."""
    additions = []
    for plan in device_pass.plans:
        shown = plan.decision.variants if plan.decision.is_instantiated else plan.wanted
        if plan.addition and shown:
            twins = [twin for twin in plan.addition.twins if twin.variant in shown]
            additions.append(replace(plan.addition, twins=twins))
            plan.decision.twin_texts = {twin.variant: _text_of(twin, plan.addition) for twin in twins}
            for instance in (each for each in plan.decision.instances.values() if each.variants):
                instance.twin_texts = plan.decision.twin_texts
    return listing(additions)


def _text_of(twin: Twin, addition: Addition) -> TwinText:
    """A twin that is not interleaved is only a loop around the kernel's body, so it starts with that."""

    def text(own: Twin, around: Addition) -> str:
        lines = listing([replace(around, twins=[own])]).split("\n")
        return "\n".join(each for each in lines if not (each.startswith("// ") and each.endswith(f" as {own.variant}")))

    body = addition.body_function if twin.calls_body else []
    first, called = ([], body) if twin.is_interleaved else (body, [])
    has_called = called or addition.clones or twin.helpers
    return TwinText(
        text(replace(twin, helpers=[]), replace(addition, body_function=first, clones=[])),
        text(replace(twin, definition=[]), replace(addition, body_function=called)) if has_called else "",
        twin.is_interleaved,
    )

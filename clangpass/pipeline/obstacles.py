"""Finds all that stands in the way of a kernel's twins, so that following one remedy does not just uncover the next.

It needs no compiled twin, and so a build and every tool find the same.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from clangpass.analysis.culprits import library_index_reads, located
from clangpass.analysis.lasting_work import loop_in_helper
from clangpass.analysis.legality import hazards_in
from clangpass.check.rules.arithmetic_loops import arithmetic_loop
from clangpass.check.rules.cooperation import foresee_cooperation
from clangpass.check.rules.instructions import has_assertion, own_findings
from clangpass.pipeline.images import Code, loads_globally
from clangpass.pipeline.plan import KernelPlan, probes_for, sequential_only
from clangpass.pipeline.remembering import Memo
from clangpass.records.decision import Decision
from clangpass.records.form import Form
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.variant import STRATEGIES, Variant
from clangpass.support.switches import is_set
from clangpass.transform.twin import TwinWriter
from ir_features.errors import UnsupportedPtx

_ENOUGH = ("excluded", "not-selected", "parse-error", "too-large", "auto-parameter")
"""The user wants no twin, or the tree cannot be trusted."""


def complete_obstacles(decision: Decision, plan: KernelPlan, code: Code | None, memo: Memo) -> None:
    """For a kernel that is left alone. A template that is not instantiated has no `code`."""
    first, writer = decision.obstacle, plan.writer
    if not writer or (first and first.code in _ENOUGH):
        return
    found = [first] if first else []
    try:
        hazards = [*hazards_in(writer.facts.kernel), *(memo.call(_in_original, code) if code else ())]
        found += hazards
        found += _against_strategies(writer, code, memo)
        if first and decision.source != "forced":
            found += _against_choice(plan, writer, code)
            # A hazard may itself be what keeps the copies apart.
            found += _against_interleaving(writer, code) if code and not hazards else ()
    except (RecursionError, Refused, UnsupportedPtx):
        pass  # it is too large or too strange to follow further
    except Exception:  # a fault here must not cost the file's other kernels their twins
        if is_set("CLANGPASS_STRICT"):
            raise
    by_code: dict[str, list[Refusal]] = defaultdict(list)
    for each in found:
        by_code[each.code].append(each)
    merged = [_merged(alike, writer) for alike in by_code.values()]
    ruled_out = {strategy for each in merged for strategy in ([each.strategy] if each.strategy else STRATEGIES)}
    if code and not first and len(ruled_out) < len(STRATEGIES):
        decision.further = merged  # the other strategy is open, and the model sees no gain in it
    elif merged:
        decision.obstacle, *decision.further = merged


def _against_strategies(writer: TwinWriter, code: Code | None, memo: Memo) -> Iterator[Refusal]:
    yield from writer.stranded_reads()
    if places := library_index_reads(writer.facts):
        yield Refusal("index-outside-body", "threadIdx, in a library", strategy="thread").at(places)
    for strategy, variant in reversed(probes_for(writer.facts.kernel).items()):
        try:
            form, runs_as_written = writer.outline(variant)
            refusal = memo.call(_foreseen, code, variant, form, runs_as_written) if code else None
        except Refused as refused:
            refusal = refused.refusal
        yield from [replace(refusal, strategy=strategy)] if refusal else []


def _against_choice(plan: KernelPlan, writer: TwinWriter, code: Code | None) -> Iterator[Refusal]:
    """What a pin would overrule."""
    facts = writer.facts
    yield from filter(None, (facts.lane_exchange, loop_in_helper(facts.kernel)))
    if not code:
        return
    if has_assertion(code.module, code.entry):
        yield Refusal("assertion")
    if plan.workload.has_unknown_loops and (refusal := arithmetic_loop(code.entry)):
        yield refusal


def _against_interleaving(writer: TwinWriter, code: Code) -> Iterator[Refusal]:
    facts = writer.facts
    if (
        loads_globally(code.entry)
        and not facts.shares_with_block
        and not writer.overlaps_loads(probes_for(facts.kernel)["block"])
    ):
        yield sequential_only(facts.kernel, code.entry.name)


def _merged(alike: list[Refusal], writer: TwinWriter) -> Refusal:
    """Those of one code. The source knows the lines best, and the search for all of them knows the strategy."""
    placed = [located(each, writer.facts) for each in dict.fromkeys(alike)]
    exact = [each for each in placed if each.position and not each.is_at_one_of]
    first = exact[0].at(place for each in exact for place in each.places) if exact else placed[0]
    strategies = {each.strategy for each in alike[1:] or alike} | {alike[0].strategy} - {None}
    return replace(first, strategy=strategies.pop() if len(strategies) == 1 else None)


def _in_original(code: Code) -> tuple[Refusal, ...]:
    return tuple(own_findings(code.module, code.entry))


def _foreseen(code: Code, variant: Variant, form: Form, runs_as_written: bool) -> Refusal | None:
    try:
        foresee_cooperation(code.module, code.entry, variant, form, runs_as_written=runs_as_written)
    except Refused as refused:
        return refused.refusal
    return None

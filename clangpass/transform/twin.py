"""The rewriter's entry: plans a kernel's twin, prints it, and says what was done."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from clangpass.analysis.facts import Facts
from clangpass.analysis.legality import STRATEGY_OF
from clangpass.analysis.remapping import best_lane, tie_to_launch
from clangpass.analysis.shared_races import shared_race
from clangpass.frontend import tree
from clangpass.frontend.tree import Kernel
from clangpass.records.form import Form
from clangpass.records.mapping import Mapping
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.variant import Variant
from clangpass.transform.layout import Layout
from clangpass.transform.printing.clones import Clone, Cloner
from clangpass.transform.printing.code import Line
from clangpass.transform.printing.functions import FunctionPrinter
from clangpass.transform.printing.kernels import KernelPrinter
from clangpass.transform.printing.signature import Signature
from clangpass.transform.versions import Version, versions_of


@dataclass(frozen=True)
class Twin:
    kernel: Kernel
    variant: Variant
    name: str
    form: Form
    is_interleaved: bool
    overlaps_loads: bool
    definition: list[Line]
    helpers: list[Clone]
    declaration: list[Line]
    """A template's twin is declared before the original, whose body then mentions it to instantiate it."""
    mention: str
    calls_body: bool


class TwinWriter:
    def __init__(self, kernel: Kernel, cloner: Cloner) -> None:
        self._kernel, self._cloner = kernel, cloner
        self.facts = Facts(kernel, cloner.reads)
        redirects = cloner.in_kernel(kernel.body)
        self.clones, self._stranded = cloner.needed_by(redirects)
        self._signature = Signature(kernel)
        self._printer = KernelPrinter(self.facts, self._signature, redirects)

    def body_function(self) -> list[Line]:
        return self._printer.body_function()

    def given_names(self) -> list[tuple[int, str]]:
        """The original needs names for its unnamed template parameters, to mention its twins."""
        return [(each.name_offset, name) for each, name in self._signature.names.template.items() if not each.name]

    def stranded_reads(self) -> Iterator[Refusal]:
        for node in self._stranded:
            # The phased form of a helper has the indices at hand.
            is_phased = self.facts.leads_to_barrier(node)
            for name in () if is_phased else sorted(self.facts.reads.of_node(node)):
                where = f" in '{node.callees[0].name}'" if isinstance(node, tree.Call) else ""
                position = self._kernel.source.position(node.start)
                yield Refusal("index-outside-body", name + where, position, strategy=STRATEGY_OF[name])

    def outline(self, variant: Variant) -> tuple[Form, bool]:
        """Its form, and whether its copies run the body as written. Only barriers need a plan. Raises `Refused`."""
        mapping = Mapping.of(variant)
        if refusal := shared_race(self.facts, mapping):
            raise Refused(refusal)
        versions = (
            versions_of(self.facts, mapping) if self.facts.shares_with_block else [Version(Layout(mapping), None)]
        )
        return self._form(versions), not versions[0].plan

    def overlaps_loads(self, variant: Variant) -> bool:
        plan = versions_of(self.facts, Mapping.of(variant))[0].plan
        return bool(plan and plan.overlaps_loads)

    def twin(self, variant: Variant) -> Twin:
        """Raises `Refused`."""
        kernel, facts = self._kernel, self.facts
        mapping = Mapping.of(variant)
        if refusal := (tie_to_launch(facts) if variant.remaps else None) or shared_race(facts, mapping):
            raise Refused(refusal)
        mapping = replace(mapping, lane=best_lane(facts.survey).follows) if variant.remaps else mapping
        versions = versions_of(facts, mapping)
        plan, name = versions[0].plan, self._printer.twin_name(mapping)
        functions = FunctionPrinter(kernel, self._cloner)
        instance = name + self._signature.template_arguments
        mention = f"if constexpr (::clangpass::Room<decltype({instance})>::value) (void)&{instance};"
        return Twin(
            kernel=kernel,
            variant=variant,
            name=name,
            form=self._form(versions),
            is_interleaved=bool(plan) and (not facts.shares_with_block or "thread" in variant.strategies),
            overlaps_loads=bool(plan and plan.overlaps_loads),
            definition=self._printer.definition(versions, functions),
            helpers=functions.clones,
            declaration=self._printer.declaration(mapping) if kernel.template else [],
            mention=mention if kernel.template else "",
            calls_body=not (plan and facts.shares_with_block),
        )

    def _form(self, versions: list[Version]) -> Form:
        facts, first = self.facts, versions[0]
        return Form(
            separates_blocks=facts.shares_with_block,
            keeps_lanes_together=facts.needs_lanes_together,
            assumes_whole_warps=bool(
                first.plan and any(each.assumes_whole_warps for each in first.plan.with_helpers())
            ),
            awaits_async_copies=facts.shares_with_block and facts.copies_asynchronously,
            splits_warps=any(each.layout.runs[0] > 1 for each in versions),
            multiples=first.requirements.multiples(self._kernel.function, first.layout),
        )

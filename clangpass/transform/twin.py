"""Writes a kernel's twins.

The body becomes a function of the logical indices, whose parameters shadow the built-ins. A twin tries the interleaved
form, and otherwise calls that function once for each live copy: the sequential form.

With barriers or shared memory, a block's copies run one after the other, each as that function or in the phased form.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from clangpass.analysis.facts import Facts
from clangpass.analysis.legality import STRATEGY_OF
from clangpass.analysis.phases import Phases, leaves_before_barrier, split_at_barriers
from clangpass.analysis.shared_races import shared_race
from clangpass.frontend import tree
from clangpass.frontend.lexer import attributes
from clangpass.frontend.tree import BUILTINS, Kernel, Kind
from clangpass.records.form import Form
from clangpass.records.refusals import Refusal, Refusals, Refused
from clangpass.records.spread import Spread
from clangpass.records.variant import NAME_MARK, Variant
from clangpass.transform.clones import Clone, Cloner
from clangpass.transform.code import Code, Line
from clangpass.transform.copier import Copier
from clangpass.transform.form import Interleaved
from clangpass.transform.interleaved import Interleaver, interleave
from clangpass.transform.joined_helpers import JoinedHelpers
from clangpass.transform.layout import Layout
from clangpass.transform.own_inputs import OwnInputs
from clangpass.transform.phased import MARK, PhasedWriter
from clangpass.transform.phased_helpers import PhasedHelpers
from clangpass.transform.signature import INLINED, Signature
from clangpass.transform.versions import Version, versions_of

SEQUENTIAL_MARK = "clangpass: sequential form"
"""Shows in the PTX of a template's twin that this instantiation is not interleaved."""
_KEPT_ATTRIBUTES = ("launch_bounds", "maxnreg")
_FIRST_WITH_NEW_NVVM = 100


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
    def __init__(self, kernel: Kernel, cloner: Cloner, standard: str) -> None:
        self._kernel = kernel
        self._cloner, self._standard = cloner, standard
        self.facts = Facts(kernel, cloner.reads)
        self._redirects = cloner.in_kernel(kernel.body)
        self.clones, self._stranded = cloner.needed_by(self._redirects)
        self._signature = Signature(kernel, standard)
        self._text, self._names = self._signature.text, self._signature.names
        self._twins: dict[Variant, Twin] = {}

    def body_function(self) -> list[Line]:
        kernel, builtins = self._kernel, self._names.builtins
        indices = [f"const ::{'dim3' if name.endswith('Dim') else 'uint3'} {builtins[name]}" for name in BUILTINS]
        edits = {n.start: (n.end, builtins[n.name]) for n in kernel.body.walk() if isinstance(n, tree.Builtin)}
        edits |= self._redirects.edits(self._names.indices)
        # From sm_100, nvcc takes an inlined function with a restricted parameter to write through any pointer that
        # has escaped, as one does in a test of alignment. No load of the twin would then be `ld.global.nc`.
        is_affected = kernel.source.architecture >= _FIRST_WITH_NEW_NVVM
        pointers = self._signature.restricted_pointers() if is_affected else []
        first = [self._signature.restricted_again(each) for each in pointers]
        if self._redirects.templates:
            first.append(f"const ::clangpass::Indices {self._names.indices}{{{', '.join(builtins.values())}}};")
        own, counter = OwnInputs(self.facts.own_inputs, kernel.source, self._names), self._names.counter
        first += own.declarations(0, counter, lambda node: self._text.inline(node.start, node.end, edits))
        edits |= own.edits(0)
        indices += [f"const unsigned {counter}"] if self.facts.own_inputs else []
        if first:
            edits[kernel.body.start] = (kernel.body.start + 1, " ".join(["{", *first]))
        head = self._signature.head(INLINED, self._name("body"), indices, pointers)
        return [*head, *self._text.lines(kernel.body.start, kernel.body.end, edits, own.wraps(counter))]

    def given_names(self) -> list[tuple[int, str]]:
        """The original needs names for its unnamed template parameters, to mention its twins."""
        return [(each.name_offset, name) for each, name in self._names.template.items() if not each.name]

    def stranded_reads(self) -> Refusals:
        refusals: Refusals = {}
        for node in self._stranded:
            # The phased form of a helper has the indices at hand.
            is_phased = self.facts.leads_to_barrier(node)
            for name in () if is_phased else sorted(self.facts.reads.of_node(node)):
                where = f" in '{node.callees[0].name}'" if isinstance(node, tree.Call) else ""
                position = self._kernel.source.position(node.start)
                refusals.setdefault(STRATEGY_OF[name], Refusal("index-outside-body", name + where, position))
        return refusals

    def twin(self, variant: Variant) -> Twin:
        """Raises `Refused`."""
        if variant not in self._twins:
            self._twins[variant] = self._write(variant)
        return self._twins[variant]

    def _write(self, variant: Variant) -> Twin:
        kernel, names, facts = self._kernel, self._names, self.facts
        if race := shared_race(facts, variant):
            raise Refused(race)
        name = self._name(variant.identifier)
        specifiers = " ".join(["static __global__ void", *self._kept_attributes()])
        head = self._signature.head(specifiers, name, [f"const ::clangpass::Shape {names.shape}"])
        code = Code()
        helpers = PhasedHelpers(kernel, variant, self._cloner, self._standard)
        if facts.shares_with_block:
            versions = [Version(Layout.plain(variant), self._phased(variant, helpers))]
        else:
            versions = versions_of(facts, self._signature, variant, self._interleaved)
        interleaved = versions[0].form
        if interleaved and facts.shares_with_block:
            self._define_phases(code, variant, interleaved.lines)
        code.extend(head)
        with code.block():
            self._check_parameters(code)
            if facts.shares_with_block:
                code.add(f"const {versions[0].layout.copies_type} {names.copies}{{{names.shape}}};")
                self._run_blocks(code, variant, is_phased=bool(interleaved))
            else:
                if interleaved and (test := self._signature.numbers_test):
                    code.add(f'if (!{test}) asm volatile("// {SEQUENTIAL_MARK}");')
                self._run_versions(code, versions)
        declaration = [*head[:-1], Line(f"{head[-1].text};")] if kernel.template else []
        instance = name + self._signature.template_arguments
        # Under a system header's mark, every standard takes `if constexpr`.
        mention = f"if constexpr (::clangpass::Room<decltype({instance})>::value) (void)&{instance};"
        assumes_whole_warps = bool(interleaved and (interleaved.assumes_whole_warps or helpers.assumes_whole_warps))
        awaits_copies = facts.shares_with_block and facts.copies_asynchronously
        form = Form(
            separates_blocks=facts.shares_with_block,
            keeps_lanes_together=facts.needs_lanes_together,
            assumes_whole_warps=assumes_whole_warps,
            awaits_async_copies=awaits_copies,
            splits_warps=any(each.layout.runs[0] > 1 for each in versions),
            multiples=versions[0].requirements(kernel).multiples(),
        )
        overlaps_loads = bool(interleaved and interleaved.overlaps_loads)
        is_interleaved = bool(interleaved) and (not facts.shares_with_block or "thread" in variant.strategies)
        clones = [*helpers.clones, *(clone for each in versions if each.form for clone in each.form.helpers)]
        return Twin(
            kernel=kernel,
            variant=variant,
            name=name,
            form=form,
            is_interleaved=is_interleaved,
            overlaps_loads=overlaps_loads,
            definition=code.lines,
            helpers=clones if interleaved else [],
            declaration=declaration,
            mention=mention if kernel.template else "",
            calls_body=not (interleaved and facts.shares_with_block),
        )

    def _run_versions(self, code: Code, versions: list[Version]) -> None:
        is_interleaved = bool(versions[0].form)
        for version in versions[:-1]:
            types = " && ".join(filter(None, (self._signature.numbers_test, version.for_types)))
            header = f"if ({version.requirements(self._kernel).test(self._names.shape)})"
            with code.block(f"{self._signature.constant_if} ({types}) {header}" if types else header):
                self._run_version(code, version, is_tested=True, is_interleaved=is_interleaved)
                code.add("return;")
        self._run_version(code, versions[-1], is_tested=False, is_interleaved=is_interleaved)

    def _run_version(self, code: Code, version: Version, *, is_tested: bool, is_interleaved: bool) -> None:
        copies, needs = self._names.copies, version.requirements(self._kernel)
        code.add(f"const {version.layout.copies_type} {copies}{{{self._names.shape}}};")
        if version.form:
            is_live = f"{copies}.{'all_rows_live' if 'x' in needs.axes else 'all_live'}()"
            header = (
                f"if ({needs.test(self._names.shape)} && {is_live})" if needs and not is_tested else f"if ({is_live})"
            )
            if (test := self._signature.numbers_test) and not is_tested:
                header = f"{self._signature.constant_if} ({test}) {header}"
            with code.block(header):
                code.extend(version.form.lines)
        if is_interleaved:
            code.add("#pragma unroll 1")
        self._run_in_sequence(code, version.layout.variant)

    def _interleaved(self, layout: Layout) -> Interleaved | None:
        helpers = JoinedHelpers(self._kernel, self._cloner, self._standard)
        return self._interleave(layout.variant, layout, partial(Interleaver, join=helpers.write_call))

    def _interleave(
        self, variant: Variant, layout: Layout, writer: Callable[[Copier], Interleaver]
    ) -> Interleaved | None:
        parts = (self.facts, self._signature, self._redirects)
        return interleave(self.facts, variant, lambda sharing: writer(Copier(*parts, sharing, layout)))

    def _phased(self, variant: Variant, helpers: PhasedHelpers) -> Interleaved | None:
        """None where the body can run as it is."""
        merges_threads = "thread" in variant.strategies
        leaving = [each for each in Spread if each > Spread.BLOCK and leaves_before_barrier(self.facts, each)]
        if not merges_threads and not leaving:
            return None
        try:
            if merges_threads and variant.layout == "loop":
                raise Refused(Refusal("barrier", "the loop form has no phases"))
            writer = partial(PhasedWriter, phases=self._phases, write_call=helpers.write_call)
            phased = self._interleave(replace(variant, block=(1, 1)), Layout.plain(variant), writer)
            if phased is None:
                raise Refused(Refusal("barrier", "its statements cannot be interleaved"))
        except Refused:
            # The check in PTX may yet show that no thread leaves, but it trusts every load to be uniform.
            if merges_threads or Spread.BLOCK_UNLESS_RACING in leaving:
                raise
            return None
        return phased

    @cached_property
    def _phases(self) -> Phases:
        return split_at_barriers(self.facts)

    def _define_phases(self, code: Code, variant: Variant, lines: list[Line]) -> None:
        copies = f"const {Layout.plain(variant).copies_type} {self._names.copies}"
        code.extend(self._signature.head(INLINED, self._name(f"phases_{variant.identifier}"), [copies]))
        with code.block():
            self._signature.add_for_numbers_only(code, lines)

    def _run_blocks(self, code: Code, variant: Variant, *, is_phased: bool) -> None:
        """The barrier keeps the next copy from writing shared memory that this one still reads."""
        copies, counter = self._names.copies, self._names.counter
        count = variant.block[0] * variant.block[1]
        function = self._name(f"phases_{variant.identifier}") + self._signature.template_arguments
        arguments = self._signature.arguments()
        if count == 1:
            code.add(f"{function}({', '.join([copies, *arguments])});" if is_phased else self._call_body("0"))
            return
        code.add("#pragma unroll 1")
        loop = f"for (unsigned {counter} = 0; {counter} < {count}; ++{counter})"
        with code.block(loop, self._kernel.position), code.block(f"if ({copies}.has_block({counter}))"):
            call = f"{function}({', '.join([f'{copies}.at_block({counter})', *arguments])});"
            code.add(call if is_phased else self._call_body(counter))
            if self.facts.copies_asynchronously:
                code.add('asm volatile("cp.async.wait_all;" ::: "memory");')
            code.add(f"{MARK} __syncthreads();")

    def _name(self, suffix: str) -> str:
        ordinal = f"{self._kernel.ordinal + 1}_" if self._kernel.ordinal else ""
        return f"{self._kernel.name}{NAME_MARK}{ordinal}{suffix}"

    def _kept_attributes(self) -> list[str]:
        found = attributes(self._kernel.source.tokens(self._kernel.start, self._kernel.body.start))
        return [self._text.inline(each[0].start, each[-1].end, {}) for name, each in found if name in _KEPT_ATTRIBUTES]

    def _check_parameters(self, code: Code) -> None:
        known = (Kind.NUMBER, Kind.ENUM, Kind.POINTER)
        doubtful = [each for each in self._kernel.function.parameters if each.type.kind not in known]
        if types := self._signature.arguments(doubtful, "decltype({})"):
            code.add(f"::clangpass::Parameters<{', '.join(types)}>::expect_trivial();")

    def _run_in_sequence(self, code: Code, variant: Variant) -> None:
        copies, counter = self._names.copies, self._names.counter
        with code.block(
            f"for (unsigned {counter} = 0; {counter} < {variant.copies}; ++{counter})", self._kernel.position
        ):
            with code.block(f"if ({copies}.is_live({counter}))"):
                code.add(self._call_body(counter))
            if self.facts.needs_lanes_together:
                code.add("__syncwarp();")

    def _call_body(self, copy: str) -> str:
        calls = (f"thread({copy})", f"block({copy})", "block_dim()", "grid_dim()")
        indices = [f"{self._names.copies}.{call}" for call in calls] + [copy] * bool(self.facts.own_inputs)
        own = dict.fromkeys(self.facts.own_inputs.bounds, f"::clangpass::own({{}}, {copy})")
        parameters = self._kernel.function.parameters
        given = (text for each in parameters for text in self._signature.arguments([each], own.get(each, "{}")))
        arguments = ", ".join([*indices, *given])
        return f"{self._name('body')}{self._signature.template_arguments}({arguments});"

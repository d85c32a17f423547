"""Prints a twin's kernel around its plans.

The kernel's body becomes a function of the logical indices, whose parameters shadow the built-ins. A twin tries its
plan, and otherwise calls that function once for each live copy: the sequential form.

With barriers or shared memory, a block's copies run one after the other, each as that function or in the phased form.

A twin keeps its test of alignment even where the hook makes it too, so that it is right for whoever launches it.
"""

from collections import defaultdict
from contextlib import nullcontext

from clangpass.analysis.facts import Facts
from clangpass.frontend import tree
from clangpass.frontend.lexer import attributes
from clangpass.frontend.tree import BUILTINS, Kind
from clangpass.records.mapping import INDICES, Mapping
from clangpass.records.marks import SEQUENTIAL_MARK
from clangpass.records.variant import NAME_MARK
from clangpass.transform.layout import access_bytes
from clangpass.transform.printing.clones import Redirects
from clangpass.transform.printing.code import Code, Line
from clangpass.transform.printing.functions import FunctionPrinter
from clangpass.transform.printing.indices import Indices
from clangpass.transform.printing.own_inputs import OwnInputs
from clangpass.transform.printing.signature import INLINED, Signature
from clangpass.transform.printing.steps import MARK
from clangpass.transform.requirements import Requirements
from clangpass.transform.versions import Version
from predictor.tiling import lane_suffix

_KEPT_ATTRIBUTES = ("launch_bounds", "maxnreg")
_FIRST_WITH_NEW_NVVM = 100


class KernelPrinter:
    def __init__(self, facts: Facts, signature: Signature, redirects: Redirects) -> None:
        self._facts, self._kernel, self._signature, self._redirects = facts, facts.kernel, signature, redirects
        self._text, self._names = signature.text, signature.names

    def name(self, suffix: str) -> str:
        ordinal = f"{self._kernel.ordinal + 1}_" if self._kernel.ordinal else ""
        return f"{self._kernel.name}{NAME_MARK}{ordinal}{suffix}"

    def twin_name(self, mapping: Mapping) -> str:
        return self.name(mapping.variant.identifier + lane_suffix(mapping.lane))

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
        own, counter = OwnInputs(self._facts.own_inputs, kernel.source, self._names.copy()), self._names.counter
        first += own.declarations(0, counter, lambda node: self._text.inline(node.start, node.end, edits))
        edits |= own.edits(0)
        indices += [f"const unsigned {counter}"] if self._facts.own_inputs else []
        if first:
            edits[kernel.body.start] = (kernel.body.start + 1, " ".join(["{", *first]))
        head = self._signature.head(f"{INLINED} void", self.name("body"), indices, pointers)
        return [*head, *self._text.lines(kernel.body.start, kernel.body.end, edits, own.wraps(counter))]

    def declaration(self, mapping: Mapping) -> list[Line]:
        *lines, last = self._head(mapping)
        return [*lines, Line(f"{last.text};")]

    def _head(self, mapping: Mapping) -> list[Line]:
        """The bounds of the original's blocks say nothing about those of a twin that remaps."""
        head = self._text.between(self._kernel.start, self._kernel.body.start)
        found = () if mapping.variant.remaps else attributes(head)
        kept = (self._text.inline(each[0].start, each[-1].end, {}) for name, each in found if name in _KEPT_ATTRIBUTES)
        specifiers, shape = " ".join(["static __global__ void", *kept]), f"const ::clangpass::Shape {self._names.shape}"
        if respelling := self._kernel.respelling:
            lines = f"{specifiers} {self.twin_name(mapping)}(", f"    {', '.join([shape, *respelling.packed])})"
            return [Line(each, self._kernel.position) for each in lines]
        return self._signature.head(specifiers, self.twin_name(mapping), [shape])

    def definition(self, versions: list[Version], functions: FunctionPrinter) -> list[Line]:
        code, mapping = Code(), versions[0].layout.mapping
        self._names.labels.clear()
        bodies = [functions.body(each.plan, self._signature, self._redirects) if each.plan else [] for each in versions]
        phases = (
            self.name(f"phases_{mapping.variant.identifier}") if self._facts.shares_with_block and bodies[0] else ""
        )
        if phases:
            copies = f"const ::clangpass::Copies {self._names.copies}"
            code.extend(self._signature.head(f"{INLINED} void", phases, [copies]))
            with code.block():
                self._signature.add_for_numbers(code, bodies[0], is_required=True)
        code.extend(self._head(mapping))
        with code.block():
            for each in self._kernel.respelling.unpacking if self._kernel.respelling else ():
                code.add(each)
            self._check_parameters(code)
            if mapping.variant.remaps:
                code.add(f"if ({Indices(mapping, '').is_past_launch(self._names.shape)}) return;")
            if self._facts.shares_with_block:
                self._run_blocks(code, mapping, phases)
            else:
                self._run_versions(code, versions, bodies)
        return code.lines

    def _check_parameters(self, code: Code) -> None:
        known = (Kind.NUMBER, Kind.ENUM, Kind.POINTER)
        doubtful = [each for each in self._kernel.function.parameters if each.type.kind not in known]
        if not self._kernel.respelling and (types := self._signature.arguments(doubtful, "decltype({})")):
            code.add(f"::clangpass::Parameters<{', '.join(types)}>::expect_trivial();")

    def _run_versions(self, code: Code, versions: list[Version], bodies: list[list[Line]]) -> None:
        """They share one sequential form, which takes the layout of the version that the launch chose."""
        signature, names, (*tested, last) = self._signature, self._names, versions
        if bodies[0] and signature.numbers_test:
            code.add(f'if (!{signature.numbers_test}) asm volatile("// {SEQUENTIAL_MARK}");')
        if tested:
            code.add(f"::uint2 {names.runs}{{0, 0}};")
        for version, body in zip(tested, bodies, strict=False):
            width = {None: None, True: signature.eight_bytes_test, False: f"!{signature.eight_bytes_test}"}
            types = " && ".join(filter(None, (signature.numbers_test, width[version.for_eight_bytes])))
            with code.block(f"{signature.for_types(types)}if ({self._test(version.requirements)})"):
                code.add(f"{names.runs} = ::uint2{{{version.layout.runs[0]}, {version.layout.runs[1]}}};")
                indices = Indices(version.layout.mapping, names.copies)
                code.add(indices.declaration(names.shape))
                self._try(code, indices, version, body, "", [])
        indices = Indices(last.layout.mapping, names.copies, names.runs if tested else "")
        code.add(indices.declaration(names.shape))
        tests = [self._test(last.requirements)] if last.requirements else []
        with code.block(f"if ({names.runs}.x == 0)") if tested else nullcontext():
            if tested:
                code.add(f"{names.runs} = ::uint2{{1, 1}};")
            self._try(code, indices, last, bodies[-1], signature.for_types(signature.numbers_test), tests)
        if bodies[0]:
            code.add("#pragma unroll 1")
        with code.block(self._loop(indices.mapping), self._kernel.position):
            with code.block(self._if_live(code, indices)):
                code.add(self._call_body())
            if self._facts.needs_lanes_together:
                code.add("__syncwarp();")

    def _try(
        self, code: Code, indices: Indices, version: Version, body: list[Line], types: str, tests: list[str]
    ) -> None:
        tests = [*tests, *indices.all_live(version.requirements.axes)]
        if body:
            with code.block(f"{types}if ({' && '.join(tests)})" if tests else types.rstrip()):
                code.extend(body)

    def _test(self, needs: Requirements) -> str:
        """One comparison, since every thread makes it."""
        by_modulus: dict[int, list[str]] = defaultdict(list)
        rests = []
        for axis in needs.axes:
            by_modulus[axis.factor].append(f"{self._names.shape}.block_{axis.letter}")
        for node, length in needs.inputs:
            text, element = self._kernel.source.spelling(node.start, node.end), node.type.element
            if element is None:
                by_modulus[length].append(f"unsigned({text})")
            elif element.kind is Kind.NUMBER and element.bytes:
                by_modulus[access_bytes(element.bytes * length)].append(f"::clangpass::low_bits({text})")
            else:
                rests.append(f"::clangpass::misalignment<{length}>({text})")
        for modulus, values in by_modulus.items():
            rests.append(f"({' | '.join(values)}) % {modulus}" if len(values) > 1 else f"{values[0]} % {modulus}")
        return f"({' | '.join(rests)}) == 0" if rests else "true"

    def _run_blocks(self, code: Code, mapping: Mapping, phases: str) -> None:
        """The barrier keeps the next copy from writing shared memory that this one still reads."""
        copies, counter = self._names.copies, self._names.counter
        code.add(Indices(mapping, copies).declaration(self._names.shape))
        blocks, threads = Indices(mapping.only("block"), copies), mapping.only("thread").variant.copies
        callee, arguments = phases + self._signature.template_arguments, self._signature.arguments()
        if not blocks.mapping.merged:
            code.add(f"{callee}({', '.join([copies, *arguments])});")
            return
        code.add("#pragma unroll 1")
        with code.block(self._loop(blocks.mapping), self._kernel.position), code.block(self._if_live(code, blocks)):
            moved = f"::clangpass::at_block({copies}, {self._names.logical['block']}, {counter} * {threads})"
            code.add(f"{callee}({', '.join([moved, *arguments])});" if phases else self._call_body())
            if self._facts.copies_asynchronously:
                code.add('asm volatile("cp.async.wait_all;" ::: "memory");')
            code.add(f"{MARK} __syncthreads();")

    def _loop(self, mapping: Mapping) -> str:
        counter = self._names.counter
        return f"for (unsigned {counter} = 0; {counter} < {mapping.variant.copies}; ++{counter})"

    def _if_live(self, code: Code, indices: Indices) -> str:
        """Declares the indices of the loop's copy, and gives the test that it stands for a thread."""
        for strategy, name in self._names.logical.items():
            code.add(f"const ::uint3 {name} = {indices.of(INDICES[strategy], self._names.counter)};")
        return f"if ({indices.is_live(self._names.logical)})"

    def _call_body(self) -> str:
        copy, copies = self._names.counter, self._names.copies
        indices = [*self._names.logical.values(), f"{copies}.block_dim", f"{copies}.grid_dim"]
        own = dict.fromkeys(self._facts.own_inputs.bounds, f"::clangpass::own({{}}, {copy})")
        parameters = self._kernel.function.parameters
        given = (text for each in parameters for text in self._signature.arguments([each], own.get(each, "{}")))
        arguments = ", ".join([*indices, *[copy] * bool(self._facts.own_inputs), *given])
        return f"{self.name('body')}{self._signature.template_arguments}({arguments});"

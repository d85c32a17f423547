"""What the device compiler made of one architecture's file."""

import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property, partial
from pathlib import Path

from clangpass.frontend.tree import Kernel, Respelling
from clangpass.pipeline.closures import Closure, agrees
from clangpass.pipeline.files import cubins_of, ptx_of
from clangpass.records.arguments import Argument
from clangpass.records.variant import NAME_MARK
from clangpass.support.cache.keys import key_of
from clangpass.transform.twin import Twin
from ir_features.cubin import Resources, kernel_resources
from ir_features.ptx import Function, Module, parse_module
from ir_features.ptx.operands import is_in
from ir_features.symbols import demangle, lasting_name, without_lambda_numbers

_SHAPE = re.compile(r"\(clangpass::Shape(, )?")
_TARGET = re.compile(r"^\.target (\w+)", re.MULTILINE)
_LABEL = re.compile(r"\$L__BB[0-9]+_")
_WIDTH = re.compile(r"[bsuf]([0-9]+)")


class Code:
    """An entry and all that it reaches, apart from the rest of its file. Its `repr` is a digest of exactly that."""

    def __init__(self, whole: Module, entry: str) -> None:
        self.module, self.entry = whole.reached_from(entry), whole.functions[entry]
        functions = (part for each in self.module.functions.values() for part in (each, _without_number(each.text)))
        self._key = key_of(self.module.target, self.module.variables, self.module.aliases, *functions)

    def __repr__(self) -> str:
        return self._key


class Image:
    def __init__(self, preprocessed: Path, assembler: Sequence[str] = (), closures: tuple[Closure, ...] = ()) -> None:
        self._preprocessed, self._assembler, self._closures = preprocessed, assembler, closures
        self._text = ptx_of(preprocessed).read_text(encoding="latin-1")
        self.module = parse_module(self._text)
        self.code = cache(partial(Code, self.module))
        self.has_twins = any(NAME_MARK in name for name in self.module.functions)
        self._by_name: dict[str, list[tuple[Function, str]]] = defaultdict(list)
        for function in self.module.functions.values():
            if function.is_entry and function.has_body:
                signature = demangle(function.name)
                for name in set(re.findall(r"([\w$]+)(?=[<(]|$)", signature)):
                    self._by_name[name].append((function, signature))

    @cached_property
    def _cubins(self) -> list[dict[str, Resources]]:
        """PTX that the build leaves to the driver is assembled here, for its own architecture."""
        cubins = [each.read_bytes() for each in cubins_of(self._preprocessed)]
        if not cubins and self._assembler and (target := _TARGET.search(self._text)):
            with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
                command = [*self._assembler, f"-arch={target[1]}", str(ptx_of(self._preprocessed)), "-o", cubin.name]
                if subprocess.run(command, capture_output=True, check=False).returncode == 0:
                    cubins = [Path(cubin.name).read_bytes()]
        return list(map(kernel_resources, cubins))

    def resources(self, entry: str) -> list[Resources]:
        """For each real architecture."""
        return [cubin[entry] for cubin in self._cubins if entry in cubin]

    def registers(self, entry: str) -> int | None:
        return max((each.registers for each in self.resources(entry)), default=None)

    def originals(self, kernel: Kernel) -> list[Function]:
        """The kernel's entries. A template's overloads cannot be told apart here; `pairs` can."""
        if kernel.respelling:
            return [each for each in self._entries(kernel.written) if self._is_of(kernel.respelling, each)]
        return [each for each in self._entries(kernel) if not any(self._is_of(own, each) for own in kernel.respelt)]

    def has_unreadable_entry(self, kernel: Kernel) -> bool:
        """Some of nvcc's symbols cannot be demangled, such as those with a `decltype` of a parameter."""
        own = (each for each in self.module.functions if f"{len(kernel.name)}{kernel.name}I" in each)
        return any(demangle(each) == each for each in own)

    def _is_of(self, respelling: Respelling, entry: Function) -> bool:
        """Both compilers number lambdas in the order of the text, so if they have the same numbers, they agree."""
        if lasting_name(entry.name) != respelling.signature:
            return False
        if not all(agrees(self._closures, *each) for each in respelling.closures):
            return False
        signatures = (lasting_name(each.name) for each in self._entries(respelling.written))
        alike = {
            each for each in signatures if without_lambda_numbers(each) == without_lambda_numbers(respelling.signature)
        }
        sizes = [size for size, _ in respelling.layouts]
        return alike == respelling.namesakes and [each.size for each in entry.parameters] == sizes

    def _entries(self, kernel: Kernel) -> list[Function]:
        named = self._by_name[kernel.name]
        if kernel.symbol:
            return [entry for entry, signature in named if signature == demangle(kernel.symbol)]
        return [
            entry
            for entry, signature in named
            if f" {kernel.qualified_name}<" in signature and NAME_MARK not in signature
        ]

    def pairs(self, twin: Twin) -> dict[str, Function]:
        """The twin's entries, by the entry of the original that each stands for. Any doubt leaves one out."""
        kernel = twin.kernel
        entries = self._by_name[twin.name]
        originals = self.originals(kernel)
        if not kernel.template:
            return {originals[0].name: entries[0][0]} if len(originals) == len(entries) == 1 else {}
        by_key: dict[str, list[Function]] = defaultdict(list)
        for original in originals:
            by_key[demangle(original.name).partition(f" {kernel.qualified_name}<")[2]].append(original)
        found = {}
        for entry, signature in entries:
            matches = by_key[_SHAPE.sub("(", signature.partition(f"{twin.name}<")[2], count=1)]
            if len(matches) == 1:
                found[matches[0].name] = entry
        return found


def _without_number(body: str) -> bytes:
    """Labels have their function's number in the file, which a kernel or twin before it changes."""
    label = _LABEL.search(body)
    return (body.replace(label[0], "\0") if label else body).encode("latin-1")


def arguments_of(kernel: Kernel, entry: Function) -> tuple[Argument, ...]:
    """For each of the kernel's parameters."""
    own = (Argument(index, 0, each.size) for index, each in enumerate(entry.parameters))
    return kernel.respelling.arguments if kernel.respelling else tuple(own)


def loads_globally(function: Function) -> bool:
    return any(each.opcode == "ld" and not is_in(each, "param", "const", "local") for each in function.instructions)


def narrowest_access(function: Function) -> int:
    """In bytes, among global loads and stores."""
    widths = [16]
    for each in function.instructions:
        if each.opcode in ("ld", "st") and "global" in each.modifiers:
            lanes = next((int(word[1]) for word in each.modifiers if word in ("v2", "v4", "v8")), 1)
            widths += [lanes * int(match[1]) // 8 for word in each.modifiers if (match := _WIDTH.fullmatch(word))]
    return min(widths)

"""Finds the names and types of what each kernel is given. PTX has only sizes, so they come from the source."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from clangpass.frontend.libclang import Cursor, Unit, kind_of
from clangpass.frontend.source import Source
from clangpass.tools.harness.clang_layouts import layout_of, parameter_layout
from clangpass.tools.harness.images import OPCODES, with_images
from clangpass.tools.harness.layout import POINTER, Input, Layout, Signature, Slot
from clangpass.tools.harness.roles import find_roles
from ir_features.lift.context import base_and_offset, elements
from ir_features.lift.program import LinkedVariable, Program
from ir_features.ptx import Function, Variable
from ir_features.symbols import demangle

ANONYMOUS = "(anonymous namespace)::"
_STAND_IN = "clangpass_parameters_"
_DECLARATIONS = ("FUNCTION_DECL", "FUNCTION_TEMPLATE", "VAR_DECL")
_PTX_KINDS = {"f": "float", "s": "int", "u": "int", "b": "int"}


def split_name(entry: str) -> tuple[str, str]:
    """A kernel's name with its template arguments, and its parameters in parentheses."""
    text, depth = demangle(entry).replace(ANONYMOUS, "").removeprefix("void "), 0
    for index in reversed(range(len(text) if text.endswith(")") else 0)):
        depth += (text[index] == ")") - (text[index] == "(")
        if not depth:
            return text[:index], text[index:]
    return text, ""


def bare_name(name: str) -> str:
    return name.partition("<")[0].rpartition("::")[2]


class Declarations:
    """A preprocessed file's functions and variables. Each instantiation gets a stand-in with its parameter types."""

    def __init__(self, preprocessed: Path, standard: str, entries: list[str]) -> None:
        self._entries = entries
        stand_ins = (
            f"void {_STAND_IN}{i}{split_name(each)[1]};\n" for i, each in enumerate(entries) if _is_instance(each)
        )
        self.source = Source(f"{preprocessed.read_bytes().decode('latin-1')}\n{''.join(stand_ins)}")
        self._unit = Unit(self.source, standard)
        self._by_name: dict[str, list[Cursor]] = defaultdict(list)
        self._collect(self._unit.root)

    def _collect(self, scope: Cursor) -> None:
        for cursor in scope.get_children():
            if cursor.location.offset < (self.source.runtime_header_end or 0):
                continue
            if kind_of(cursor) in ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL") and cursor.spelling != "std":
                self._collect(cursor)
            elif kind_of(cursor) in _DECLARATIONS:
                self._by_name[cursor.spelling].append(cursor)

    def named(self, name: str, kind: str) -> list[Cursor]:
        """Definitions first, and of those the ones whose namespace fits."""
        found = [each for each in self._by_name[bare_name(name)] if kind_of(each) == kind]
        return sorted(found, key=lambda each: (not each.is_definition(), _qualified(each) != name.partition("<")[0]))

    def declaration(self, entry: str) -> Cursor | None:
        name = split_name(entry)[0]
        # An explicit specialisation is a function of its own.
        found = [each for each in self.named(name, "FUNCTION_DECL") if demangle(each.mangled_name) == demangle(entry)]
        if _is_instance(entry):
            found = [each for each in found if each.is_definition()] + self.named(name, "FUNCTION_TEMPLATE")
        return next(iter(found), None)

    def signature(self, program: Program, entry: str) -> Signature:
        linked = program.entry(entry)
        parameters = tuple(self._parameters(linked.function))
        used = (each.variable for each in program.reachable(linked) if isinstance(each, LinkedVariable))
        unset = [each for each in used if each.space in ("global", "const") and not each.initializer]
        variables = (self._variable(each, {parameter.name for parameter in parameters}) for each in unset)
        signature = Signature(entry, split_name(entry)[0], parameters, tuple(filter(None, variables)))
        has_images = any(f"{opcode}." in linked.function.text for opcode in OPCODES)
        return with_images(signature, find_roles(program, signature).images) if has_images else signature

    def _parameters(self, function: Function) -> Iterator[Input]:
        written = typed = _parameters_of(self.declaration(function.name))
        if _is_instance(function.name):
            stand_ins = self._by_name[f"{_STAND_IN}{self._entries.index(function.name)}"]
            typed = _parameters_of(next(iter(stand_ins), None))
        names = [each.spelling for each in written]
        for index, parameter in enumerate(function.parameters):
            name = (index < len(names) and names[index]) or f"parameter{index}"
            layout = parameter_layout(typed[index].type, name) if len(typed) == len(function.parameters) else None
            is_read = layout and layout.size == parameter.size and not self._has_error(typed[index])
            yield Input(name, parameter.name, layout if layout and is_read else _from_ptx(function, parameter, name))

    def _has_error(self, parameter: Cursor) -> bool:
        return self._unit.first_error(parameter.extent.start.offset, parameter.extent.end.offset + 1) is not None

    def _variable(self, variable: Variable, taken: set[str]) -> Input | None:
        qualified = re.sub(r"_INTERNAL_\w+::", "", demangle(variable.name).replace(ANONYMOUS, ""))
        name = f"::{bare_name(qualified)}" if bare_name(qualified) in taken else bare_name(qualified)
        layouts = (layout_of(each.type, name) for each in self.named(qualified, "VAR_DECL"))
        return next((Input(name, variable.name, each) for each in layouts if each and each.size == variable.size), None)


def _is_instance(entry: str) -> bool:
    return split_name(entry)[0].endswith(">")


def _qualified(cursor: Cursor) -> str:
    names = [cursor.spelling]
    while (cursor := cursor.semantic_parent) is not None:
        if kind_of(cursor) == "NAMESPACE" and not cursor.is_anonymous():
            names.append(cursor.spelling)
    return "::".join(reversed(names))


def _parameters_of(function: Cursor | None) -> list[Cursor]:
    return [] if function is None else [each for each in function.get_children() if kind_of(each) == "PARM_DECL"]


def _from_ptx(function: Function, parameter: Variable, name: str) -> Layout:
    """For a type that cannot be named, such as a lambda's: its members are what the kernel loads from it."""
    instructions = function.instructions
    addresses = {each.operands[1] for each in instructions if each.opcode == "cvta"}
    slots = {}
    for load in instructions:
        if load.opcode == "ld" and "param" in load.modifiers and base_and_offset(load.operands[1])[0] == parameter.name:
            kind, bits = load.modifiers[-1][0], int(load.modifiers[-1][1:])
            for lane, register in enumerate(elements(load.operands[0])):
                offset = base_and_offset(load.operands[1])[1] + lane * bits // 8
                path = f"{name}.at{offset}" if parameter.shape else name
                target = Layout(4, 4, (Slot(f"{path}[]", "float32"),)) if register in addresses else None
                slots[offset] = Slot(path, POINTER if target else f"{_PTX_KINDS[kind]}{bits}", offset, target=target)
    return Layout(parameter.size, parameter.alignment, tuple(slots.values()))

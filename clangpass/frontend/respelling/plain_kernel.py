"""Writes one instantiation as a plain kernel, whose parameters are the members of the original's that it uses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from clangpass.frontend.lexer import attributes
from clangpass.frontend.libclang import Cursor, Unit, span
from clangpass.frontend.respelling.calls import body_of, decayed, parameters_of
from clangpass.frontend.respelling.captures import is_closure
from clangpass.frontend.respelling.cursors import Unsupported, identity, template_arguments
from clangpass.frontend.respelling.draft import Draft, Lessons, Line
from clangpass.frontend.respelling.objects import LONGEST_ARRAY
from clangpass.frontend.respelling.records import Again, BaseOffsets, Member, Records
from clangpass.frontend.respelling.statements import Statements
from clangpass.frontend.respelling.types import PlainType, Sort, Types
from clangpass.frontend.respelling.values import Parts, Thing, field_of
from clangpass.records.arguments import Argument
from clangpass.records.variant import NAME_MARK

_MOST_ATTEMPTS = 200
_MOST_PARAMETERS = 2000


@dataclass(frozen=True)
class PlainKernel:
    structs: list[str]
    head: str
    body: list[Line]
    packed: list[str]
    """A twin's parameters, which are laid out as the original's."""
    unpacking: list[str]
    arguments: tuple[Argument, ...]
    layouts: tuple[tuple[int, int], ...]
    base_offsets: BaseOffsets
    premises: list[str]
    closures: list[tuple[int, tuple[str, ...]]]
    first_lambda: tuple[int, int] | None
    has_restrict: bool


@dataclass(frozen=True)
class _Leaf:
    parameter: int
    member: Member


def plain_kernel(unit: Unit, function: Cursor, base_offsets: BaseOffsets, *, is_needed: bool) -> PlainKernel | None:
    """Raises `Unsupported`. Unless it `is_needed`, None where the rewriter sees as much in the kernel as written."""
    types = Types(unit)
    records, lessons = Records(unit, types, base_offsets), Lessons([("taken", function.spelling)])
    for _ in range(_MOST_ATTEMPTS):
        draft = Draft(lessons, function.location.offset)
        try:
            return _Attempt(unit, types, records, draft).write(function, is_needed=is_needed)
        except Unsupported as error:
            error.offset = draft.offset
            raise
        except Again:
            continue
    raise Unsupported("too much to learn")


class _Attempt(Statements):
    def write(self, function: Cursor, *, is_needed: bool) -> PlainKernel | None:
        self._leaves: list[_Leaf] = []
        parameters = parameters_of(function)
        declared = [decayed(self.types.of(each.type)) for each in parameters]
        for index, (parameter, held) in enumerate(zip(parameters, declared, strict=True)):
            self.records.require_plain_copy(held)
            member = Member(identity(parameter), parameter.spelling, held, 0)
            self.frame.variables[identity(parameter)] = self._unpacked(index, member, identity(parameter))
        with self.inside(self.frame, function):
            self.run([body_of(function)], is_last=True)
        if not (is_needed or self.has_gained or any(map(self._is_class, template_arguments(function)))):
            return None
        if self.has_kept_helper and self.has_shared_in_helper:
            raise Unsupported("a helper's shared memory, which another helper may use")
        body = [*self.draft.lasting.indented(), *self.draft.block.indented()]
        words = set(re.findall(r"\w+", " ".join(each.text for each in body)))
        leaves = [e for e in self._leaves if e.member.name in words or declared[e.parameter].sort is not Sort.RECORD]
        is_restricted = [each.type.get_canonical().is_restrict_qualified() for each in parameters]
        own = [self._declared(each, is_restricted=is_restricted[each.parameter]) for each in leaves]
        structs, packed, unpacking = [], list[str](), []
        for index, held in enumerate(declared):
            mine = {each: text for each, text in zip(leaves, own, strict=True) if each.parameter == index}
            if held.sort is not Sort.RECORD:
                packed += mine.values()
                continue
            name, layout = (
                f"argument{NAME_MARK}{index}",
                replace(self.records.layout(held), members=[e.member for e in mine]),
            )
            structs.append(self.records.struct(f"Argument_at{index}", layout))
            packed.append(f"Argument_at{index} {name}")
            for leaf, text in mine.items():
                is_large = leaf.member.type and leaf.member.type.has_members
                unpacking.append(f"{f'auto& {leaf.member.name}' if is_large else text} = {name}.{leaf.member.name};")
        return PlainKernel(
            [*self._structs(" ".join([*words, *own, *structs])), *structs],
            f"__attribute__((global)) void {self._bounds(function)}{function.spelling}({', '.join(own)})",
            body,
            packed,
            unpacking,
            tuple(Argument(each.parameter, each.member.offset, self._extent(each.member.type)[0]) for each in leaves),
            tuple(map(self._extent, declared)),
            dict(self.records.assumed),
            sorted(self.records.premises),
            self.records.closures_in(declared),
            self.first_lambda,
            self.types.has_restrict,
        )

    def _is_class(self, argument: object) -> bool:
        """The rewriter takes the half types for numbers."""
        if argument is None or isinstance(argument, int):
            return argument is None
        held = self.types.of(argument)
        return held.sort is Sort.RECORD or (held.sort is Sort.TOOLKIT and not re.search("half|bfloat", held.name))

    def _extent(self, held: PlainType | None) -> tuple[int, int]:
        """Its size and alignment."""
        assert held
        own = self.records.layout(held) if held.sort is Sort.RECORD else held
        return own.size, own.alignment

    def _unpacked(self, parameter: int, member: Member, home: int) -> Thing:
        held = member.type
        assert held
        if len(self._leaves) > _MOST_PARAMETERS:
            raise Unsupported("too many members")
        if held.has_members and not self.draft.knows("whole", home) and (held.length or 0) <= LONGEST_ARRAY:
            parts = Parts(held.bare, home)
            is_lambda = held.sort is Sort.RECORD and is_closure(held.declaration)
            for each in self.records.layout(held).members:
                if each.type and each.type.is_data:
                    is_inner_name = each.name.startswith("__")  # as a library's are
                    name = each.name if is_lambda else member.name if is_inner_name else f"{member.name}_{each.name}"
                    inner = replace(each, name=name, offset=member.offset + each.offset)
                    parts.members[each.key] = self._unpacked(parameter, inner, hash((home, each.key)))
                    self.objects.note_member(parts, parts.members[each.key])
            return parts
        own = self.records.wrapper(held) if held.sort is Sort.ARRAY else held.bare
        variable = self.draft.variable(home, member.name, own)
        self._leaves.append(_Leaf(parameter, Member(home, variable.text, own, member.offset)))
        return field_of(variable, "at", held) if held.sort is Sort.ARRAY else variable

    def _declared(self, leaf: _Leaf, *, is_restricted: bool) -> str:
        assert leaf.member.type
        return leaf.member.type.declare(f"{'__restrict__ ' * is_restricted}{leaf.member.name}")

    def _structs(self, text: str) -> list[str]:
        """Those that the text names, and those that they do. Each follows those that it holds."""
        definitions: dict[str, str] = {}
        waiting = list(self._named_in(text))

        def define(record: PlainType) -> None:
            if record.name not in definitions:
                layout = self.records.layout(record)
                own = self.records.struct(record.name, layout)
                for held in (each.type.without_bounds for each in layout.members if each.type):
                    if held.sort is Sort.RECORD and held.name in own:
                        define(held)
                definitions[record.name] = own
                waiting.extend(self._named_in(own))

        while waiting:
            define(waiting.pop())
        return [*(f"struct {name};" for name in definitions if len(definitions) > 1), *definitions.values()]

    def _named_in(self, text: str) -> Iterator[PlainType]:
        return (
            self.types.records[each] for each in sorted(set(re.findall(r"\w+", text))) if each in self.types.records
        )

    def _bounds(self, function: Cursor) -> str:
        """Where they are numbers. The hook launches no twin with more threads than it can have."""
        head = self.source.tokens(span(function)[0], function.location.offset)
        kept = (tokens for name, tokens in attributes(head) if name in ("launch_bounds", "maxnreg"))
        plain = (each for each in kept if not any(token.kind == "word" for token in each[4:]))
        return "".join("".join(token.text for token in each) + " " for each in plain)

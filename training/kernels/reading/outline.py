"""The user's declarations in a preprocessed file, and what each name in them refers to."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from clangpass.frontend.lexer import attributes
from clangpass.frontend.libclang import Cursor, Unit, kind_of, namespaces_of, overloads, span, template_of

_SCOPES = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL", "TRANSLATION_UNIT")
_FUNCTIONS = ("FUNCTION_DECL", "FUNCTION_TEMPLATE")
_CLASSES = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL", "CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION")
_IGNORED = ("USING_DIRECTIVE", "USING_DECLARATION", "STATIC_ASSERT")
_NAMED_AFTER_CLASS = ("CONSTRUCTOR", "DESTRUCTOR")
_MEMBERS = ("FIELD_DECL", "CXX_METHOD")
_OPERATOR = re.compile(r"operator\W")


@dataclass(frozen=True)
class Symbol:
    """One thing that the user named."""

    offset: int
    name: str
    is_member: bool = False


@dataclass
class References:
    symbols: dict[int, Symbol | None] = field(default_factory=dict)
    """By the offset of a name. None for one of a library's, and no entry for one that libclang left open."""
    declared: set[Symbol] = field(default_factory=set)
    namespaces: set[int] = field(default_factory=set)
    """The offsets of qualifiers that name the user's namespaces."""
    entities: list[tuple[int, int]] = field(default_factory=list)
    """Where it uses which of the outline's."""
    is_generic: bool = False


@dataclass(eq=False)
class Declaration:
    """At the level of a namespace."""

    unit: Unit
    cursor: Cursor

    @cached_property
    def scope(self) -> list[str]:
        return namespaces_of(self.cursor.semantic_parent)

    @cached_property
    def qualified_name(self) -> str:
        """Without anonymous namespaces."""
        return "::".join([*filter(None, self.scope), self.cursor.spelling])

    @property
    def is_template(self) -> bool:
        return kind_of(self.cursor) == "FUNCTION_TEMPLATE"

    @property
    def is_kernel(self) -> bool:
        """An explicit instantiation has no text of its own, and is none."""
        cursor, source = self.cursor, self.unit.source
        if kind_of(cursor) not in _FUNCTIONS or not cursor.is_definition():
            return False
        head = source.tokens(span(cursor)[0], cursor.location.offset)
        is_written = template_of(cursor) is None or [each.text for each in head[:3]] == ["template", "<", ">"]
        return is_written and any(name == "global" for name, _ in attributes(source.tokens(*span(cursor))))

    @property
    def says_nothing(self) -> bool:
        """A forward declaration, or a prototype with no default argument or launch bounds."""
        cursor = self.cursor
        if kind_of(cursor) not in (*_FUNCTIONS, *_CLASSES) or cursor.is_definition() or not cursor.get_definition():
            return False
        return not re.search("=|launch_bounds", self.unit.source.spelling(*span(cursor)))

    @cached_property
    def references(self) -> References:
        found = References(is_generic=self.unit.first_error(*span(self.cursor)) is not None)
        waiting = [self.cursor]
        while waiting:
            cursor = waiting.pop()
            waiting += cursor.get_children()
            found.is_generic |= "TEMPLATE" in kind_of(cursor)
            self._resolve(cursor, found)
        return found

    def _resolve(self, cursor: Cursor, found: References) -> None:
        kind, place = kind_of(cursor), cursor.location.offset
        is_declaration = kind == "LABEL_STMT" or (cursor.referenced is not None and cursor.referenced == cursor)
        if kind == "OVERLOADED_DECL_REF":
            targets, is_declaration = overloads(cursor), False
        else:
            targets = [cursor] if is_declaration else [each for each in [cursor.referenced] if each is not None]
        own = [each for each in targets if kind_of(each) != "OVERLOADED_DECL_REF" and is_users(self.unit, each)]
        found.entities += [(place, entity_of(each)) for each in own if kind_of(each) != "NAMESPACE"]
        if len(targets) != 1 or kind_of(targets[0]) == "OVERLOADED_DECL_REF":
            return
        symbol = symbol_of(targets[0])
        if not self.unit.source.text.startswith(symbol.name, place) or not symbol.name:
            return  # an implicit call or conversion
        if kind_of(targets[0]) == "NAMESPACE" and own:
            found.namespaces.add(place)
        elif not (kind_of(targets[0]) == "CXX_METHOD" and targets[0].is_virtual_method()):  # overriding goes by name
            found.symbols[place] = symbol if own else None
            found.declared.update([symbol] if is_declaration else [])


class Outline:
    """An entity is a function, class, variable or type with all its declarations, members and specialisations."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.declarations = [Declaration(unit, each) for each in self._top_level(unit.root)]
        self.entities: dict[int, list[Declaration]] = defaultdict(list)
        self.by_name: dict[str, list[Declaration]] = defaultdict(list)
        self.operators: list[Declaration] = []
        for each in (each for each in self.declarations if not each.says_nothing):
            self.entities[entity_of(each.cursor)].append(each)
            enumerators = each.cursor.get_children() if kind_of(each.cursor) == "ENUM_DECL" else ()
            if kind_of(each.cursor.semantic_parent) in _SCOPES:
                for named in (each.cursor, *enumerators):
                    self.by_name[named.spelling].append(each)
                self.operators += [each] if _OPERATOR.match(each.cursor.spelling) else []

    def _top_level(self, scope: Cursor) -> Iterator[Cursor]:
        for cursor in (each for each in scope.get_children() if is_users(self.unit, each)):
            if kind_of(cursor) in _SCOPES:
                yield from self._top_level(cursor)
            elif kind_of(cursor) not in _IGNORED:
                yield cursor


def is_users(unit: Unit, cursor: Cursor) -> bool:
    """clang declares a built-in function where it is first called."""
    offset, source = cursor.location.offset, unit.source
    is_in_users_text = offset >= (source.runtime_header_end or 0) and not source.in_library(offset)
    return is_in_users_text and not cursor.spelling.startswith(("__builtin_", "__nvvm_"))


def symbol_of(declaration: Cursor) -> Symbol:
    if kind_of(declaration) in _NAMED_AFTER_CLASS:
        declaration = declaration.semantic_parent
    declaration = _as_written(declaration)
    offset = declaration.location.offset if kind_of(declaration) == "LABEL_STMT" else _first_place(declaration)
    return Symbol(offset, declaration.spelling, kind_of(declaration) in _MEMBERS)


def entity_of(declaration: Cursor) -> int:
    while (parent := declaration.semantic_parent) is not None and kind_of(parent) not in _SCOPES:
        declaration = parent
    return _first_place(_as_written(declaration))


def _as_written(declaration: Cursor) -> Cursor:
    while (template := template_of(declaration)) is not None:
        declaration = template
    return declaration


def _first_place(declaration: Cursor) -> int:
    return int(declaration.canonical.location.offset)

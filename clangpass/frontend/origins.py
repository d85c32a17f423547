"""Finds every declaration of a user's function, so that it can be cloned."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache

from clangpass.frontend.heads import can_be_copied
from clangpass.frontend.libclang import Cursor, Unit, kind_of, namespaces_of, span, template_of
from clangpass.frontend.templates import template_parameters
from clangpass.frontend.tree import Declarator, Function, Origin

_NAMESPACES = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL", "TRANSLATION_UNIT")
_CLASSES = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL", "CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION")
_FUNCTIONS = ("FUNCTION_DECL", "FUNCTION_TEMPLATE", "CXX_METHOD", "CONSTRUCTOR")


class Origins:
    def __init__(self, unit: Unit, convert: Callable[[Cursor], Function]) -> None:
        self._unit, self._source, self._convert = unit, unit.source, convert

    def of(self, function: Cursor) -> Origin | None:
        written = function
        while (template := template_of(written)) is not None:
            written = template.get_definition() or template
        pattern = self._convert(written)
        body = self._convert(function).body
        # An explicit specialisation has a body of its own.
        if pattern.body is None or body is None or pattern.body.start != body.start:
            return None
        namesakes = functions_by_name(self._unit).get(_name(written), [])
        # Within a template, clang names the primary even where a specialisation will be called.
        if any(self._source.spelling(*span(each)).startswith("template<>") for each in namesakes):
            return None
        own = [each for each in namesakes if each.canonical == written.canonical]
        declarators = [found for each in own if (found := self._declarator(each))]
        if len(declarators) != len(own) or not any(each.name_offset == pattern.offset for each in declarators):
            return None
        is_member = kind_of(written.semantic_parent) not in _NAMESPACES
        is_only_one = len(own) == len(namesakes) and not self._is_in_library(written.spelling)
        has_template = any(kind_of(each) == "FUNCTION_TEMPLATE" for each in namesakes)
        namespaces = None if is_member else namespaces_of(written.semantic_parent)
        return Origin(
            pattern, declarators, namespaces, is_only_one, has_template, template_parameters(self._source, written)
        )

    def _declarator(self, cursor: Cursor) -> Declarator | None:
        """None for a friend, for one of several declarators in a statement, and for a head that cannot be copied."""
        start, end = span(cursor)
        name_offset = cursor.location.offset
        if any(token.text == "friend" for token in self._source.tokens(start, name_offset)):
            return None
        if not cursor.is_definition():
            semicolon = self._source.text.find(";", end)
            if self._source.spelling(end, semicolon) or self._follows_comma(name_offset):
                return None
            end = semicolon + 1
        body = next((each for each in cursor.get_children() if kind_of(each) == "COMPOUND_STMT"), None)
        # A leading `[[attribute]]` is outside the cursor's span.
        head = self._source.tokens(self._source.statement_start(start), end if body is None else span(body)[0])
        if not can_be_copied(head):
            return None
        return Declarator(start, name_offset, end, namespaces_of(cursor.lexical_parent))

    def _follows_comma(self, offset: int) -> bool:
        return self._source.text[max(offset - 200, 0) : offset].rstrip(" \t\r\n*&").endswith(",")

    def _is_in_library(self, name: str) -> bool:
        mentions = re.finditer(rf"{re.escape(name)}\b\s*[(<]", self._source.text)
        starts = (each.start() for each in mentions if not re.match(r"\w", self._source.text[each.start() - 1]))
        return any(self._source.in_library(start) for start in starts)


@lru_cache(maxsize=2)
def functions_by_name(unit: Unit) -> dict[str, list[Cursor]]:
    """Every declaration of the user's functions."""
    found = defaultdict(list)
    for cursor in _functions(unit, unit.root):
        found[_name(cursor)].append(cursor)
    return dict(found)


def _functions(unit: Unit, scope: Cursor) -> Iterator[Cursor]:
    for cursor in scope.get_children():
        kind = kind_of(cursor)
        is_wanted = kind in (*_NAMESPACES, *_CLASSES, *_FUNCTIONS, "FRIEND_DECL")
        if is_wanted and not unit.source.in_library(cursor.location.offset):
            yield from [cursor] if kind in _FUNCTIONS else _functions(unit, cursor)


def _name(function: Cursor) -> str:
    """A class template's constructor is spelled with its parameters."""
    return str(function.spelling.partition("<")[0])

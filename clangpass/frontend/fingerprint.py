"""Digests of a kernel's source and of the user's code that it refers to. Comments, spacing and lines do not count.

A class's inline host methods, `__LINE__` and other device lambdas of the same host function do change a digest.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from clangpass.frontend.lexer import Token, closing_index
from clangpass.frontend.libclang import Cursor, Unit, kind_of, overloads, span

_CLASSES = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL", "CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION")
_FUNCTIONS = ("FUNCTION_DECL", "FUNCTION_TEMPLATE", "CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION")
_OTHERS = ("VAR_DECL", "ENUM_DECL", "TYPEDEF_DECL", "TYPE_ALIAS_DECL", "TYPE_ALIAS_TEMPLATE_DECL")
_MEMBERS = ("FIELD_DECL", "ENUM_CONSTANT_DECL")
_SCOPES = ("NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")
_DEVICE = "__attribute__((device))"


class Fingerprint:
    def __init__(self, unit: Unit, kernel: Cursor) -> None:
        self._unit, self._source, self._kernel = unit, unit.source, kernel

    def written(self) -> str:
        return self._digest(self._reached([self._kernel]))

    def of_arguments(self, signature: str) -> str:
        """For an instantiation: the user's types, functions and lambdas that its template arguments name, if any."""
        names = set(re.findall(r"[\w$]+", signature.partition(f"{self._kernel.spelling}<")[2]))
        named = [each for name in names for each in self._by_name.get(name, ())]
        hosts = [each for each in named if self._is_host_function(each)]
        spans = self._reached(each for each in named if each not in hosts and each != self._kernel)
        spans |= {found for each in hosts for found in self._device_lambdas(*span(each))}
        return self._digest(spans) if spans else ""

    def _reached(self, roots: Iterable[Cursor]) -> set[tuple[int, int]]:
        waiting = list(roots)
        spans = set(map(span, waiting))
        while waiting:
            owner = waiting.pop()
            first, last = span(owner)
            referred = (each for cursor in self._walk(owner) for each in self._referred(cursor))
            for found in (*referred, *self._hidden_from_clang(owner)):
                start, end = span(found)
                if (start, end) not in spans and not first <= start <= end <= last:
                    spans.add((start, end))
                    waiting.append(found)
        return spans

    def _hidden_from_clang(self, owner: Cursor) -> Iterator[Cursor]:
        """Default arguments on a prototype; and for a template, all that its names may come to mean."""
        text = self._source.text
        if "=" in text[slice(*span(owner.canonical))]:
            yield owner.canonical
        tokens = self._source.tokens(*span(owner))
        is_template = kind_of(owner) == "FUNCTION_TEMPLATE" or (tokens and tokens[0].text == "template")
        for name in {each.text for each in tokens} - {self._kernel.spelling} if is_template else ():
            yield from (each for each in self._by_name.get(name, ()) if not self._is_host_function(each))

    @cached_property
    def _by_name(self) -> dict[str, list[Cursor]]:
        found: dict[str, list[Cursor]] = {}
        for each in self._declarations(self._unit.root):
            found.setdefault(each.spelling, []).append(each)
        return found

    def _walk(self, root: Cursor) -> Iterator[Cursor]:
        """What a class's host methods use is not the kernel's business."""
        waiting = [root]
        while waiting:
            yield (cursor := waiting.pop())
            waiting += (each for each in cursor.get_children() if not self._is_host_function(each))

    def _referred(self, cursor: Cursor) -> Iterator[Cursor]:
        targets = overloads(cursor) if kind_of(cursor) == "OVERLOADED_DECL_REF" else [cursor.referenced]
        for target in (each for each in targets if each is not None):
            declaration = target.semantic_parent if kind_of(target) in _MEMBERS else target.get_definition() or target
            is_wanted = kind_of(declaration) in (*_CLASSES, *_FUNCTIONS, *_OTHERS)
            if is_wanted and self._is_users(declaration) and not self._is_host_function(declaration):
                yield declaration

    def _is_users(self, cursor: Cursor) -> bool:
        offset = cursor.location.offset
        return offset >= (self._source.runtime_header_end or 0) and not self._source.in_library(offset)

    def _is_host_function(self, cursor: Cursor) -> bool:
        if kind_of(cursor) not in _FUNCTIONS or not self._is_users(cursor):
            return False
        heads = (self._source.text[span(each)[0] : each.location.offset] for each in (cursor, cursor.canonical))
        return not any(word in head for head in heads for word in (_DEVICE, "((global))", "constexpr"))

    def _declarations(self, scope: Cursor) -> Iterator[Cursor]:
        for cursor in filter(self._is_users, scope.get_children()):
            if kind_of(cursor) in _SCOPES:
                yield from self._declarations(cursor)
            elif kind_of(cursor) in (*_CLASSES, *_FUNCTIONS, "ENUM_DECL") and cursor.is_definition():
                yield cursor

    def _device_lambdas(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """clang drops a launch, and any lambda in it, so they are found in the text."""
        while (start := self._source.text.find(_DEVICE, start + 1, end)) >= 0:
            tokens = self._source.tokens(start, end)
            body = next((index for index, token in enumerate(tokens) if token.text == "{"), None)
            if body is not None:
                yield start, tokens[closing_index(tokens, body)].end

    def _digest(self, spans: set[tuple[int, int]]) -> str:
        texts = sorted(" ".join(_without_places(self._source.tokens(*each))) for each in spans)
        return hashlib.sha256("\n".join(texts).encode("latin-1")).hexdigest()[:16]


def _without_places(tokens: list[Token]) -> Iterator[str]:
    """An `assert` holds its file and line."""
    index = 0
    while index < len(tokens):
        yield tokens[index].text
        is_assert = tokens[index].text == "__assert_fail" and index + 1 < len(tokens)
        index = closing_index(tokens, index + 1) + 1 if is_assert else index + 1

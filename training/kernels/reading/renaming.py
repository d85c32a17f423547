"""A kernel's content hash: of its tokens and those of all the user's code that it needs, after renaming.

    static __global__ void scale(float* v) { v[threadIdx.x] *= twice(2.5f); }
    __global__ void @0 ( float * @1 ) { @1 [ threadIdx . x ] * = @2 ( 2.5f ) ; }     and then the text of @2

A name is only replaced where libclang shows what every use of it refers to. So in doubt, two kernels differ.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from clangpass.frontend.lexer import Token, closing_index
from clangpass.frontend.libclang import kind_of, span
from training.kernels.reading.outline import Declaration, Outline, Symbol, entity_of, symbol_of

_LINKAGE = ("static", "inline")
_QUALIFIED_NAME = re.compile(r"[A-Za-z_]\w*(?:::[A-Za-z_]\w*)*|\w+|\S")


@dataclass
class _Text:
    words: list[str | Symbol] = field(default_factory=list)
    needs: list[Declaration] = field(default_factory=list)
    open_names: set[tuple[str, bool]] = field(default_factory=set)
    """Those that libclang did not resolve, and whether they stand for a member."""


class Renamer:
    def __init__(self, outline: Outline) -> None:
        self._outline, self._source = outline, outline.unit.source
        self._texts: dict[Declaration, _Text] = {}

    def content_hash(self, kernels: list[Declaration], arguments: str = "") -> str:
        """`arguments` are a template's, as the demangler writes them. Several `kernels` are overloads in doubt."""
        first = self._of_arguments(arguments)
        closure = self._closure([*kernels, *first.needs])
        texts = [first, *map(self._text, closure)]
        open_names = {name for text in texts for name in text.open_names}
        declared = {symbol for each in closure for symbol in each.references.declared}
        numbers: dict[Symbol, int] = {}

        def spelling(word: str | Symbol) -> str:
            if isinstance(word, str):
                return word
            if word not in declared or (word.name, False) in open_names or (word.name, word.is_member) in open_names:
                return word.name
            return f"@{numbers.setdefault(word, len(numbers))}"

        renamed = "\n".join(" ".join(map(spelling, text.words)) for text in texts)
        return hashlib.sha256(renamed.encode()).hexdigest()[:32]

    def _closure(self, roots: list[Declaration]) -> list[Declaration]:
        """In the order of first use."""
        found = list(dict.fromkeys(roots))
        seen = set(found)
        for declaration in found:
            new = [each for each in dict.fromkeys(self._text(declaration).needs) if each not in seen]
            found += new
            seen.update(new)
        return found

    def _text(self, declaration: Declaration) -> _Text:
        if declaration not in self._texts:
            self._texts[declaration] = self._read(declaration)
        return self._texts[declaration]

    def _read(self, declaration: Declaration) -> _Text:
        outline, references, text = self._outline, declaration.references, _Text()
        text.needs = [each for _, entity in sorted(references.entities) for each in outline.entities.get(entity, ())]
        tokens = list(self._significant(declaration))
        for index, token in enumerate(tokens):
            before = [each.text for each in tokens[max(index - 3, 0) : index]]
            if token.start in references.symbols:
                symbol = references.symbols[token.start]
                text.words.append(symbol if symbol and symbol.name == token.text else token.text)
                continue
            text.words.append(" ".join(token.text.split()) if token.kind == "directive" else token.text)
            if token.kind in ("word", "directive") and before != ["__attribute__", "(", "("]:
                for name in re.findall(r"\w+", token.text) if token.kind == "directive" else [token.text]:
                    self._leave_open(name, before[-1:] in (["."], ["->"]), declaration, text)
        if references.is_generic:  # libclang cannot tell which operators a template will call
            text.needs += [each for each in outline.operators if _sees(declaration, each)]
        if kind_of(declaration.cursor) in ("STRUCT_DECL", "CLASS_DECL"):  # a `#pragma pack` stands outside it
            text.words.append(str(declaration.cursor.type.get_size()))
        return text

    def _leave_open(self, name: str, is_member: bool, user: Declaration, text: _Text) -> None:
        text.open_names.add((name, is_member))
        namesakes = [] if is_member else self._outline.by_name.get(name, [])
        if namesakes:
            is_own = any(symbol.name == name for symbol in user.references.declared)
            named = [each for each in namesakes if _sees(user, each)] or ([] if is_own else namesakes)
            text.needs += [whole for each in named for whole in self._outline.entities[entity_of(each.cursor)]]

    def _significant(self, declaration: Declaration) -> Iterator[Token]:
        """Without linkage, the user's namespaces, and the file and line that an `assert` holds."""
        tokens, index = self._source.tokens(*span(declaration.cursor)), 0
        name_offset = declaration.cursor.location.offset
        while index < len(tokens):
            token, following = tokens[index], tokens[min(index + 1, len(tokens) - 1)]
            is_double = following.start == token.end and token.text + following.text in ("++", "--", "&&")
            is_qualifier = token.start in declaration.references.namespaces and following.text == "::"
            if not is_qualifier and not (token.text in _LINKAGE and token.start < name_offset):
                yield token._replace(text=token.text * 2) if is_double else token
            if token.text == "__assert_fail" and following.text == "(":
                index = closing_index(tokens, index + 1)
            index += 2 if is_double or is_qualifier else 1

    def _of_arguments(self, arguments: str) -> _Text:
        text = _Text()
        for word in _QUALIFIED_NAME.findall(arguments):
            parts = word.split("::")
            named = [each for each in self._outline.by_name.get(parts[-1], ()) if each.qualified_name == word]
            if len({entity_of(each.cursor) for each in named}) == 1:
                text.words.append(symbol_of(named[0].cursor))
            else:
                text.words.append(word)
                text.open_names.update((part, False) for part in parts)
                named = named or [each for part in parts for each in self._outline.by_name.get(part, ())]
            text.needs += [whole for each in named for whole in self._outline.entities[entity_of(each.cursor)]]
            text.needs += [each for user in named for each in self._outline.operators if _sees(user, each)]
        return text


def _sees(user: Declaration, other: Declaration) -> bool:
    scope = list(filter(None, other.scope))
    return list(filter(None, user.scope))[: len(scope)] == scope

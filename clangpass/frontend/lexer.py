"""Splits preprocessed C++ into tokens. Text is decoded as Latin-1, so that offsets count bytes, as libclang's do."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      (?P<directive>^[ \t]*\#[^\n]*)
    | (?P<comment>//[^\n]*|/\*.*?\*/)
    | (?P<literal>(?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"\w*
                 |(?:u8|[uUL])?"(?:[^"\\\n]|\\.)*"\w*
                 |(?:u8|[uUL])?'(?:[^'\\\n]|\\.)*'
                 |\.?[0-9](?:[eEpP][+-]|'\w|[\w.])*)
    | (?P<word>(?:[A-Za-z_$\x80-\xff]|\\[uU])(?:[\w$\x80-\xff]|\\[uU])*)
    | (?P<punctuation>::|->|\.\.\.|\S)
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL | re.ASCII,
)
_LINE_MARKER = re.compile(r"\s*#\s*(line\s+)?[0-9]")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def tokenize(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    """Comments and line markers are dropped; any other directive is one token."""
    tokens = []
    for match in _TOKEN.finditer(text, start, len(text) if end is None else end):
        kind = match.lastgroup or ""
        if kind != "comment" and not (kind == "directive" and _LINE_MARKER.match(match[0])):
            tokens.append(Token(kind, match[0], match.start(), match.end()))
    return tokens


def closing_index(tokens: list[Token], opening: int) -> int:
    """The index of the bracket that closes `tokens[opening]`."""
    opener = tokens[opening].text
    depth = 0
    for index in range(opening, len(tokens)):
        depth += (tokens[index].text == opener) - (tokens[index].text == _CLOSERS[opener])
        if depth == 0:
            return index
    raise ValueError(f"unbalanced {opener!r}")


def header_of(tokens: list[Token]) -> tuple[list[int], int]:
    """The offsets of the semicolons directly inside a statement's parentheses, and where those end."""
    index = next(index for index, token in enumerate(tokens) if token.text == "(")
    closing = closing_index(tokens, index)
    semicolons = []
    while (index := index + 1) < closing:
        if tokens[index].text in ("(", "{"):
            index = closing_index(tokens, index)
        elif tokens[index].text == ";":
            semicolons.append(tokens[index].start)
    return semicolons, tokens[closing].end


def attributes(tokens: list[Token]) -> list[tuple[str, list[Token]]]:
    """Each `__attribute__((name ...))` among the tokens: its name and all its tokens."""
    return [
        (tokens[index + 3].text.strip("_"), tokens[index : closing_index(tokens, index + 1) + 1])
        for index, token in enumerate(tokens[:-3])
        if token.text == "__attribute__"
    ]

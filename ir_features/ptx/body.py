"""Splits a function's body into statements, however inline assembly has laid them out."""

import re
from dataclasses import dataclass

from ir_features.errors import UnsupportedPtx
from ir_features.ptx.syntax import NAME, Instruction, Label, Scope, parse_declaration, parse_instruction, split_operands

STRING = r'"(?:[^"\\\n]|\\.)*"'
COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/"

_STRING_OR_COMMENT = re.compile(rf"({STRING})|{COMMENT}")
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<plain>[@a-z][^;"/:]*+);
    | //(?P<comment>[^\n]*)
    | /\*[\s\S]*?\*/ | ; | \Z
    | (?P<open>\{{) | (?P<close>\}})
    | \.loc\s+(?P<loc>\d+\s+\d+)[^\n]*
    | \.file\s[^\n]*
    | (?P<label>{NAME})\s*:(?!:)
    | (?P<statement>(?:[^;"/]++|{STRING}|{COMMENT}|/)++);
    )""",
    re.X,
)
_LABELLED_DIRECTIVES = (".callprototype", ".calltargets", ".branchtargets")


@dataclass(frozen=True)
class Body:
    statements: list[Instruction | Label]
    scopes: list[Scope]


def strip_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or " ", text) if "/" in text else text


def parse_body(text: str) -> Body:
    scope = Scope(0)
    body = Body([], [scope])
    location = None
    position = statement_end = 0
    while position < len(text):
        token = _TOKEN.match(text, position)
        if not token:
            raise UnsupportedPtx(f"cannot parse the PTX at '{text[position:].strip()[:80]}'")
        position = token.end()
        match token.lastgroup:
            case "plain":  # as nearly all are
                body.statements.append(Instruction(*parse_instruction(token["plain"]), scope, location))
                statement_end = position
            case "statement":
                statement = strip_comments(token["statement"]).strip()
                if statement.startswith("."):
                    _add_directive(statement, scope, body)
                else:
                    body.statements.append(Instruction(*parse_instruction(statement), scope, location))
                    statement_end = position
            case "comment":
                last = body.statements[-1] if body.statements else None
                if isinstance(last, Instruction) and text.find("\n", statement_end, position) < 0:
                    last.comment = token["comment"].strip()
            case "label":
                scope.labels.add(token["label"])
                body.statements.append(Label(token["label"], scope))
            case "loc":
                file, line = token["loc"].split()
                location = (int(file), int(line))
            case "open":
                scope = Scope(len(body.scopes), scope)
                body.scopes.append(scope)
            case "close":
                scope = scope.parent or scope
    return body


def _add_directive(statement: str, scope: Scope, body: Body) -> None:
    if statement.startswith(_LABELLED_DIRECTIVES):
        # The label in front names this directive, and is no place in the code.
        label = body.statements.pop() if body.statements else None
        if not isinstance(label, Label):
            raise UnsupportedPtx(f"the PTX directive '{statement[:80]}' has no label")
        scope.labels.discard(label.name)
        if statement.startswith(".branchtargets"):
            scope.branch_targets[label.name] = tuple(split_operands(statement.removeprefix(".branchtargets")))
        return
    for variable in parse_declaration(statement):
        table = scope.declarations if variable.register_count is None else scope.register_ranges
        table[variable.name] = variable

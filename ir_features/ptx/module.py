"""The top level of a PTX module: its target, variables and functions."""

import codecs
import re
from dataclasses import dataclass, field
from functools import cached_property

from ir_features.errors import UnsupportedPtx
from ir_features.ptx.body import COMMENT, STRING, Body, parse_body, strip_comments
from ir_features.ptx.syntax import NAME, Instruction, Label, Scope, Variable, parse_declaration, split_operands

_BLANK = re.compile(rf"(?:[\s\0;]++|{COMMENT})*+")
_LINE_DIRECTIVE = re.compile(r"\.(version|target|address_size|file)\b([^\n]*)")
_UP_TO_BRACE_OR_END = re.compile(rf"""(?:[^;{{"/]++|{STRING}|{COMMENT}|/)*+([;{{])""")
_UP_TO_BRACE = re.compile(rf"""(?:[^{{}}"/]++|{STRING}|{COMMENT}|[/"])*+([{{}}])""")
_HEADER = re.compile(
    rf"""(?:\.(?P<linkage>\w+)\s+)?\.(?P<kind>entry|func)\b\s*(?:\.attribute\s*\((?:[^()]|\([^()]*\))*\)\s*)?
    (?:\((?P<returns>[^)]*)\))?\s*(?P<name>{NAME})\s*(?:\((?P<parameters>[^)]*)\))?(?P<directives>.*)""",
    re.S | re.X,
)
_SYMBOL = re.compile(r"[%.]?[\w$]+")
_ENDS_IN_PRAGMA = re.compile(rf"\.pragma\s+{STRING}\s*$")


@dataclass(eq=False)
class Function:
    name: str
    is_entry: bool
    has_body: bool
    linkage: str
    parameters: list[Variable]
    returns: list[Variable]
    directives: list[str]
    text: str = field(repr=False)

    @cached_property
    def _parsed(self) -> Body:
        return parse_body(self.text)

    @property
    def body(self) -> list[Instruction | Label]:
        return self._parsed.statements

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [each for each in self.body if isinstance(each, Instruction)]

    @cached_property
    def names(self) -> set[str]:
        """Those in its instructions' operands."""
        return {name for each in self.instructions for name in each.names}

    @property
    def scopes(self) -> list[Scope]:
        return self._parsed.scopes

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """The variables in memory that the body declares: no registers, and no parameters of calls."""
        declared = (variable for scope in self.scopes for variable in scope.declarations.values())
        return {variable.name: variable for variable in declared if variable.space not in ("reg", "param")}

    def directive_values(self, name: str) -> tuple[int, ...] | None:
        """The numbers of a directive such as ".maxntid", or None where the function lacks it."""
        for directive in self.directives:
            word, _, values = directive.partition(" ")
            if word == name:
                return tuple(int(value, 0) for value in split_operands(values))
        return None


@dataclass(eq=False)
class Module:
    target: int = 0
    functions: dict[str, Function] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)
    files: dict[int, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)

    def reached_from(self, *roots: str) -> "Module":
        """Those functions or variables, and all that their texts name, directly or not."""
        part, names = Module(self.target), list(roots)
        for name in names:
            if name in self.functions and name not in part.functions:
                part.functions[name] = self.functions[name]
                names += dict.fromkeys(_SYMBOL.findall(self.functions[name].text))
            if name in self.variables and name not in part.variables:
                part.variables[name] = self.variables[name]
                names += _SYMBOL.findall(self.variables[name].initializer)
            if name in self.aliases and name not in part.aliases:
                part.aliases[name] = self.aliases[name]
                names.append(self.aliases[name])
        return part

    def __or__(self, other: "Module") -> "Module":
        """Of two parts of one module."""
        functions, variables = self.functions | other.functions, self.variables | other.variables
        return Module(self.target, functions, variables, aliases=self.aliases | other.aliases)


def parse_module(text: str) -> Module:
    """Raises UnsupportedPtx for text that is not PTX. Errors in a body show when that body is read."""
    module = Module()
    position = _skip_blank(text, 0)
    while position < len(text):
        if directive := _LINE_DIRECTIVE.match(text, position):
            _add_line_directive(module, directive[1], directive[2])
            position = directive.end()
        else:
            position = _add_statement(module, text, position)
        position = _skip_blank(text, position)
    if not module.target:
        raise UnsupportedPtx("the PTX has no .target directive")
    return module


def _skip_blank(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _add_line_directive(module: Module, name: str, rest: str) -> None:
    if name == "target" and (architecture := re.search(r"(?:sm|compute)_(\d+)", rest)):
        module.target = int(architecture[1])
    elif name == "file" and (file := re.match(rf"\s*(\d+)\s+({STRING})", rest)):
        module.files[int(file[1])] = _unescaped(file[2][1:-1])


def _unescaped(text: str) -> str:
    """nvcc writes a path's bytes beyond ASCII in octal."""
    return codecs.escape_decode(text.encode("latin-1", "replace"))[0].decode(errors="replace")


def _add_statement(module: Module, text: str, start: int) -> int:
    """Record the function or declaration that begins at `start`, and return where it ends."""
    head, end, has_block = _read_head(text, start)
    header = _HEADER.match(head)
    while header and not has_block and _ENDS_IN_PRAGMA.search(head):
        more, end, has_block = _read_head(text, end)
        head = f"{head} {more}"
        header = _HEADER.match(head)
    block = ""
    if has_block:
        block_start, end = end, _block_end(text, end)
        block = text[block_start : end - 1]
    if header:
        function = _function(header, has_block, block)
        if has_block or function.name not in module.functions:
            module.functions[function.name] = function
    elif head.startswith(".alias"):
        alias, target = split_operands(head.removeprefix(".alias"))
        module.aliases[alias] = target
    elif not head.startswith(".section"):
        for variable in parse_declaration(f"{head}{{{strip_comments(block)}}}" if has_block else head):
            if variable.linkage != "extern" or variable.name not in module.variables:
                module.variables[variable.name] = variable
    return end


def _read_head(text: str, start: int) -> tuple[str, int, bool]:
    match = _UP_TO_BRACE_OR_END.match(text, start)
    if not match:
        raise UnsupportedPtx(f"unfinished PTX statement '{text[start : start + 80].strip()}'")
    return strip_comments(match[0][:-1]).strip(), match.end(), match[1] == "{"


def _block_end(text: str, position: int) -> int:
    depth = 1
    while depth:
        brace = _UP_TO_BRACE.match(text, position)
        if not brace:
            raise UnsupportedPtx("a '{' in the PTX is never closed")
        depth += 1 if brace[1] == "{" else -1
        position = brace.end()
    return position


def _function(header: re.Match[str], has_body: bool, text: str) -> Function:
    def declared(group: str) -> list[Variable]:
        return [variable for part in split_operands(header[group] or "") for variable in parse_declaration(part)]

    directives = [" ".join(part.split()) for part in re.findall(rf'\.(?:[^."]|{STRING})+', header["directives"])]
    return Function(
        name=header["name"],
        is_entry=header["kind"] == "entry",
        has_body=has_body,
        linkage=header["linkage"] or "",
        parameters=declared("parameters"),
        returns=declared("returns"),
        directives=directives,
        text=text,
    )

"""Hands the logical indices to code outside a kernel's body. The originals stay as they are.

    int row() { return blockIdx.y; }        int row_clangpass_1a2b(const Indices at) { return at.blockIdx.y; }
    out[row()] = 0;                         out[row_clangpass_1a2b(at)] = 0;

Lambdas capture the indices instead, and default arguments that read them are written out at the call.
"""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from clangpass.analysis.changed_types import asks_about_captures, may_deduce_class, may_return_local_type
from clangpass.analysis.legality import has_own_storage
from clangpass.analysis.own_name import sees_own_name
from clangpass.analysis.varying.index_reads import IndexReads, omitted_defaults
from clangpass.frontend import tree
from clangpass.frontend.lexer import Token, closing_index
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Declarator, Expr, Function, Kernel, Kind, Node, Origin
from clangpass.transform.printing.code import Line
from clangpass.transform.printing.text import Edits, Text

_AT = "\0"
_PARAMETER = "const ::clangpass::Indices"
_MARK_CAPTURE = "clangpass_mark = ::clangpass::mark_closure()"
_TAG = "::clangpass::Clone{}, "
_TAG_TEMPLATE = "template <class ClangpassTag, class = typename ClangpassTag::clangpass_clone>"
_CALLED_IMPLICITLY = ("begin", "end", "get")
_OPENERS = {")": "(", "}": "{"}
_WORDS_ANYWHERE = re.compile(r"unsigned|signed|int|long|short|float|double|bool|static_cast|true|false|nullptr")


@dataclass(frozen=True)
class Clone:
    """Text to insert at `offset`."""

    offset: int
    lines: list[Line]
    namespaces: list[str] | None
    """None for a member."""
    name: str = ""
    """Tells apart several at one place."""


@dataclass
class Redirects:
    """The edits that make one function's calls and lambdas use the logical indices."""

    templates: dict[int, tuple[int, str]] = field(default_factory=dict)
    callees: list[Function] = field(default_factory=list)
    stranded: list[Node] = field(default_factory=list)
    """What reads built-ins and could not be redirected."""

    def edits(self, indices: str) -> Edits:
        return {start: (end, text.replace(_AT, indices)) for start, (end, text) in self.templates.items()}


class Cloner:
    def __init__(self, source: Source, kernels: list[Kernel]) -> None:
        self._source, self._kernels = source, kernels
        self.reads = IndexReads()
        self._redirects: dict[Function, Redirects] = {}
        self._clones: dict[Function, list[Clone]] = {}
        # Separate compilation would merge clones of one name, though each file sees other callees.
        self._salt = zlib.crc32(source.text[source.runtime_header_end :].encode("latin-1"))

    def in_kernel(self, body: Node) -> Redirects:
        redirects = Redirects()
        self._visit(body, redirects, replaces_builtins=False)
        return redirects

    def needed_by(self, redirects: Redirects) -> tuple[list[Clone], list[Node]]:
        """The clones that the edits lead to, and all that stays stranded on the way."""
        found: dict[Function, Redirects] = {}
        pending = list(redirects.callees)
        while pending:
            if (function := pending.pop()) not in found:
                found[function] = self._redirects[function]
                pending += found[function].callees
        clones = [clone for function in found for clone in self._clones[function]]
        return clones, [node for each in (redirects, *found.values()) for node in each.stranded]

    def _visit(self, node: Node, redirects: Redirects, *, replaces_builtins: bool) -> None:
        match node:
            case tree.Builtin() if replaces_builtins:
                redirects.templates[node.start] = (node.end, f"{_AT}.{node.name}")
            case tree.GroupQuery():
                redirects.templates[node.start] = (node.end, f"{_AT}.{node.name}()")
                return
            case tree.NestedScope() if self.reads.within(node):
                if not node.is_lambda or self._is_constant(node) or asks_about_captures(self._source):
                    redirects.stranded += [each for each in node.walk() if self.reads.of_node(each)]
                    builtins = (each for each in node.walk() if isinstance(each, tree.Builtin))
                    redirects.templates |= {each.start: (each.end, f" ::{each.name}") for each in builtins}
                    return
                self._capture(node, redirects)
                replaces_builtins = True
            case tree.Call() if self.reads.of_node(node) and not self._redirect(node, redirects):
                redirects.stranded.append(node)
        for child in node.children:
            self._visit(child, redirects, replaces_builtins=replaces_builtins)

    def _is_constant(self, scope: tree.NestedScope) -> bool:
        """Whether it initialises a `constexpr` variable, and so can capture nothing."""
        start = self._source.statement_start(scope.start)
        return any(token.text == "constexpr" for token in self._source.tokens(start, scope.start))

    def _capture(self, scope: tree.NestedScope, redirects: Redirects) -> None:
        """By value, since the lambda may outlive its function. The mark shows in PTX if it leaves its thread."""
        tokens = self._source.tokens(scope.start, scope.end)
        closing = closing_index(tokens, 0)
        captures = [_MARK_CAPTURE] if tokens[1].text == "=" else [_AT, _MARK_CAPTURE]
        text = f"{', ' * (closing > 1)}{', '.join(captures)}]"
        redirects.templates[tokens[closing].start] = (tokens[closing].end, text)
        braces = (index for index, token in enumerate(tokens) if token.text == "{")
        body = next(tokens[index] for index in braces if closing_index(tokens, index) == len(tokens) - 1)
        redirects.templates[body.start] = (body.end, "{ clangpass_mark.expect_own();")

    def _redirect(self, call: tree.Call, redirects: Redirects) -> bool:
        if len(call.callees) != 1:
            return False
        (callee,) = call.callees
        if callee.fields:
            return self._construct_aggregate(call, callee, redirects)
        origin = callee.find_origin()
        if origin is None or callee.is_virtual or not (call.is_resolved or origin.is_only_one_of_its_name):
            return False
        if may_deduce_class(self._source, origin, call):
            return False
        found = Redirects()
        tokens = self._source.tokens(call.start, call.end)
        opening = _argument_list(tokens, call)
        if opening is None and callee.is_constructor and not call.arguments and self._names_variable(call):
            following = self._source.tokens(call.end, call.end + 200)[0]
            found.templates[following.start] = (following.end, f"({_TAG}{_AT}){following.text}")
            is_done = not any(map(self.reads.within, omitted_defaults(call, callee)))
        else:
            is_done = opening is not None and self._edit_call(call, origin, tokens, opening, found)
        if is_done and self.reads.of_function(callee):
            is_done = self._clone(origin)
            found.callees.append(origin.pattern)
        if is_done and not found.templates.keys() & redirects.templates.keys():
            redirects.templates |= found.templates
            redirects.callees += found.callees
            return True
        return False

    def _names_variable(self, call: tree.Call) -> bool:
        """Whether this is the construction in `T name;`."""
        is_word = len(self._source.tokens(call.start, call.end)) == 1
        following = self._source.tokens(call.end, call.end + 200)[0].text
        return is_word and following in (";", ",") and call.type.kind is not Kind.ARRAY

    def _edit_call(self, call: tree.Call, origin: Origin, tokens: list[Token], opening: int, found: Redirects) -> bool:
        (callee,) = call.callees
        is_cloned = bool(self.reads.of_function(callee))
        if is_cloned:
            text = f"{tokens[opening].text}{_TAG * callee.is_constructor}{_AT}{', ' * bool(call.arguments)}"
            name = next((each for each in reversed(tokens[:opening]) if each.text == callee.name), None)
            if callee.is_constructor:
                pass
            elif callee.name == "operator()" and call.receiver and call.receiver.end == tokens[opening - 1].end:
                text = f".{self.name_of(origin.pattern)}{text}"
            elif name and origin.namespaces is None:
                found.templates[name.start] = (name.end, self.name_of(origin.pattern))
            elif name and origin.namespaces is not None and tokens[0].text != "(":
                scopes = "".join(f"::{each}" for each in origin.namespaces if each)
                found.templates[call.start] = (name.end, f" {scopes}::{self.name_of(origin.pattern)}")
            else:
                return False
            found.templates[tokens[opening].start] = (tokens[opening].end, text)
        defaults = omitted_defaults(call, callee)
        while defaults and not self.reads.within(defaults[-1]):
            defaults.pop()
        # Written out, they would take part in deduction and in the choice of an overload.
        is_fixed = origin.is_only_one_of_its_name or (is_cloned and not callee.is_constructor)
        if defaults and (origin.template or not is_fixed):
            return False
        written = [self._write_out(each, found) for each in defaults]
        if written:
            leading = ", " * (is_cloned or bool(call.arguments))
            text = f"{leading}{', '.join(each or '' for each in written)}{tokens[-1].text}"
            found.templates[tokens[-1].start] = (tokens[-1].end, text)
        return None not in written

    def _write_out(self, default: Expr, found: Redirects) -> str | None:
        """None unless it means the same in any scope."""
        inner = Redirects()
        self._visit(default, inner, replaces_builtins=True)
        tokens = self._source.tokens(default.start, default.end)
        for before, token in zip([None, *tokens], tokens, strict=False):
            is_edited = any(start <= token.start < end for start, (end, _) in inner.templates.items())
            is_free = token.kind == "word" and not (before and before.text == ".")
            if is_free and not is_edited and not _WORDS_ANYWHERE.fullmatch(token.text):
                return None
        if any(
            isinstance(each, tree.Call | tree.OtherExpr) and not self.reads.of_node(each) for each in default.walk()
        ):
            return None
        found.callees += inner.callees
        text = Text(self._source, self._source.tokens(default.start, default.end), "")
        return None if inner.stranded else text.inline(default.start, default.end, inner.templates)

    def name_of(self, function: Function, form: str = "") -> str:
        stem = "call" if function.name == "operator()" else function.name
        return f"{stem}_clangpass_{zlib.crc32(f'{function.offset} {form}'.encode(), self._salt):08x}"

    def _clone(self, origin: Origin) -> bool:
        function = origin.pattern
        assert function.body is not None
        start, end = origin.declarators[0].start, function.body.end
        if function not in self._clones:
            is_named = function.name == "operator()" or not re.match(r"operator\b", function.name)
            if function.error or sees_own_name(self._source, function) or not is_named:
                return False
            if may_return_local_type(self._source, origin):
                return False
            if not self._storage_stays_single(origin) or (
                function.is_constructor and not _is_plain_constructor(origin)
            ):
                return False
            redirects = self._redirects[function] = Redirects()
            self._clones[function] = []
            self._visit(function.body, redirects, replaces_builtins=True)
            indices = _unused_name(self._source, min(start, function.offset), end)
            self._clones[function] += (self._copy(origin, each, redirects, indices) for each in origin.declarators)
        return True

    def _storage_stays_single(self, origin: Origin) -> bool:
        """A clone may have shared memory of its own only if no twin can still reach the original's."""
        function = origin.pattern
        variables = [node for node in function.nodes if isinstance(node, tree.Variable) and has_own_storage(node)]
        if not variables:
            return True
        if origin.namespaces is None or not origin.is_only_one_of_its_name or not all(v.is_shared for v in variables):
            return False
        calls = (node for kernel in self._kernels for node in kernel.body.walk_own() if isinstance(node, tree.Call))
        plain_calls = {call.start for call in calls if self._is_plain_call(call, function)}
        mentions = {each.start() for each in re.finditer(rf"\b{function.name}\b", self._source.text)}
        mentions = {offset for offset in mentions if self._is_code(offset)}
        declared = {each.name_offset for each in origin.declarators}
        return function.name not in _CALLED_IMPLICITLY and mentions <= plain_calls | declared

    def _is_code(self, offset: int) -> bool:
        """As opposed to a part of a string or of a line marker."""
        line_start = offset - self._source.column(offset)
        return any(
            each.start == offset for each in self._source.tokens(line_start, self._source.text.find("\n", offset))
        )

    def _is_plain_call(self, call: tree.Call, function: Function) -> bool:
        """One that is sure to be redirected."""
        if len(call.callees) != 1 or call.callees[0].name != function.name or omitted_defaults(call, call.callees[0]):
            return False
        return bool(self.reads.of_function(call.callees[0])) and call.callees[0].find_origin() is not None

    def _copy(self, origin: Origin, declarator: Declarator, redirects: Redirects, indices: str) -> Clone:
        function = origin.pattern
        tokens = self._source.tokens(declarator.name_offset, declarator.end)
        name_length = 3 if function.name == "operator()" else 1
        opening = next(index for index in range(name_length, len(tokens)) if tokens[index].text == "(")
        edits = dict(redirects.edits(indices))
        if not function.is_constructor:
            edits[tokens[0].start] = (tokens[name_length - 1].end, self.name_of(function))
        # `(void)` loses its `void`.
        last = opening if function.parameters else closing_index(tokens, opening) - 1
        leading = f"{'ClangpassTag, ' * function.is_constructor}{_PARAMETER} {indices}"
        edits[tokens[opening].start] = (tokens[last].end, f"({leading}{', ' * bool(function.parameters)}")
        text = Text(
            self._source, self._source.tokens(declarator.start, declarator.end), function.name.partition("<")[0]
        )
        lines = text.lines(declarator.start, declarator.end, edits)
        if function.is_constructor:
            # It keeps its name, so only inlining keeps the clones of two files apart.
            lines.insert(0, Line(f"{_TAG_TEMPLATE} __attribute__((always_inline))"))
        return Clone(declarator.end, lines, None if origin.namespaces is None else declarator.namespaces)

    def _construct_aggregate(self, call: tree.Call, constructor: Function, redirects: Redirects) -> bool:
        """A constructor would end its being an aggregate, so a static member makes the object."""
        assert constructor.body is not None
        if not self._names_variable(call) or not all(_is_plain_field(each) for each in constructor.fields):
            return False
        if constructor not in self._clones:
            inner = self._redirects[constructor] = Redirects()
            self._clones[constructor] = []
            self._visit(constructor.body, inner, replaces_builtins=True)
            self._clones[constructor].append(Clone(constructor.body.end - 1, self._maker(constructor, inner), None))
        following = self._source.tokens(call.end, call.end + 200)[0]
        redirects.templates[following.start] = (following.end, f" = ::clangpass::Made{{{_AT}}}{following.text}")
        redirects.callees.append(constructor)
        return True

    def _maker(self, constructor: Function, redirects: Redirects) -> list[Line]:
        assert constructor.body is not None
        start, end = constructor.body.start, constructor.body.end
        indices, text = (
            _unused_name(self._source, start, end),
            Text(self._source, self._source.tokens(start, end), constructor.name),
        )

        def lines() -> Iterator[str]:
            yield "public:"
            yield f"static __device__ __forceinline__ {constructor.name} made_by_clangpass({_PARAMETER} {indices}) {{"
            for each in constructor.fields:
                value = text.inline(each.value.start, each.value.end, redirects.edits(indices)) if each.value else "{}"
                yield f"  decltype({each.name}) {each.name} = {value};"
            yield f"  return {constructor.name}{{{', '.join(each.name for each in constructor.fields)}}};"
            yield "}"

        return [Line(line, self._source.position(start)) for line in lines()]


def _argument_list(tokens: list[Token], call: tree.Call) -> int | None:
    """The index of the bracket that opens it. An implicit conversion has none."""
    opener = _OPENERS.get(tokens[-1].text)
    openings = (index for index, token in enumerate(tokens) if token.text == opener)
    found = next((index for index in openings if closing_index(tokens, index) == len(tokens) - 1), None)
    is_written = found is not None and all(each.start > tokens[found].start for each in call.arguments)
    return found if is_written and (call.receiver is None or call.receiver.end < tokens[-1].start) else None


def _is_plain_constructor(origin: Origin) -> bool:
    """One with a body, in its class. A template of the user's could take the clone's arguments."""
    body = origin.pattern.body
    has_body = body is not None and any(isinstance(each, tree.Block) for each in body.children)
    return has_body and len(origin.declarators) == 1 and not origin.has_template_namesake


def _is_plain_field(each: tree.Variable) -> bool:
    """Its initialiser will run on a local of the same name, so it must not take a field's address."""
    parts = list(each.value.walk()) if each.value else []
    has_field = any(isinstance(part, tree.Member) and part.base is None for part in parts)
    is_arithmetic = all(
        part.type.kind is Kind.NUMBER or isinstance(part, tree.Builtin) for part in parts if isinstance(part, Expr)
    )
    has_call = any(isinstance(part, tree.Call) and not all(c.is_intrinsic for c in part.callees) for part in parts)
    return each.type.is_scalar and (not has_field or (is_arithmetic and not has_call))


def _unused_name(source: Source, start: int, end: int) -> str:
    name = "at"
    while re.search(rf"\b{name}\b", source.text[start:end]):
        name += "_"
    return name

"""Writes statements. An inlined function's `return` becomes the end of a branch."""

import re
from collections import deque
from collections.abc import Callable
from functools import partial

from clangpass.frontend.lexer import header_of
from clangpass.frontend.libclang import Cursor, is_expression, kind_of, span
from clangpass.frontend.respelling import values
from clangpass.frontend.respelling.cursors import Unsupported, bare, children, has_return, identity, number_of, operands
from clangpass.frontend.respelling.declarations import Declarations
from clangpass.frontend.respelling.expressions import NOTHING
from clangpass.frontend.respelling.types import VOID
from clangpass.frontend.respelling.values import MEMORY, Thing, Value

_MOST_TURNS = 16
_LOOPS = ("FOR_STMT", "WHILE_STMT", "DO_STMT")
_UNROLLING = re.compile(r"\s*#\s*pragma\s+unroll\s*(\(?[0-9]+\)?)?\s*")


class Statements(Declarations):
    def run(self, statements: list[Cursor], *, is_last: bool) -> Thing | None:
        waiting = deque(statements)
        while waiting:
            statement = waiting.popleft()
            kind, ends_kernel = kind_of(statement), is_last and not waiting
            self._move_to(statement)
            if kind == "COMPOUND_STMT":
                waiting.extendleft(reversed(self._inside(statement)))
            elif kind == "IF_STMT":
                condition, branches = self._head_of_if(statement)
                if condition.constant is not None:
                    waiting.extendleft(branches[not condition.constant])
                elif self.frame.ends_kernel or not has_return(statement):
                    self.fork(condition, [partial(self.run, each, is_last=ends_kernel) for each in branches], VOID)
                else:
                    return self._fork_with_rest(condition, branches, list(waiting))
            elif kind == "RETURN_STMT":
                return self._return(statement)
            elif kind in ("BREAK_STMT", "CONTINUE_STMT"):
                self.draft.add(f"{kind.removesuffix('_STMT').lower()};")
                return None
            elif is_expression(statement):
                self.last_call = bare(statement) if ends_kernel else None
                self.objects.discard(self.expression(statement))
            else:
                self._statement(statement, kind)
        return None

    def _fork_with_rest(self, condition: Value, branches: list[list[Cursor]], rest: list[Cursor]) -> Thing:
        """The rest follows each branch that may not return."""
        meetings = self.meetings
        result = self.fork(
            condition, [partial(self.run, [*each, *rest], is_last=False) for each in branches], self.frame.result
        )
        if rest and self.meetings > meetings and not any(each and _always_returns(each[0]) for each in branches):
            raise Unsupported("a barrier or warp operation after a return that only some threads can reach")
        return result

    def _move_to(self, statement: Cursor) -> None:
        self.draft.step()
        offset = span(statement)[0]
        self.draft.offset = self.draft.offset if self.source.in_library(offset) else offset

    def _inside(self, block: Cursor) -> list[Cursor]:
        """After an error elsewhere, clang may drop a statement and say nothing."""
        statements = children(block)
        edges = [span(block)[0], *(edge for each in statements for edge in span(each)), span(block)[1]]
        for before, start, end in zip([block, *statements], edges[::2], edges[1::2], strict=True):
            if kind_of(before) == "IF_STMT" and "ifconstexpr" in self.source.spelling(*span(before)):
                continue  # its span leaves out what it discards
            if any(each.kind in ("word", "literal") for each in self.source.tokens(start, end)):
                raise Unsupported("a statement that clang has dropped")
        return statements

    def _statement(self, statement: Cursor, kind: str) -> None:
        if kind == "DECL_STMT":
            for each in children(statement):
                self.declaration(each, statement)
        elif kind in _LOOPS:
            self._loop(statement, [])
        elif kind == "UNEXPOSED_STMT" and kind_of(loop := children(statement)[-1]) in _LOOPS:
            pragmas = self.source.tokens(self.source.text.rfind("\n", 0, span(statement)[0]) + 1, span(loop)[0])
            self._loop(loop, [each.text.strip() for each in pragmas if _UNROLLING.fullmatch(each.text)])
        elif kind == "SWITCH_STMT":
            self._switch(statement)
        elif kind == "ASM_STMT":
            self._assembly(statement)
        elif (
            kind_of((children(statement) or [statement])[-1] if kind == "UNEXPOSED_STMT" else statement) != "NULL_STMT"
        ):
            raise Unsupported(
                f"a {kind.removeprefix('CXX_').removesuffix('_STMT').lower().replace('_', ' ')} statement"
            )

    def _return(self, statement: Cursor) -> Thing:
        if self.frame.loops and not self.frame.ends_kernel:
            raise Unsupported("a return from a loop")
        result = self.returned(operands(statement)[0]) if operands(statement) else NOTHING
        if self.frame.ends_kernel:
            self.draft.add("return;")
        return result

    def _parts(self, statement: Cursor) -> tuple[list[list[Cursor]], list[Cursor]]:
        """What stands between the semicolons in its parentheses, and the statements after them."""
        if "header" not in vars(statement):
            tokens = self.source.tokens(*span(statement))
            if not any(each.text == "(" for each in tokens[:3]):
                raise Unsupported("a defaulted comparison")
            statement.header = header_of(tokens)
        semicolons, end = statement.header
        header: list[list[Cursor]] = [[] for _ in range(len(semicolons) + 1)]
        for each in (each for each in children(statement) if span(each)[0] < end):
            header[sum(semicolon < span(each)[0] for semicolon in semicolons)].append(each)
        return header, [each for each in children(statement) if span(each)[0] >= end]

    def _condition(self, parts: list[Cursor]) -> Value:
        if len(parts) != 1 or not is_expression(parts[0]):
            raise Unsupported("a condition that declares a variable")
        return self.value(parts[0])

    def _head_of_if(self, statement: Cursor) -> tuple[Value, list[list[Cursor]]]:
        (*first, test), bodies = self._parts(statement)
        self.run([each for parts in first for each in parts], is_last=False)
        is_constexpr = self.source.spelling(span(statement)[0], span(test[0])[0]).startswith("ifconstexpr")
        number = number_of(test[0]) if is_constexpr else None
        if not bodies or (is_constexpr and number is None):
            raise Unsupported("a branch that clang does not show")
        condition = self._condition(test) if number is None else values.literal(number, self.types.of(test[0].type))
        return condition, [bodies[:1], bodies[1:]]

    def _loop(self, loop: Cursor, pragmas: list[str]) -> None:
        if kind_of(loop) == "DO_STMT":
            first, (body, *test), step = [], children(loop), []
        else:
            header, (body,) = self._parts(loop)
            first, test, step = header if len(header) == 3 else ([], header[0], [])
        lines, count = self.draft.block.lines, len(self.draft.block.lines)
        self.run(first, is_last=False)
        if kind_of(loop) == "FOR_STMT" and self.frame.is_brief and not self.draft.knows("kept", identity(loop)):
            self._unroll(loop, test, body, step)
            return
        start = (
            lines.pop().text
            if len(lines) > count and lines[-1].text.endswith(";") and lines[-1].text[0] != "}"
            else ";"
        )
        self.frame.loops += 1
        with self.draft.repeated():
            condition = self._in_header(lambda: self._condition(test).text if test else "")
            with self.draft.apart() as block:
                self.run([body], is_last=False)
            next_turn = self._in_header(lambda: "".join(self._step(each) for each in step))
        self.frame.loops -= 1
        for each in pragmas:
            self.draft.add(each)
        if kind_of(loop) == "DO_STMT":
            self.draft.add_block("do", block, f" while ({condition});")
        else:
            is_for = kind_of(loop) == "FOR_STMT"
            self.draft.add_block(f"for ({start} {condition}; {next_turn})" if is_for else f"while ({condition})", block)

    def _step(self, cursor: Cursor) -> str:
        thing = self.expression(cursor)
        if isinstance(thing, Value) and thing.has_effects:
            return thing.text
        self.objects.discard(thing)
        return ""

    def _in_header(self, write: Callable[[], str]) -> str:
        with self.draft.apart() as block:
            text = write()
        if block.lines:
            raise Unsupported("a loop's header that needs statements")
        return text

    def _unroll(self, loop: Cursor, test: list[Cursor], body: Cursor, step: list[Cursor]) -> None:
        for _ in range(_MOST_TURNS + 1 if test and not _has_jump(body) else 0):
            goes_on = self._condition(test).constant
            if goes_on == 0:
                return
            if goes_on is None:
                break
            self.run([body, *step], is_last=False)
        self.draft.learn("kept", identity(loop))

    def _switch(self, statement: Cursor) -> None:
        header, (body,) = self._parts(statement)
        if len(header) > 1 or kind_of(body) != "COMPOUND_STMT":
            raise Unsupported("an unusual switch")
        value, cases = self._condition(header[0]), list[tuple[str, list[Cursor]]]()
        for each in self._inside(body):
            while kind_of(each) in ("CASE_STMT", "DEFAULT_STMT"):
                *labels, each = children(each)
                if len(labels) > 1:
                    raise Unsupported("a range of cases")
                cases.append((f"case {self.value(labels[0]).text}:" if labels else "default:", []))
            if not cases:
                raise Unsupported("an unusual switch")
            cases[-1][1].append(each)
        self.frame.loops += 1
        with self.draft.apart() as block:
            for label, statements in cases:
                with self.draft.apart() as case:
                    self.run(statements, is_last=False)
                self.draft.add_block(label, case)
        self.frame.loops -= 1
        self.draft.add_block(f"switch ({value.text})", block)

    def _assembly(self, statement: Cursor) -> None:
        parts = sorted(operands(statement), key=span)
        edges = [span(statement)[0], *(edge for each in parts for edge in span(each)), span(statement)[1]]
        between = [self.source.tokens(*each) for each in zip(edges[::2], edges[1::2], strict=True)]

        def operand(index: int) -> str:
            if not between[index][-2].text.startswith(('"=', '"+')):
                return values.converted(self.value(parts[index]), self.types.of(parts[index].type)).text
            place = self.objects.place(self.expression(parts[index]))
            self.draft.note(place.storage, is_write=True)
            return place.text

        texts = [*self.draft.unordered([partial(operand, index) for index in range(len(parts))]), ";"]
        self.draft.note(MEMORY, is_write=True)
        self.meetings += 1
        self.draft.add(
            "".join(" ".join(e.text for e in tokens) + text for tokens, text in zip(between, texts, strict=True))
        )


def _always_returns(cursor: Cursor) -> bool:
    is_block = kind_of(cursor) == "COMPOUND_STMT"
    return kind_of(cursor) == "RETURN_STMT" or (is_block and any(map(_always_returns, children(cursor))))


def _has_jump(cursor: Cursor) -> bool:
    is_jump = kind_of(cursor) in ("BREAK_STMT", "CONTINUE_STMT", "RETURN_STMT")
    return is_jump or (not is_expression(cursor) and any(map(_has_jump, children(cursor))))

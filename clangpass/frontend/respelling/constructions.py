"""Makes objects: by constructors, by lists in braces, and for lambdas."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

from clangpass.frontend.libclang import Cursor, initializer_of, is_expression, kind_of, span, type_kind_of
from clangpass.frontend.respelling import values
from clangpass.frontend.respelling.calls import Calls, body_of
from clangpass.frontend.respelling.captures import THIS, Capture, captures_of
from clangpass.frontend.respelling.classes import base_count, declares, is_constructor
from clangpass.frontend.respelling.cursors import Unsupported, arguments, as_written, children, identity, operands
from clangpass.frontend.respelling.expressions import Frame
from clangpass.frontend.respelling.objects import marked
from clangpass.frontend.respelling.records import Member
from clangpass.frontend.respelling.types import PlainType, Sort
from clangpass.frontend.respelling.values import ASSIGNMENT, Address, Parts, Thing, Value


class Constructions(Calls):
    def construct(self, cursor: Cursor, constructor: Cursor) -> Thing:
        held, given, home = self.types.of(cursor.type).bare, arguments(cursor), identity(cursor)
        constructor = constructor.get_definition() or constructor
        is_copy = constructor.is_copy_constructor() or constructor.is_move_constructor()
        if held.sort is Sort.TOOLKIT:
            return self.value(given[0]) if is_copy else self.kept_call(cursor, constructor, lambda: None, given)
        self.records.require_no_destructor(held)
        if constructor.is_default_method() and not is_copy:
            return self._by_own_default(home, held, is_zeroed=self.source.text[span(cursor)[1] - 1] in ")}")
        if held.sort is Sort.RECORD and not constructor.is_default_method() and body_of(constructor):
            return self._by_constructor(home, held, constructor, given)
        source = self.objects.resolved(self.expression(given[0])) if is_copy else None
        if not isinstance(source, Parts | Value) or source.type.bare != held:
            raise Unsupported("a copy of a base, or a constructor that is out of sight")
        return self.objects.copy(home, source)

    def by_default(self, home: int, held: PlainType, *, is_zeroed: bool = False) -> Thing:
        """Where libclang does not show which constructor makes it."""
        if held.sort is Sort.RECORD and declares(held.declaration, is_constructor):
            own = (each for each in children(as_written(held.declaration)) if kind_of(each) == "CONSTRUCTOR")
            if not any(each.is_default_constructor() and each.is_default_method() for each in own):
                raise Unsupported("a constructor that is called out of sight")
        return marked(self._by_own_default(home, held, is_zeroed=is_zeroed), is_new=True)

    def _by_own_default(self, home: int, held: PlainType, *, is_zeroed: bool) -> Thing:
        """As the compiler's own constructor makes it."""
        if self.records.layout(held).has_bases and (held.size > 1 or not held.clang.is_pod()):
            raise Unsupported("a base that is made out of sight")
        made = self.objects.make(home, held)
        for member in self.records.in_order(held):
            self._give_default(made, home, member, is_zeroed=is_zeroed)
        return made

    def _give(self, made: Parts | Value, member: Member, written: Cursor) -> None:
        thing: Thing
        if member.type and not span(written)[1] and kind_of(written) == "UNEXPOSED_EXPR":  # as in `sum()`
            home = identity(written)
            thing = (
                self.by_default(home, member.type, is_zeroed=True)
                if member.type.has_members
                else self._zero(member.type)
            )
        else:
            thing = self.expression(written)
        self.objects.give(made, member, member.name, self.bound(member.type, thing) if member.type else thing)

    def _give_default(self, made: Parts | Value, home: int, member: Member, *, is_zeroed: bool) -> None:
        held, thing = member.type, None
        if member.declaration is not None and (written := self._member_initialiser(member.declaration)) is not None:
            outer, self.frame = self.frame, Frame(this=made, is_brief=True)
            self._give(made, member, written)
            self.frame = outer
            return
        if held and held.has_members:
            thing = self.by_default(hash((home, member.key)), held, is_zeroed=is_zeroed)
        elif held and (is_zeroed or (held.sort is Sort.TOOLKIT and not held.clang.is_pod())):
            thing = self._zero(held)
        self.objects.give(made, member, member.name, thing)

    def _member_initialiser(self, field: Cursor) -> Cursor | None:
        offset = field.location.offset
        depth = 0
        for token in self.source.tokens(offset, self.source.text.find(";", offset)):
            depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
            if depth <= 0 and token.text == ",":
                return None
            if depth <= 0 and token.text in ("=", "{"):
                break
        else:
            return None
        for value in operands(field)[-1:]:  # the others are an array's bounds
            before = self.source.spelling(offset, span(value)[0])
            if before.endswith("=") or (span(value)[0] > offset and self.source.text[span(value)[0]] == "{"):
                return value
        raise Unsupported("a member's initialiser that is out of sight")

    def _zero(self, held: PlainType) -> Value:
        if held.sort is Sort.TOOLKIT:
            return Value(f"{self.draft.outer(held.name)}()", held.bare)
        return Value("nullptr", held.bare) if held.sort is Sort.POINTER else values.literal(0, held)

    def _by_constructor(self, home: int, held: PlainType, constructor: Cursor, given: list[Cursor]) -> Thing:
        frame, self.has_gained = Frame(is_brief=True), True
        self.pass_arguments(frame, constructor, given)
        written = [pair for pair in pairwise(children(constructor)) if is_expression(pair[1])]
        by_member = {identity(one.referenced): value for one, value in written if kind_of(one) == "MEMBER_REF"}
        others = (value for one, value in written if kind_of(one) != "MEMBER_REF")
        bases = [each for each in others if type_kind_of(each.type.get_canonical()) == "RECORD"]
        with self.inside(frame, constructor):
            if bases and self.types.of(bases[0].type).bare == held:
                frame.this = marked(self.expression(bases[0]), is_new=False)
            else:
                frame.this = made = self.objects.make(home, held)
                if len(bases) != base_count(held.declaration):
                    raise Unsupported("a base that is made out of sight")
                # They are made in the order of the class, which need not be that of the list.
                for base in self.draft.unordered([partial(self.expression, each) for each in bases], will_move=True):
                    self._inherit(made, base)
                for member in (e for e in self.records.in_order(held) if _is_own(e, held)):
                    if isinstance(member.key, int) and member.key in by_member:
                        self._give(made, member, by_member.pop(member.key))
                    else:
                        self._give_default(made, home, member, is_zeroed=False)
                if by_member:
                    raise Unsupported("a member of a union")
            self.run([body_of(constructor)], is_last=False)
        return frame.this

    def _inherit(self, made: Parts | Value, base: Thing) -> None:
        if not isinstance(made, Parts) or not isinstance(base, Parts) or not base.is_new:
            raise Unsupported("a base of an object that cannot be taken apart")
        for member in self.records.layout(base.type).members:
            self.records.member(made.type, member.key, member.declaration)
        self.objects.note_member(made, base)
        made.members |= base.members
        made.references |= base.references

    def made(self, cursor: Cursor) -> Thing:
        held, items = self.types.of(cursor.type).bare, deque(operands(cursor))
        if kind_of(cursor) == "LAMBDA_EXPR":
            return marked(self._closure(cursor, held), is_new=True)
        if len(items) == 1 and self._is_of_type(items[0], held):  # it may bind a reference
            return self.expression(items[0])
        if len(items) == 1 and held.sort is not Sort.TOOLKIT and not held.has_members:
            return values.converted(self.value(items[0]), held)
        if not held.has_members:
            return replace(self._braced(cursor, self.draft.outer(held.name)), type=held) if items else self._zero(held)
        is_table = held.sort is Sort.ARRAY and not held.without_bounds.has_members
        if is_table and (not self.frame.is_brief or self.draft.knows("whole", identity(cursor))):
            table = self.draft.declare(identity(cursor), "table", self.types.of(cursor.type), self._braced(cursor, ""))
            return marked(table, is_new=True)
        made = self._filled(identity(cursor), held, items)
        if items:
            raise Unsupported("a list with designators")
        return made

    def _braced(self, cursor: Cursor, name: str) -> Value:
        def item(each: Cursor) -> Value:
            if kind_of(each) == "INIT_LIST_EXPR":
                return self._braced(each, "")
            return values.converted(self.value(each), self.types.of(each.type))

        parts = self.draft.unordered([partial(item, each) for each in operands(cursor)])
        text = f"{name}{{{', '.join(each.at(ASSIGNMENT) for each in parts)}}}"
        return replace(values.combined(text, self.types.of(cursor.type), values.POSTFIX, *parts), is_costly=True)

    def _filled(self, home: int, held: PlainType, items: deque[Cursor]) -> Thing:
        """Inner braces may be left out."""
        self.records.require_no_destructor(held)
        if not items:
            return self.by_default(home, held, is_zeroed=True)
        if held.sort is Sort.RECORD and (base_count(held.declaration) or declares(held.declaration, is_constructor)):
            raise Unsupported("a base or a constructor that a list calls out of sight")
        made = self.objects.make(home, held)
        for member in self.records.in_order(held):
            if not items or member.type is None:
                self._give_default(made, home, member, is_zeroed=True)
            elif self._is_of_type(items[0], member.type) or not (
                member.type.has_members or member.type.sort is Sort.TOOLKIT
            ):
                self._give(made, member, items.popleft())
            elif member.type.sort is Sort.ARRAY or (member.type.has_members and self._is_scalar(items[0])):
                self.objects.give(made, member, member.name, self._filled(hash((home, member.key)), member.type, items))
            else:
                raise Unsupported("a conversion that a list makes out of sight")
        return marked(made, is_new=True)

    def _is_scalar(self, item: Cursor) -> bool:
        """An object could convert to a whole member, and not only start it."""
        return self.types.of(item.type).sort not in (Sort.RECORD, Sort.TOOLKIT, Sort.VOID)

    def _is_of_type(self, cursor: Cursor, held: PlainType) -> bool:
        return self.types.of(cursor.type).bare == held.bare

    def _closure(self, cursor: Cursor, held: PlainType) -> Parts:
        made = Parts(held, identity(cursor))
        self.records.require_no_destructor(held)
        for capture in captures_of(self.source, held.declaration):
            own, key = self.types.of(capture.type), f"{made.home} {capture.name}"
            if capture.name == THIS:
                thing: Thing = self.this() if own.sort is Sort.RECORD else Address(self.this())
            else:
                mention = next(_naming(cursor, capture), None)
                if mention is None:
                    raise Unsupported(f"the capture of '{capture.name}'")
                if identity(mention.referenced) in self.shared:
                    continue
                variable = mention.referenced
                is_new = variable.location.offset == capture.offset
                thing = self.expression(initializer_of(variable)) if is_new else self.named(variable, mention)
            made.members[capture.name] = self.objects.hold(key, capture.name, own, self.bound(own, thing))
            made.references |= {capture.name} if own.sort is Sort.REFERENCE else set()
        return made


def _naming(cursor: Cursor, capture: Capture) -> Iterator[Cursor]:
    """The mentions of a captured variable in its lambda."""
    for each in children(cursor):
        is_name = kind_of(each) in ("DECL_REF_EXPR", "VARIABLE_REF") and each.referenced is not None
        if is_name and each.referenced.spelling == capture.name and span(each)[0] == capture.offset:
            yield each
        yield from _naming(each, capture)


def _is_own(member: Member, record: PlainType) -> bool:
    return identity(member.declaration.semantic_parent) == record.record

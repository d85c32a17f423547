"""Evaluates the expressions that make no call."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from clangpass.frontend.lexer import attributes
from clangpass.frontend.libclang import Cursor, Unit, kind_of, span, type_kind_of
from clangpass.frontend.respelling import values
from clangpass.frontend.respelling.captures import THIS, is_local
from clangpass.frontend.respelling.classes import differs_from_plain
from clangpass.frontend.respelling.cursors import (
    Unsupported,
    bare,
    children,
    identity,
    may_act,
    number_of,
    operands,
    operator_of,
)
from clangpass.frontend.respelling.draft import Draft, Line
from clangpass.frontend.respelling.objects import Objects, require_movable
from clangpass.frontend.respelling.records import Records
from clangpass.frontend.respelling.types import BOOL, INT, VOID, PlainType, Sort, Types, qualified_name
from clangpass.frontend.respelling.values import (
    ASSIGNMENT,
    COMMA,
    MEMORY,
    POSTFIX,
    PREFIX,
    Address,
    Callee,
    Cell,
    Parts,
    Thing,
    Value,
)
from clangpass.frontend.tree import BUILTINS

NOTHING = Value("(void)0", VOID, PREFIX)
_CASTS = {f"{kind}_CAST_EXPR" for kind in ("CSTYLE", "CXX_STATIC", "CXX_FUNCTIONAL", "CXX_REINTERPRET", "CXX_CONST")}
_NUMBERS = ("INTEGER_LITERAL", "CHARACTER_LITERAL", "CXX_BOOL_LITERAL_EXPR", "CXX_UNARY_EXPR", "SIZE_OF_PACK_EXPR")
_NUMBER_TYPES = {"char", "short", "int", "long", "unsigned", "float", "double"}
_SPACES = {"device", "constant", "shared"}


@dataclass
class Frame:
    """One call of a function."""

    result: PlainType = VOID
    variables: dict[int, Thing] = field(default_factory=dict)
    this: Thing | None = None
    """The object itself."""
    is_lambda: bool = False
    ends_kernel: bool = False
    """So its `return` can stay one."""
    is_brief: bool = False
    """It works out a value. Its variables are cells, and its short loops are unrolled."""
    loops: int = 0


class Expressions(ABC):
    def __init__(self, unit: Unit, types: Types, records: Records, draft: Draft) -> None:
        self.unit, self.source, self.types, self.records, self.draft = unit, unit.source, types, records, draft
        self.objects = Objects(draft, records)
        self.frame = Frame(ends_kernel=True)
        self.shared: dict[int, Thing] = {}

    @abstractmethod
    def call(self, cursor: Cursor) -> Thing: ...

    @abstractmethod
    def made(self, cursor: Cursor) -> Thing:
        """By a list in braces, or a lambda."""

    def value(self, cursor: Cursor) -> Value:
        return self.objects.value(self.expression(cursor))

    def read(self, cursor: Cursor) -> Thing:
        return self.objects.read(self.expression(cursor))

    def expression(self, cursor: Cursor) -> Thing:
        self.draft.step()
        thing = self._evaluated(cursor)
        if isinstance(thing, Address) and isinstance(thing.target, Parts | Value | Cell) and not thing.is_of_first:
            own = thing.target.type.record
            return replace(thing, is_of_base=bool(own) and own != self.types.of(cursor.type).inner.record)
        is_chosen = isinstance(thing, Value) and thing.stands_for_place and not thing.has_effects
        if isinstance(thing, Cell) or (isinstance(thing, Value) and (thing.storage or is_chosen)):
            return self._as_volatile(thing) if cursor.type.get_canonical().is_volatile_qualified() else thing
        return thing

    def _as_volatile(self, place: Cell | Value) -> Thing:
        """An object's members become so where they are named."""
        if place.type.is_volatile or place.type.has_members:
            return place
        pointer = replace(place.type, is_volatile=True).pointer
        return values.pointee(values.converted(self.objects.value(Address(place)), pointer))

    def _evaluated(self, cursor: Cursor) -> Thing:
        kind, parts = kind_of(cursor), operands(cursor)
        if kind == "PAREN_EXPR":
            return self.expression(parts[0])
        if kind == "UNEXPOSED_EXPR" and len(children(cursor)) == 1 and parts and span(parts[0]) == span(cursor):
            return self._implicit(cursor, parts[0])
        if kind == "DECL_REF_EXPR":
            is_template_argument = cursor.referenced is None and len(parts) == 1
            return self.expression(parts[0]) if is_template_argument else self.named(cursor.referenced, cursor)
        if kind == "CALL_EXPR":
            return self.call(cursor)
        if kind in ("INIT_LIST_EXPR", "LAMBDA_EXPR"):
            return self.made(cursor)
        if kind == "MEMBER_REF_EXPR":
            return self._member(cursor)
        if kind == "CXX_THIS_EXPR":
            return Address(self.this())
        if kind == "ARRAY_SUBSCRIPT_EXPR":
            base, index = self.draft.unordered([partial(self.read, each) for each in parts])
            return self.objects.element(base, self.objects.value(index))
        if kind == "UNARY_OPERATOR":
            return self._unary(cursor, operator_of(cursor), parts[0])
        if kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
            return self._binary(cursor, operator_of(cursor), *parts)
        if kind == "CONDITIONAL_OPERATOR":
            arms = [partial(self.expression, each) for each in parts[1:]]
            return self.fork(self.value(parts[0]), arms, self.types.of(cursor.type))
        return self._cast(cursor, parts[-1]) if kind in _CASTS else self._literal(cursor, kind)

    def _literal(self, cursor: Cursor, kind: str) -> Value:
        held, tokens = self.types.of(cursor.type), self.source.tokens(*span(cursor))
        if kind == "STRING_LITERAL" and all(each.kind == "literal" for each in tokens):
            return Value(" ".join(each.text for each in tokens), held.inner.pointer)
        if kind == "FLOATING_LITERAL" and len(tokens) == 1 and tokens[0].kind == "literal":
            return Value(tokens[0].text, held)
        if kind in ("CXX_NULL_PTR_LITERAL_EXPR", "GNU_NULL_EXPR"):
            return Value("nullptr", VOID.pointer)
        is_position = any(each.text.startswith("__builtin_") for each in tokens[:1])
        is_number = kind in _NUMBERS or (
            kind == "UNEXPOSED_EXPR" and tokens and not is_position and not may_act(cursor)
        )
        if not is_number or (number := number_of(cursor)) is None:
            raise Unsupported(f"an expression of the kind {kind}")
        may_be_of_lambda = kind == "CXX_UNARY_EXPR" and not _NUMBER_TYPES.intersection(each.text for each in tokens)
        if may_be_of_lambda and number in self.records.misjudged:
            raise Unsupported("the size of a lambda")
        return values.literal(number, held)

    def _implicit(self, cursor: Cursor, operand: Cursor) -> Thing:
        """The plain kernel converts by itself, given operands of the same types."""
        thing = self.expression(operand)
        before, after = (type_kind_of(each.type.get_canonical()) for each in (operand, cursor))
        if before == "NULLPTR" and after in ("NULLPTR", "POINTER"):  # its bytes mean nothing
            self.objects.discard(thing)
            thing = Value("nullptr", VOID.pointer)
        if before == after or before in ("RECORD", "FUNCTIONPROTO", "UNEXPOSED", "CONSTANTARRAY", "INCOMPLETEARRAY"):
            return thing
        target, value = self.types.of(cursor.type), self.objects.value(thing)
        if before == "ENUM" or target.sort is Sort.POINTER:
            return values.converted(value, target)
        is_known = value.constant is not None and target.sort is Sort.INTEGER
        return replace(value, constant=target.wrapped(value.constant or 0) if is_known else None)

    def _cast(self, cursor: Cursor, operand: Cursor) -> Thing:
        target, thing = self.types.of(cursor.type), self.expression(operand)
        if target.sort is Sort.VOID:
            self.objects.discard(thing)
            return NOTHING
        is_reinterpreting = kind_of(cursor) == "CXX_REINTERPRET_CAST_EXPR"
        thing, given = self.objects.resolved(thing), self.types.of(operand.type)
        if target.sort is given.sort is Sort.RECORD and not (is_reinterpreting and target.record != given.record):
            return thing
        is_place = isinstance(thing, Cell | Parts) or (
            isinstance(thing, Value) and bool(thing.storage or thing.stands_for_place)
        )
        # An expression's type never shows a reference. But a cast to a value has clang read a place first.
        if is_place and kind_of(operand) not in ("UNEXPOSED_EXPR", "INIT_LIST_EXPR"):
            if target.bare == given.bare and target.is_volatile == given.is_volatile:
                return thing
            if given.sort is Sort.RECORD:
                raise Unsupported("an object that is taken for another type")
            return values.pointee(values.converted(self.objects.value(Address(thing)), target.pointer))
        if kind_of(operand) != "UNEXPOSED_EXPR" and target.bare != given.bare and self._may_pun(cursor, operand):
            raise Unsupported("a constant that is taken for another type")
        if is_place and isinstance(thing, Cell | Value) and thing.type.bare == target.bare:
            return self._result_of(thing, target) or NOTHING
        thing = self.objects.read(thing)
        if isinstance(thing, Address) and not is_reinterpreting and self.objects.is_kept_for(thing, target):
            return thing
        return values.converted(self.objects.value(thing), target)

    def _may_pun(self, cast: Cursor, operand: Cursor) -> bool:
        """A variable is a place, even where it has been folded to its value."""
        named = bare(operand).referenced if kind_of(bare(operand)) in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") else None
        is_to_reference = self.source.spelling(span(cast)[0], span(operand)[0]).rstrip("(>)").endswith("&")
        return is_to_reference or (named is not None and kind_of(named) == "VAR_DECL")

    def named(self, declaration: Cursor, mention: Cursor) -> Thing:
        kind, key = kind_of(declaration), identity(declaration)
        if kind in ("FUNCTION_DECL", "CXX_METHOD"):
            return Callee(declaration)
        if found := self.frame.variables.get(key) or self.shared.get(key):
            return found
        if kind not in ("VAR_DECL", "PARM_DECL", "ENUM_CONSTANT_DECL"):
            raise Unsupported(f"a name of the kind {kind}")
        held = self.types.of(mention.type)
        if held.sort in (Sort.INTEGER, Sort.FLOAT) and (number := number_of(mention)) is not None:
            return values.literal(number, held)
        if is_local(declaration):
            if not self.frame.is_lambda or self.frame.this is None:
                raise Unsupported(f"'{declaration.spelling}' of another function")
            return self.objects.member(self.frame.this, declaration.spelling)
        if self.types.is_toolkits(declaration):
            name = self.draft.outer(qualified_name(declaration))
            return Value(name, held, storage="" if name in (*BUILTINS, "warpSize") else MEMORY)
        if held.sort is Sort.RECORD and self.records.layout(held).is_empty:
            return Parts(held.bare, key)
        is_nameable = not children(mention) or all(kind_of(each) == "NAMESPACE_REF" for each in children(mention))
        if not (is_nameable and self.spaces_of(declaration) & _SPACES):
            raise Unsupported(f"'{declaration.spelling}', which is not on the device")
        if differs_from_plain(declaration.type, self.types.is_toolkits):
            raise Unsupported(f"'{declaration.spelling}', whose type has an enumeration, a base or operators")
        return Value(self.draft.outer(qualified_name(declaration)), held, storage=MEMORY)

    def spaces_of(self, declaration: Cursor) -> set[str]:
        """The names of its attributes."""
        offset = declaration.location.offset
        return {name for name, _ in attributes(self.source.tokens(self.source.statement_start(offset), offset))}

    def this(self) -> Thing:
        if self.frame.this is None:
            raise Unsupported("`this` outside a member")
        if not self.frame.is_lambda:
            return self.frame.this
        captured = self.objects.read(self.objects.member(self.frame.this, THIS))
        is_copy = isinstance(captured, Parts | Value) and captured.type.sort is Sort.RECORD
        return self.objects.member(self.frame.this, THIS) if is_copy else self.objects.target(captured)

    def owner(self, member: Cursor) -> Thing | None:
        """The object before a `.` or `->`, if one is written."""
        # With an implicit `this`, the first operand may be a template's argument.
        for base in (each for each in operands(member)[:1] if span(each)[0] <= span(member)[0]):
            kind = type_kind_of(base.type.get_canonical())
            if kind == "RECORD":
                return self.expression(base)
            if kind in ("POINTER", "CONSTANTARRAY", "INCOMPLETEARRAY"):
                return self.objects.target(self.read(base))
        return None

    def _member(self, cursor: Cursor) -> Thing:
        declaration, owner = cursor.referenced, self.owner(cursor)
        if declaration is None or kind_of(declaration) != "FIELD_DECL":
            self.objects.discard(owner or NOTHING)
            return self.named(declaration or cursor, cursor)
        owner = self.objects.resolved(owner or self.this())
        if isinstance(owner, Value) and owner.type.sort is Sort.TOOLKIT and not declaration.is_bitfield():
            return values.field_of(owner, declaration.spelling, self.types.of(declaration.type))
        return self.objects.member(owner, identity(declaration), declaration)

    def _unary(self, cursor: Cursor, name: str, operand: Cursor) -> Thing:
        if name == "&":
            thing = self.expression(operand)
            return thing if isinstance(thing, Callee) else Address(thing)
        if name == "*":
            return self.objects.target(self.read(operand))
        if not name.endswith(("++", "--")):
            return values.unary(name or "?", self.value(operand), self.types.of(cursor.type))
        target = self.objects.resolved(self.expression(operand))
        if isinstance(target, Cell) and target.type.size >= INT.size:
            before = self.objects.value(target)
            self.objects.assign(target, values.binary(name[-1], before, values.literal(1, INT), target.type.bare))
            return before if name[0] == "x" else target
        place = self._updated(target)
        text, binding = (
            (f"{place.at(POSTFIX)}{name[1:]}", POSTFIX) if name[0] == "x" else (name + place.at(PREFIX), PREFIX)
        )
        return self.objects.written(place, text, binding)

    def _updated(self, target: Thing) -> Value:
        if isinstance(target, Address) and target.holder is not None:
            self.draft.learn("declared", target.holder)
        place = self.objects.place(target)
        self.draft.note(place.storage, is_write=False)
        return place

    def _binary(self, cursor: Cursor, name: str, left: Cursor, right: Cursor) -> Thing:
        if name == ",":
            return self._comma(left, right)
        if name in ("&&", "||"):
            return self._logical(name, self.value(left), right)
        if name != "=" and kind_of(cursor) == "BINARY_OPERATOR":
            one, other = self.draft.unordered([partial(self.value, left), partial(self.value, right)])
            return values.binary(name, one, other, self.types.of(cursor.type))
        source, target = self.draft.unordered([partial(self.read, right), partial(self.expression, left)])
        if name == "=":
            return self.objects.assign(target, source)
        target, value = self.objects.resolved(target), self.objects.value(source)
        if isinstance(target, Cell) and value.type.bare == target.type.bare and target.type.size >= INT.size:
            return self.objects.assign(
                target, values.binary(name[:-1], self.objects.value(target), value, value.type.bare)
            )
        place = self._updated(target)
        return self.objects.written(place, f"{place.at(PREFIX)} {name} {value.at(ASSIGNMENT)}", ASSIGNMENT, value)

    def _comma(self, left: Cursor, right: Cursor) -> Thing:
        first, lines = self.expression(left), self.draft.block.lines
        if not isinstance(first, Value) or not first.has_effects:
            self.objects.discard(first)
            return self.expression(right)
        count, second = len(lines), self.expression(right)
        if len(lines) == count and isinstance(second, Value) and second.has_effects and not second.storage:
            both = values.combined(f"{first.text}, {second.at(ASSIGNMENT)}", second.type, COMMA, first, second)
            return replace(both, stands_for_place=second.stands_for_place)
        self.draft.insert(count, f"{first.text};")
        return second

    def _logical(self, name: str, left: Value, right: Cursor) -> Thing:
        decided = values.literal(name == "||", BOOL)
        if left.constant is not None:
            return decided if bool(left.constant) == decided.constant else values.converted(self.value(right), BOOL)
        with self.draft.apart() as block:
            second = self.value(right)
        if not block.lines:
            return values.binary(name, left, second, BOOL)
        result = self.draft.declare(identity(right), "holds", BOOL, values.converted(left, BOOL))
        block.lines.append(Line(f"{result.text} = {second.at(ASSIGNMENT)};", self.draft.offset))
        self.draft.add_block(f"if ({'!' * (name == '||')}{result.text})", block)
        return self.draft.loaded(result)

    def fork(self, condition: Value, arms: Sequence[Callable[[], Thing | None]], result: PlainType) -> Thing:
        """Runs the first arm if the condition holds, and else the second. An arm without a result does not return."""
        if condition.constant is not None:
            thing = arms[not condition.constant]()
            return (thing if result.has_members else self._result_of(thing, result)) or NOTHING
        blocks, results = [], []
        for arm in arms:
            with self.draft.apart() as block:
                results.append(self._result_of(arm(), result))
                blocks.append(block)
        given = [each for each in results if each]
        is_place = any(each.stands_for_place for each in given)
        if len(given) == 2 and not any(each.lines for each in blocks):
            return replace(values.choice(condition, *given), stands_for_place=is_place)
        variable = self.draft.declare("chosen", "chosen", given[0].type.bare) if given else NOTHING
        for block, value in zip(blocks, results, strict=True):
            block.lines += [Line(f"{variable.text} = {value.at(ASSIGNMENT)};", self.draft.offset)] if value else []
        if blocks[0].lines or not blocks[1].lines:
            self.draft.add_block(f"if ({condition.text})", blocks[0])
        if blocks[1].lines:
            self.draft.add_block("else" if blocks[0].lines else f"if (!{condition.at(PREFIX)})", blocks[1])
        reads = frozenset().union(*(each.reads for each in given if is_place))
        return replace(variable, storage="", reads=reads, stands_for_place=is_place)

    def _result_of(self, thing: Thing | None, result: PlainType) -> Value | None:
        if thing is None or result.sort is Sort.VOID:
            self.objects.discard(thing or NOTHING)
            return None
        self.records.require_plain_copy(result)
        require_movable(thing)
        thing = self.objects.place(thing) if isinstance(thing, Parts) else self.objects.resolved(thing)
        value = values.converted(self.objects.value(thing), result.inner if result.sort is Sort.REFERENCE else result)
        if isinstance(thing, Cell):
            return replace(value, stands_for_place=True, reads=value.reads | {thing.storage})
        return replace(
            value, stands_for_place=isinstance(thing, Value) and (thing.stands_for_place or bool(thing.storage))
        )

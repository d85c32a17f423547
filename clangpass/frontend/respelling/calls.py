"""Inlines calls."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain

from clangpass.frontend.libclang import (
    Cursor,
    initializer_of,
    is_invalid,
    kind_of,
    namespaces_of,
    span,
    template_of,
    type_kind_of,
)
from clangpass.frontend.origins import functions_by_name
from clangpass.frontend.respelling import values
from clangpass.frontend.respelling.captures import is_closure
from clangpass.frontend.respelling.classes import may_share_its_tail
from clangpass.frontend.respelling.cursors import (
    Unkeepable,
    Unsupported,
    arguments,
    bare,
    children,
    identity,
    may_act,
    operands,
)
from clangpass.frontend.respelling.expressions import NOTHING, Frame
from clangpass.frontend.respelling.kept_calls import KeptCalls, Owner, can_be_kept
from clangpass.frontend.respelling.objects import marked
from clangpass.frontend.respelling.types import BOOL, PlainType, Sort
from clangpass.frontend.respelling.values import MEMORY, Address, Callee, Cell, Thing, Value

_MOST_LEVELS = 64
_HANDING_ON = ("move", "forward", "as_const", "move_if_noexcept")
_ADDRESS_OF = ("addressof", "__addressof", "__builtin_addressof")


class Calls(KeptCalls):
    callers: tuple[Cursor, ...] = ()
    last_call: Cursor = None
    """The kernel ends with it."""
    has_kept_helper = False
    first_lambda: tuple[int, int] | None = None

    @abstractmethod
    def construct(self, cursor: Cursor, constructor: Cursor) -> Thing: ...

    @abstractmethod
    def run(self, statements: list[Cursor], *, is_last: bool) -> Thing | None:
        """What they return, if they do."""

    def call(self, cursor: Cursor) -> Thing:
        function, given = cursor.referenced, arguments(cursor)
        if function is None and len(given) == 1 and span(given[0]) == span(cursor):  # a copy that may be left out
            return self.expression(given[0])
        kind = kind_of(function) if function is not None else ""
        if kind == "CONSTRUCTOR":
            return marked(self.construct(cursor, function), is_new=True)
        if not operands(cursor):
            raise Unsupported("a call of no function")
        callee = bare(operands(cursor)[0])
        if kind == "CXX_METHOD" and len(given) > len(parameters_of(function)) and not function.is_static_method():
            return self._call(cursor, function, given[0], given[1:])
        if kind in ("CXX_METHOD", "CONVERSION_FUNCTION") and kind_of(callee) == "MEMBER_REF_EXPR":
            return self._call(cursor, function, callee, given)
        is_operator = kind == "FUNCTION_DECL" and not function.spelling.isidentifier()
        found = Callee(function) if is_operator else self.read(callee)
        if not isinstance(found, Callee):
            raise Unsupported("a call through a pointer")
        self.has_gained |= kind not in ("FUNCTION_DECL", "CXX_METHOD")
        return self._call(cursor, found.function, None, given)

    def _call(self, cursor: Cursor, declared: Cursor, receiver: Cursor | None, given: list[Cursor]) -> Thing:
        function, name = declared.get_definition() or declared, declared.spelling
        is_library = self.source.in_library(function.location.offset) or name.startswith("__builtin_")
        is_standard = name.startswith("__builtin_") or (is_library and "std" in namespaces_of(function.semantic_parent))
        is_free = kind_of(function) == "FUNCTION_DECL"
        if is_standard and is_free and len(given) == 1 and name in (*_HANDING_ON, *_ADDRESS_OF):
            thing = self.expression(given[0])
            return Address(thing) if name in _ADDRESS_OF else self._handed_on(cursor, thing)
        if name == "__builtin_is_constant_evaluated":
            return values.literal(0, BOOL)
        owner = partial(self._receiver, cursor, function, receiver)
        if not is_free and function.is_virtual_method():
            raise Unsupported("a virtual call")
        if kind_of(function) == "CONVERSION_FUNCTION" and is_closure(function.semantic_parent):
            self.objects.discard(owner() or NOTHING)
            return Callee(self._call_operator(function))
        is_toolkits = self.types.is_toolkits(function)
        if name == "operator=" and function.is_default_method():
            sides: list[Callable[[], Thing | None]] = [lambda: self.objects.watched(self.expression(given[0])), owner]
            source, target = self.draft.unordered(sides, will_move=receiver is not None and may_act(receiver))
            return self._assign_object(function, target or NOTHING, source or NOTHING)
        if is_toolkits or body_of(function) is None or self.draft.knows("kept", identity(function)):
            if not (is_toolkits or is_library):
                self._keep(function)
            elif not (is_toolkits or is_standard) and not all(map(_keeps_its_type, parameters_of(function))):
                raise Unsupported(f"'{name}', which may be overloaded and cannot be inlined")
            return self.kept_call(cursor, function, owner, given)
        if not can_be_kept(function):
            return self._inline(cursor, function, owner, given)
        try:
            return self._inline(cursor, function, owner, given)
        except Unkeepable:
            raise
        except Unsupported:
            self.draft.learn("kept", identity(function))

    def _handed_on(self, cursor: Cursor, thing: Thing) -> Thing:
        """`std::forward<float>(count)` converts."""
        result = self.types.of(cursor.type)
        is_converted = (
            result.sort in (Sort.INTEGER, Sort.FLOAT)
            and isinstance(thing, Value | Cell)
            and thing.type.bare != result.bare
        )
        return values.converted(self.objects.value(thing), result) if is_converted else thing

    def _call_operator(self, conversion: Cursor) -> Cursor:
        """The one to which a lambda's pointer leads."""
        written = [each for each in children(conversion.semantic_parent) if each.spelling == "operator()"]
        wanted = list(conversion.result_type.get_canonical().get_pointee().argument_types())
        for each in (*written, *chain.from_iterable(map(self.unit.instantiations, written))):
            if kind_of(each) == "CXX_METHOD" and list(each.type.get_canonical().argument_types()) == wanted:
                return each
        raise Unsupported("a lambda as a pointer")

    def _keep(self, function: Cursor) -> None:
        """Arguments lose their enumerations and their `const`, so they could pick another overload."""
        if len({identity(each.canonical) for each in functions_by_name(self.unit).get(function.spelling, ())}) != 1:
            raise Unsupported(f"'{function.spelling}', which is overloaded and cannot be inlined")
        self.has_kept_helper = True
        self.meetings += 1

    def _assign_object(self, function: Cursor, target: Thing, source: Thing) -> Thing:
        own = self.types.of(function.semantic_parent.type)
        if any(getattr(self.objects.resolved(each), "type", own).bare != own for each in (target, source)):
            raise Unsupported("an assignment of a base")
        if getattr(self.objects.resolved(target), "storage", "") == MEMORY and may_share_its_tail(own.declaration):
            raise Unsupported(f"an assignment of '{own.declaration.spelling}', in whose padding other members may lie")
        return self.objects.assign(target, source)

    def _receiver(self, cursor: Cursor, function: Cursor, receiver: Cursor | None) -> Thing | None:
        if receiver is None:
            return None
        if any(receiver is each for each in arguments(cursor)):
            return self.expression(receiver)
        return self.owner(receiver) or (None if function.is_static_method() else self.this())

    def _inline(self, cursor: Cursor, function: Cursor, owner: Owner, given: list[Cursor]) -> Thing:
        result, is_last = self.types.of(function.result_type), cursor is self.last_call
        is_method = kind_of(function) != "FUNCTION_DECL"
        is_lambda = is_method and is_closure(function.semantic_parent)
        pattern = function.location.offset
        self.has_gained |= is_method or not can_be_kept(function) or result.sort is Sort.REFERENCE
        self.has_gained |= template_of(function) is not None and any(e.location.offset == pattern for e in self.callers)
        if is_lambda and self.first_lambda is None:
            self.first_lambda = function.semantic_parent.location.offset, span(function)[1]
        is_void = result.sort is Sort.VOID
        frame = Frame(result, is_lambda=is_lambda, ends_kernel=is_last and is_void, is_brief=not is_void)
        self.pass_arguments(frame, function, given, owner)
        with self.inside(frame, function):
            returned = self.run([body_of(function)], is_last=frame.ends_kernel)
            if is_void:
                return NOTHING
            if returned is None:
                raise Unsupported(f"'{function.spelling}', which returns nothing")
            return self._finished(function, returned)

    def _finished(self, function: Cursor, returned: Thing) -> Thing:
        """The call's effects are over before its caller goes on."""
        target = returned.target if isinstance(returned, Address) else returned
        if isinstance(target, Value) and target.has_effects:
            return self.objects.refer(identity(function), "result", returned)
        return returned

    def returned(self, value: Cursor) -> Thing:
        result = self.frame.result
        thing = self.bound(result, self.expression(value))
        if result.sort in (Sort.REFERENCE, Sort.RECORD):
            if result.sort is Sort.REFERENCE and isinstance(thing, Value) and thing.has_effects and not thing.storage:
                raise Unsupported("a reference to what an assignment gives")
            return thing
        if isinstance(thing, Callee) or (isinstance(thing, Address) and self.objects.is_kept_for(thing, result)):
            return thing
        if result.sort is Sort.VOID:
            self.objects.discard(thing)
            return NOTHING
        given = self.objects.unfolded(identity(value), "result", values.converted(self.objects.value(thing), result))
        return replace(given, stands_for_place=False)

    def pass_arguments(self, frame: Frame, function: Cursor, given: list[Cursor], owner: Owner | None = None) -> None:
        parameters = parameters_of(function)
        if len(parameters) != len(given):
            raise Unsupported("a call with a variable number of arguments")
        declared = [decayed(self.types.of(each.type)) for each in parameters]
        parts: list[Callable[[], Thing | None]] = [owner or (lambda: None)]
        parts += (partial(self._passed, *each) for each in zip(parameters, declared, given, strict=True))
        this, *things = self.draft.unordered(parts, will_move=True)
        frame.this = this and self.objects.refer(f"{identity(function)} this", "self", this)
        for parameter, held, thing in zip(parameters, declared, things, strict=True):
            key, name = identity(parameter), parameter.spelling
            is_index = not frame.is_brief and held.sort is Sort.INTEGER  # it is worked out once, as the user would
            if is_index and isinstance(thing, Value) and not thing.text.isidentifier() and thing.constant is None:
                frame.variables[key] = self.draft.declare(key, name, held, self.objects.value(thing))
            else:
                frame.variables[key] = self.objects.hold(key, name, held, thing)

    def _passed(self, parameter: Cursor, held: PlainType, argument: Cursor) -> Thing:
        if not span(argument)[1] and kind_of(argument) != "INTEGER_LITERAL":  # that is the 0 of a postfix operator
            argument = initializer_of(parameter)
            if argument is None:
                raise Unsupported("a default argument")
        return self.bound(held, self.expression(argument))

    def bound(self, held: PlainType, thing: Thing) -> Thing:
        """What a variable of that type starts from. A reference to another type binds a converted copy."""
        if held.sort is not Sort.REFERENCE:
            return thing if held.has_members else self.objects.read(thing)
        if not isinstance(thing, Value | Cell) or thing.type.has_members:
            return thing
        if thing.type.bare != held.inner.bare:
            return values.converted(self.objects.value(thing), held.inner)
        return thing

    @contextmanager
    def inside(self, frame: Frame, function: Cursor) -> Iterator[None]:
        if self.unit.first_error(*span(function)) or is_invalid(function):
            raise Unsupported(f"'{function.spelling}', in which clang finds an error")
        if (
            len(self.callers) > _MOST_LEVELS
            or "noinline" in self.source.text[span(function)[0] : function.location.offset]
        ):
            raise Unsupported(f"'{function.spelling}', which cannot be inlined")
        # Its value depends on where it is called. The standard library's functions give the same either way.
        if (
            "is_constant_evaluated" in self.source.text[slice(*span(function))]
            and not self.source.in_open_library(function.location.offset)
            and "std" not in namespaces_of(function.semantic_parent)
        ):
            raise Unkeepable(f"'{function.spelling}', which asks whether it is constant-evaluated")
        outer = self.frame, self.callers, self.draft.offset
        self.frame, self.callers = frame, (*self.callers, function)
        yield
        self.frame, self.callers, self.draft.offset = outer


def _keeps_its_type(parameter: Cursor) -> bool:
    return type_kind_of(parameter.type.get_canonical()) not in ("ENUM", "POINTER", "LVALUEREFERENCE", "RVALUEREFERENCE")


def decayed(held: PlainType) -> PlainType:
    return held.inner.pointer if held.sort is Sort.ARRAY else held


def parameters_of(function: Cursor) -> list[Cursor]:
    return list(function.get_arguments())


def body_of(function: Cursor) -> Cursor | None:
    return next((each for each in children(function)[-1:] if kind_of(each) == "COMPOUND_STMT"), None)

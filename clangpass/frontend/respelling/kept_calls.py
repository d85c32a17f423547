"""Writes the calls that stay calls: those of the toolkit, and of helpers that cannot be inlined."""

import re
from collections.abc import Callable
from functools import partial
from typing import cast

from clangpass.frontend.cuda_calls import HINTED_LOADS, HINTED_STORES
from clangpass.frontend.libclang import ClangType, Cursor, kind_of, span, template_of
from clangpass.frontend.respelling import values
from clangpass.frontend.respelling.classes import differs_from_plain
from clangpass.frontend.respelling.cursors import Unsupported, template_arguments
from clangpass.frontend.respelling.expressions import Expressions
from clangpass.frontend.respelling.types import PlainType, Sort, qualified_name, spelling_of
from clangpass.frontend.respelling.values import ASSIGNMENT, MEMORY, POSTFIX, PREFIX, Thing, Value

_MEETING = re.compile("sync|shfl|ballot|activemask|any|all|match|reduce")
_WITH_EFFECTS = ("__syncthreads", "__shfl", "__ballot", "__match", "__reduce", "__all", "__any", "__uni", "clock")

Owner = Callable[[], Thing | None]
"""Evaluates the object of a member's call."""


class KeptCalls(Expressions):
    has_gained = False
    """It has written what the rewriter could not have seen through."""
    meetings = 0
    """So many barriers and warp operations have been written."""

    def kept_call(self, cursor: Cursor, function: Cursor, find_owner: Owner, given: list[Cursor]) -> Value:
        declared = [self.types.of(each.type) for each in function.get_arguments()]
        result = self.types.of(function.result_type if kind_of(function) != "CONSTRUCTOR" else cursor.type)
        if any(map(_names_record, (*declared, result))) or (result.sort is Sort.REFERENCE and not _assigns(function)):
            raise Unsupported(f"a call of '{function.spelling}'")
        if not self.types.is_toolkits(function) and differs_from_plain(function.result_type, self.types.is_toolkits):
            raise Unsupported(f"'{function.spelling}', which returns an enumeration and cannot be inlined")
        self.meetings += bool(_MEETING.search(function.spelling))
        written = [each for each in given if span(each)[1]]
        operands: list[Owner] = [find_owner]
        operands += (partial(self._argument, function, each, declared[at : at + 1]) for at, each in enumerate(written))
        owner, *evaluated = self.draft.unordered(operands)
        passed = cast(list[Value], evaluated)
        if function.spelling in ("operator++", "operator--") and len(declared) + (owner is not None) > 1:
            raise Unsupported("a postfix operator of the toolkit's")
        if function.spelling in HINTED_STORES and not passed[0].text.startswith("&"):
            self.has_gained, passed[0] = True, _as_address(passed[0])
        is_const = owner is None or function.is_const_method() or function.is_static_method()
        receiver = [] if owner is None else [self.objects.value(owner) if is_const else self._changed(owner, function)]
        text, binding = self._spelt(cursor, function, receiver, passed)
        is_pure = is_const and self._is_pure(function, declared, result)
        if not is_pure or function.spelling in HINTED_LOADS:
            self.draft.note(MEMORY, is_write=not is_pure)
        held = result.inner.bare if result.sort is Sort.REFERENCE else result.bare
        parts = values.combined(text, held, binding, *receiver, *passed)
        reads = parts.reads | ({MEMORY} if function.spelling in HINTED_LOADS else set())
        return Value(text, held, binding, "", reads, parts.has_effects or not is_pure, is_costly=True)

    def _is_pure(self, function: Cursor, declared: list[PlainType], result: PlainType) -> bool:
        is_builtin = self.unit.is_intrinsic(function) and not function.spelling.startswith(_WITH_EFFECTS)
        points = any(each.sort is Sort.POINTER or (each.element and not each.element.is_const) for each in declared)
        computes = (
            result.sort is not Sort.VOID and not points and bool(declared or kind_of(function) != "FUNCTION_DECL")
        )
        return is_builtin and (computes or function.spelling in HINTED_LOADS)

    def _argument(self, function: Cursor, argument: Cursor, declared: list[PlainType]) -> Value:
        """Of exactly the parameter's type, so that the end of the file picks the same overload."""
        if not declared:
            return self.value(argument)
        if declared[0].sort is Sort.ARRAY:
            return values.converted(self.value(argument), declared[0].inner.pointer)
        if declared[0].sort is not Sort.REFERENCE:
            return values.converted(self.value(argument), declared[0])
        thing, referent = self.objects.resolved(self.expression(argument)), declared[0].inner
        is_temporary = isinstance(thing, Value) and not thing.storage and not thing.stands_for_place
        if is_temporary or (referent.is_const and self.types.is_toolkits(function)):
            return values.converted(self.objects.value(thing), referent)
        return self._changed(thing, function)

    def _changed(self, thing: Thing, function: Cursor) -> Value:
        place = self.objects.place(thing)
        if not _assigns(function):
            self.draft.expose(place)
        self.draft.note(place.storage, is_write=True)
        return place

    def _spelt(self, cursor: Cursor, function: Cursor, receiver: list[Value], passed: list[Value]) -> tuple[str, int]:
        kind, name = kind_of(function), function.spelling
        listed = ", ".join(each.at(ASSIGNMENT) for each in passed)
        if kind == "CONSTRUCTOR":
            return f"{self.draft.outer(self.types.of(cursor.type).name)}({listed})", POSTFIX
        if kind == "CONVERSION_FUNCTION":
            return f"({self.types.of(function.result_type).bare.declare()}){receiver[0].at(PREFIX)}", PREFIX
        if not name.isidentifier():
            return _operator(name.removeprefix("operator"), [*receiver, *passed])
        is_explicit = not self.types.is_toolkits(function) or f"{name}<" in self.source.spelling(*span(cursor))
        if is_explicit and template_of(function) is not None and kind_of(template_of(function)) == "FUNCTION_TEMPLATE":
            if re.search(r"\bauto\b", self.source.text[span(template_of(function))[0] : function.location.offset]):
                raise Unsupported("a template's argument whose type is deduced")
            suffix = f"<{', '.join(map(self._template_argument, template_arguments(function)))}>"
        else:
            suffix = ""
        callee = f"{receiver[0].at(POSTFIX)}.{name}" if receiver else self.draft.outer(qualified_name(function))
        return f"{callee}{suffix}({listed})", POSTFIX

    def _template_argument(self, argument: ClangType | int | None) -> str:
        if argument is None:
            raise Unsupported("a template's argument that is no type or number")
        return str(argument) if isinstance(argument, int) else self.draft.outer(spelling_of(argument))


def can_be_kept(function: Cursor) -> bool:
    return kind_of(function) == "FUNCTION_DECL" and bool(function.spelling.isidentifier())


def _as_address(pointer: Value) -> Value:
    """The rewriter knows a hinted store by the place after its `&`."""
    return values.combined(f"&{values.pointee(pointer).text}", pointer.type, PREFIX, pointer)


def _operator(symbol: str, operands: list[Value]) -> tuple[str, int]:
    if symbol in ("+", "-", "!", "~", "++", "--") and len(operands) == 1:
        return f"{symbol}{operands[0].at(POSTFIX)}", PREFIX
    if symbol in ("++", "--", "()", "[]", "->") or len(operands) != 2:
        raise Unsupported(f"the toolkit's operator{symbol}")
    return f"{operands[0].at(PREFIX)} {symbol} {operands[1].at(PREFIX)}", ASSIGNMENT


def _assigns(function: Cursor) -> bool:
    symbol = function.spelling.removeprefix("operator")
    return symbol in ("++", "--") or (symbol.endswith("=") and symbol not in ("==", "!=", "<=", ">="))


def _names_record(held: PlainType) -> bool:
    return _names_record(held.element) if held.element else held.sort in (Sort.RECORD, Sort.FUNCTION)

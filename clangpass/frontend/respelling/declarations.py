"""Declares variables, or gives them cells."""

import re
from dataclasses import replace

from clangpass.frontend.libclang import Cursor, initializer_of, is_invalid, kind_of, span
from clangpass.frontend.respelling import values
from clangpass.frontend.respelling.constructions import Constructions
from clangpass.frontend.respelling.cursors import Unsupported, children, identity, may_act, number_of, operands
from clangpass.frontend.respelling.draft import Line
from clangpass.frontend.respelling.types import PlainType, Sort
from clangpass.frontend.respelling.values import MEMORY, Address, Callee, Thing, Value

_NAMING = ("TYPEDEF_DECL", "TYPE_ALIAS_DECL", "ENUM_DECL", "NAMESPACE_ALIAS", "USING_DIRECTIVE", "USING_DECLARATION")
_CLASSES = ("STRUCT_DECL", "CLASS_DECL", "UNION_DECL")
_ALIGNMENT = re.compile(r"(?:alignas|aligned|__aligned__)\(\(?(\w+)\)?\)")


class Declarations(Constructions):
    has_shared_in_helper = False

    def declaration(self, declaration: Cursor, statement: Cursor) -> None:
        kind, key, name = kind_of(declaration), identity(declaration), declaration.spelling
        if kind == "STATIC_ASSERT":
            text = " ".join(each.text for each in self.source.tokens(*span(declaration)))
            if "clangpass:" in text:  # a directive
                self.draft.add(f"{text};")
            return
        if kind in (*_NAMING, *_CLASSES):
            return
        if kind != "VAR_DECL" or is_invalid(declaration):
            raise Unsupported(f"a declaration of the kind {kind}")
        held, written = self.types.of(declaration.type), initializer_of(declaration)
        head = self._specifiers(declaration, statement, is_unset=self._is_unset(held, written))
        alignment = self._alignment(head)
        is_aligned = any(kind_of(each) == "ALIGNED_ATTR" for each in children(declaration))
        if (
            is_aligned and not alignment
        ) or declaration.type.get_align() > declaration.type.get_canonical().get_align():
            raise Unsupported(f"the alignment of '{name}'")
        if "__attribute__((shared))" in head:
            linkage = "extern " * (declaration.storage_class.name == "EXTERN")
            self._shared(declaration, held, f"{linkage}__attribute__((shared)) {alignment}")
        elif (number := self._constant(held, written)) is not None:
            self.frame.variables[key] = values.literal(number, held)
        elif head.startswith(("constexpr", "staticconstexpr")) and held.sort in (Sort.INTEGER, Sort.FLOAT):
            pass  # clang folds each mention to the value that it has as a constant
        elif declaration.storage_class.name in ("STATIC", "EXTERN"):
            if not held.is_const or held.sort is not Sort.FLOAT:
                raise Unsupported(f"the static variable '{name}'")
        elif alignment or (held.sort is Sort.ARRAY and not self.frame.is_brief and self._is_unset(held, written)):
            if not self._is_unset(held, written):
                raise Unsupported("an aligned variable with an initialiser")
            self.frame.variables[key] = variable = self.draft.variable(key, name, held)
            self.draft.add(f"{alignment}{held.declare(variable.text)};")
        else:
            self.frame.variables[key] = self._variable(key, name, held, written)

    def _constant(self, held: PlainType, written: Cursor | None) -> int | float | None:
        if not (held.is_const and held.sort is Sort.INTEGER and written):
            return None
        return None if may_act(written) else number_of(written)

    def _specifiers(self, declaration: Cursor, statement: Cursor, *, is_unset: bool) -> str:
        """With the attributes after its name. An initialiser may be a lambda that declares variables itself."""
        names = [each.location.offset for each in children(statement) if kind_of(each) == "VAR_DECL"]
        offset = declaration.location.offset
        end = next((each for each in names if each > offset), span(statement)[1])
        return self.source.spelling(span(statement)[0], names[0]) + self.source.spelling(offset, end) * is_unset

    def _is_unset(self, held: PlainType, written: Cursor | None) -> bool:
        is_implicit = (
            written is not None
            and kind_of(written) == "CALL_EXPR"
            and self.source.text[span(written)[1] - 1] not in ")}"
        )
        return written is None or (is_implicit and not operands(written) and held.without_bounds.clang.is_pod())

    def _alignment(self, head: str) -> str:
        found = _ALIGNMENT.findall(head)
        if len(found) != len(re.findall(r"(?:alignas|aligned_*)\(", head)) or not all(map(str.isdigit, found)):
            raise Unsupported("an alignment that is no number")
        return "".join(f"__attribute__((aligned({each}))) " for each in found)

    def _shared(self, declaration: Cursor, held: PlainType, specifiers: str) -> None:
        key = identity(declaration)
        self.has_shared_in_helper |= len(self.callers) > 1
        if key not in self.shared:
            self.shared[key] = variable = replace(self.draft.variable(key, declaration.spelling, held), storage=MEMORY)
            self.draft.lasting.lines.append(Line(f"{specifiers}{held.declare(variable.text)};", self.draft.offset))

    def _variable(self, key: int, name: str, held: PlainType, written: Cursor | None) -> Thing:
        if held.sort is Sort.TOOLKIT and self._is_unset(held, written):
            written = None
        if held.sort is Sort.ARRAY and written is None:
            return self.by_default(key, held)
        thing = None if written is None else self.bound(held, self.expression(written))
        is_known = isinstance(thing, Callee) or (isinstance(thing, Address) and self.objects.is_kept_for(thing, held))
        is_number = isinstance(thing, Value) and held.is_const and thing.constant is not None
        if self.frame.is_brief or is_known or is_number or held.has_members or held.sort is Sort.REFERENCE:
            return self.objects.hold(key, name, held, thing)
        return self.draft.declare(key, name, held, None if thing is None else self.objects.value(thing))

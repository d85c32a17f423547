"""Reads, binds, copies and assigns things, whether they have storage or are taken apart."""

import re
from dataclasses import replace

from clangpass.frontend.libclang import Cursor
from clangpass.frontend.respelling import values
from clangpass.frontend.respelling.captures import is_closure
from clangpass.frontend.respelling.cursors import Unsupported
from clangpass.frontend.respelling.draft import Draft
from clangpass.frontend.respelling.records import Key, Member, Records
from clangpass.frontend.respelling.types import INT, PlainType, Sort
from clangpass.frontend.respelling.values import ASSIGNMENT, MEMORY, PREFIX, Address, Callee, Cell, Parts, Thing, Value

LONGEST_ARRAY = 32
"""That is taken apart."""
_FLOAT_LITERAL = re.compile(r"(?<![\w.])(0x[\da-f.]+p[+-]?\d+|(?:\d+\.?\d*|\.\d+)e[+-]?\d+|\d*\.\d+)", re.IGNORECASE)
_ORDINARY = 1e9
"""It takes five factors within this range to reach a subnormal float."""


class Objects:
    def __init__(self, draft: Draft, records: Records) -> None:
        self._draft, self._records = draft, records

    def value(self, thing: Thing) -> Value:
        """What reading it gives."""
        match thing:
            case Cell():
                return self._draft.loaded(self._draft.read(thing))
            case Value() if thing.type.sort is Sort.ARRAY and thing.storage:
                self._draft.expose(thing)
                return replace(thing, type=thing.type.inner.pointer, storage="", pointer=None)
            case Value():
                return self._draft.loaded(thing)
            case Parts() if thing.type.sort is Sort.RECORD:
                whole = self._draft.declare(thing.home, "whole", thing.type.bare)
                self.assign(whole, thing)
                return self._draft.loaded(whole)
            case Address(is_of_first=True):
                return self.value(self.place(thing.target))
            case Address(is_of_base=True):
                raise Unsupported("the address of a base")
            case Address():
                place = self.place(thing.target)
                self._draft.expose(place)
                return place.pointer or values.combined(f"&{place.at(PREFIX)}", place.type.pointer, PREFIX, place)
        return self.value(self.place(thing))

    def place(self, thing: Thing) -> Value:
        """With storage of its own."""
        match thing:
            case Cell(is_reference=True):
                return self.place(self._draft.read(thing))
            case Cell():
                self._draft.learn("declared", thing.key)
            case Parts():
                self._draft.learn("whole", thing.home)
            case Value() if thing.storage:
                return thing
        raise Unsupported("the place of a temporary, a pointer to an object, or a function")

    def resolved(self, thing: Thing) -> Thing:
        return self._draft.read(thing) if isinstance(thing, Cell) and thing.is_reference else thing

    def read(self, thing: Thing) -> Thing:
        """As `value`, but what is known of pointers and objects stays."""
        thing = self.resolved(thing)
        if isinstance(thing, Parts | Value) and thing.type.sort is Sort.ARRAY:
            return Address(thing, is_of_first=True)
        return thing if isinstance(thing, Parts | Address | Callee) else self.value(thing)

    def discard(self, thing: Thing) -> None:
        if isinstance(thing, Address):
            self.discard(thing.target)
        elif isinstance(thing, Value) and (thing.has_effects or (thing.storage and thing.type.is_volatile)):
            self._draft.add(f"{thing.text};")

    def hold(self, key: Key, name: str, held: PlainType, thing: Thing | None) -> Thing:
        """A variable or member of that type which starts as `thing`. An object is new, and becomes it."""
        if held.sort is Sort.REFERENCE and thing is not None:
            return self.refer(key, name, thing)
        if held.has_members and thing is not None:
            return self._own(key, name, held, self.resolved(thing))
        thing = None if thing is None else self.read(thing)
        if isinstance(thing, Address) and self.is_kept_for(thing, held) and not self._draft.knows("declared", key):
            return Address(self.refer(f"{key} target", name, thing.target), thing.is_of_first, key)
        if isinstance(thing, Callee):
            return thing
        value = None if thing is None else values.converted(self.value(thing), held)
        if self._draft.knows("declared", key) or held.is_volatile or held.sort is Sort.TOOLKIT:
            return self._draft.declare(key, name, held.changeable, value)
        return self._draft.cell(key, name, held, value and self._repeatable(key, name, value))

    def _own(self, key: Key, name: str, held: PlainType, thing: Thing) -> Thing:
        """libclang shows no copy of an object in a list, nor of one that is captured."""
        if not isinstance(thing, Parts | Value) or thing.type.bare != held.bare:
            raise Unsupported("a conversion between classes")
        self._require_copy_by_bits(held, thing)
        return marked(thing, is_new=False) if thing.is_new else self.copy(hash(key), thing, name)

    def _require_copy_by_bits(self, held: PlainType, thing: Thing) -> None:
        own = held.without_bounds
        if own.sort is Sort.RECORD and not getattr(thing, "is_new", False) and self._records.may_copy_by_template(own):
            raise Unsupported(f"'{own.declaration.spelling}', which may be copied by a template")

    def watched(self, thing: Thing) -> Thing:
        """Counts an object's members as read now. nvcc may copy them before it works out where to."""
        for member in thing.members.values() if isinstance(thing, Parts) else ():
            self.watched(member)
        if isinstance(thing, Cell | Value) and thing.storage not in ("", MEMORY):
            self._draft.note(thing.storage, is_write=False)
        return thing

    def refer(self, key: Key, name: str, thing: Thing) -> Thing:
        thing = marked(thing, is_new=False)
        if isinstance(thing, Address) and thing.holder is None:
            return replace(thing, target=self.refer(key, name, thing.target), holder=key)
        if not isinstance(thing, Value):
            return thing
        if not (thing.storage or thing.stands_for_place):
            return self.hold(key, name, thing.type, thing)
        if thing.stands_for_place and (thing.has_effects or self._draft.knows("declared", key)):
            raise Unsupported("a reference to what a condition or an assignment gives")
        if self._draft.knows("declared", key) or not (thing.may_be_repeated or thing.stands_for_place):
            pointer = self.value(Address(thing))
            return values.pointee(self._draft.loaded(self._draft.declare(key, name, pointer.type, pointer)))
        return self._draft.cell(key, name, thing.type, thing, is_reference=True) if thing.reads else thing

    def _repeatable(self, key: Key, name: str, value: Value) -> Value:
        if value.may_be_repeated:
            return replace(self.unfolded(key, name, value), stands_for_place=False)
        return self._draft.loaded(self._draft.declare(f"{key} value", name, replace(value.type, is_const=True), value))

    def unfolded(self, key: Key, name: str, value: Value) -> Value:
        """nvcc folds literals that meet without flushing to zero, so one that could lead there stays in a variable."""
        if value.type.name != "float" or not any(map(_is_extreme, _FLOAT_LITERAL.findall(value.text))):
            return value
        return self._draft.loaded(self._draft.declare(f"{key} value", name, value.type.bare, value))

    def is_kept_for(self, address: Address, held: PlainType) -> bool:
        """Whether a pointer of that type can stand for an array or object, with no address ever taken."""
        target = address.target
        if held.sort is not Sort.POINTER or not isinstance(target, Value | Cell | Parts):
            return False
        own, pointed = target.type.inner if address.is_of_first else target.type, held.inner
        is_alike = own.bare == pointed.bare if address.is_of_first else own.sort is pointed.sort is Sort.RECORD
        return is_alike and own.is_volatile == pointed.is_volatile

    def target(self, pointer: Thing) -> Thing:
        if isinstance(pointer, Address):
            return self.element(pointer, values.literal(0, INT)) if pointer.is_of_first else pointer.target
        return pointer if isinstance(pointer, Callee) else values.pointee(self.value(pointer))

    def element(self, base: Thing, index: Value) -> Thing:
        array = self.resolved(base.target) if isinstance(base, Address) and base.is_of_first else None
        if isinstance(array, Parts) and index.constant in array.members:
            return array.members[index.constant]
        return values.element(self.value(base) if array is None else self.place(array), index)

    def member(self, thing: Thing, key: Key, field: Cursor = None) -> Thing:
        thing = self.resolved(thing)
        if isinstance(thing, Parts) and key in thing.members:
            return thing.members[key]
        if not isinstance(thing, Parts | Value):
            raise Unsupported("a member of what is no object")
        found = self._records.member(thing.type, key, field)
        if isinstance(thing, Parts) or found.type is None or found.type.sort is Sort.REFERENCE:
            raise Unsupported(f"the member '{found.name}'")
        if thing.type.sort is Sort.ARRAY:
            return values.element(thing, Value(found.name, INT))
        return values.field_of(thing, found.name, found.type)

    def make(self, home: int, held: PlainType) -> Parts | Value:
        """An object whose members are yet to be given."""
        if self._draft.knows("whole", home) or (held.length or 0) > LONGEST_ARRAY:
            return self._draft.declare(home, "object", held.bare)
        return Parts(held.bare, home)

    def give(self, made: Parts | Value, member: Member, name: str, thing: Thing | None) -> None:
        if member.type is None:
            raise Unsupported(f"the member '{member.name}'")
        if isinstance(made, Value):
            if member.type.sort is Sort.REFERENCE:
                raise Unsupported("a reference in an object that cannot be taken apart")
            if thing is not None:
                require_movable(thing)
                if member.type.has_members:
                    self._require_copy_by_bits(member.type, thing)
                self.discard(self.assign(self.member(made, member.key), thing))
        elif thing is None and member.type.has_members:
            made.members[member.key] = inner = self.make(hash((made.home, member.key)), member.type)
            self.note_member(made, inner)
            for each in self._records.layout(member.type).members if isinstance(inner, Parts) else ():
                self.give(inner, each, name, None)
        else:
            made.members[member.key] = self.hold(f"{made.home} {member.key}", name, member.type, thing)
            if member.type.sort is Sort.REFERENCE:
                made.references.add(member.key)
            else:
                self.note_member(made, made.members[member.key])

    def note_member(self, owner: Parts, member: Thing) -> None:
        """A capture has no neighbours that a pointer could go on to."""
        is_lambda = owner.type.sort is Sort.RECORD and is_closure(owner.type.declaration)
        if isinstance(member, Cell | Parts | Value) and not is_lambda:
            own = member.key if isinstance(member, Cell) else member.home if isinstance(member, Parts) else member
            self._draft.note_owner(own, owner.home)

    def copy(self, home: int, source: Thing, name: str = "copy") -> Thing:
        """Of an object, bit for bit."""
        source = self.resolved(source)
        if isinstance(source, Parts | Value):
            self._records.require_plain_copy(source.type)
        if isinstance(source, Value) and source.type.sort is Sort.RECORD:
            return self._draft.declare(home, name, source.type.bare, self._draft.loaded(source))
        if not isinstance(source, Parts | Value):
            raise Unsupported("a copy of what is no object")
        made = self.make(home, source.type)
        if isinstance(made, Value):
            self.discard(self.assign(made, source))
            return made
        for member in self._records.layout(source.type).members:
            if isinstance(source, Parts) and member.key not in source.members:
                continue
            part = self.member(source, member.key)
            if isinstance(source, Parts) and member.key in source.references:
                made.members[member.key] = part
                made.references.add(member.key)
            elif member.type and member.type.has_members:
                made.members[member.key] = self.copy(hash((home, member.key)), part, member.name)
                self.note_member(made, made.members[member.key])
            else:
                self.give(made, member, member.name, None if _is_unset(part) else part)
        return made

    def assign(self, target: Thing, source: Thing) -> Thing:
        target = self.resolved(target)
        if isinstance(target, Address) and target.holder is not None:
            self._draft.learn("declared", target.holder)
        if isinstance(target, Cell):
            value = values.converted(self.value(source), target.type)
            self._draft.write(target, self._repeatable(target.key, target.name, value))
            return target
        source = self.resolved(source)
        if isinstance(target, Parts | Value):
            self._records.require_plain_copy(target.type)
        is_variable = isinstance(target, Value) and target.text.isidentifier() and isinstance(source, Parts)
        if isinstance(target, Parts | Value) and (
            isinstance(target, Parts) or is_variable or target.type.sort is Sort.ARRAY
        ):
            self._assign_members(target, source)
            return target
        place, value = self.place(target), self.value(source)
        return self.written(place, f"{place.at(PREFIX)} = {value.at(ASSIGNMENT)}", ASSIGNMENT, value)

    def written(self, place: Value, text: str, binding: int, *others: Value) -> Value:
        self._draft.note(place.storage, is_write=True)
        return replace(
            values.combined(text, place.type.bare, binding, place, *others), has_effects=True, stands_for_place=True
        )

    def _assign_members(self, target: Parts | Value, source: Thing) -> None:
        layout = self._records.layout(target.type)
        is_alike = isinstance(source, Parts | Value) and source.type.bare == target.type.bare
        if not (is_alike and layout.is_complete) or any(getattr(each, "has_effects", 0) for each in (target, source)):
            raise Unsupported("an assignment of a part of an object")
        if isinstance(source, Value) and source.type.sort is Sort.RECORD:
            source = self.copy(source.type.record, source)
        for each in layout.members:
            if not _is_unset(part := self.member(source, each.key)):
                self.discard(self.assign(self.member(target, each.key), part))


def marked(thing: Thing, *, is_new: bool) -> Thing:
    if isinstance(thing, Parts):
        thing.is_new = is_new
    return replace(thing, is_new=is_new) if isinstance(thing, Value) and thing.type.has_members else thing


def require_movable(thing: Thing) -> None:
    """C++ makes a new object in its final place. We make it elsewhere, and copy it there."""
    if isinstance(thing, Value) and thing.is_new and thing.storage == MEMORY:
        raise Unsupported("a new object that may point into itself")


def _is_extreme(literal: str) -> bool:
    size = float.fromhex(literal) if literal[:2].lower() == "0x" else float(literal)
    return size > _ORDINARY or 0 < size < 1 / _ORDINARY


def _is_unset(thing: Thing) -> bool:
    return isinstance(thing, Cell) and thing.value is None

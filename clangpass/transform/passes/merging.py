"""Merges the copies' accesses to neighbouring elements into wide ones, and their loads of one element into one.

    auto a_0 = x[i_0];  auto a_1 = x[i_1];                auto x_run = load_run<2>(x[i_0]);
    auto b_0 = x[i_0 + 1];  auto b_1 = x[i_1 + 1];        auto b_1 = x[i_1 + 1];
    y[i_0] = a_0 + b_0;                                   auto y_run = blank_run<2>(y[i_0]);
    y[i_1] = a_1 + b_1;                                   y_run.at[0] = x_run.at[0] + x_run.at[1];
                                                          y_run.at[1] = x_run.at[1] + b_1;
                                                          store_run(y_run, y[i_0]);

A wide access touches only elements that the copies touch. Addresses only suggest what to merge: each suggestion is
proved, or tested in a guard above, or else tested on the spot.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from clangpass.analysis.addresses.places import field_of, is_argument, is_packed, origin_of
from clangpass.analysis.addresses.polynomial import Polynomial
from clangpass.frontend import tree
from clangpass.frontend.cuda_calls import hint_of
from clangpass.frontend.tree import Expr, Kind, Type
from clangpass.records.mapping import Axis
from clangpass.transform.layout import WIDEST_ACCESS, longest_run
from clangpass.transform.passes.walk import Pass
from clangpass.transform.plan.steps import Call, Load, Loads, Plan, Run, Step, Store, WriteBack
from clangpass.transform.plan.terms import Access, Each, Loaded, Local, Support, Syntax, Term, Written, in_each
from clangpass.transform.requirements import Requirement

_ELEMENTS = (Kind.NUMBER, Kind.ENUM, Kind.PLAIN_RECORD)
_MAX_SLOTS = 1024


@dataclass(frozen=True, eq=False)
class _Slot:
    access: Access
    written: Written
    address: Polynomial
    base: Expr
    index: Expr | None

    @property
    def operands(self) -> list[Expr]:
        return [self.base, self.index] if self.index else [self.base]

    @property
    def is_field(self) -> bool:
        return self.base is self.access.node

    @property
    def place(self) -> Term:
        return Syntax("*({})", (self.part(self.base),)) if isinstance(self.access.node, tree.Call) else self.written

    @property
    def subscript(self) -> Term:
        assert self.index
        return Syntax("+({})", (self.part(self.index),))

    def part(self, node: Expr) -> Written:
        return Written(node, self.access.copy, self.written.replaced)


class _Group:
    """Accesses whose addresses seem to differ by constants, and that are yet to be merged."""

    def __init__(self, slots: list[_Slot]) -> None:
        self.slots = slots
        self.by_offset: dict[int, list[_Slot]] = {}
        for slot in slots:
            self.by_offset.setdefault(slot.address.constant, []).append(slot)

    def beside(self, slot: _Slot) -> list[_Slot]:
        return self.by_offset.get(slot.address.constant, [])

    def remove(self, slots: list[_Slot]) -> None:
        for slot in slots:
            self.beside(slot).remove(slot)


class Merging(Pass):
    def __init__(self, plan: Plan, caller: Pass | None = None) -> None:
        super().__init__(plan, caller)
        self._types, self._layout = plan.facts.effects.types, plan.layout
        self._addresses: dict[Expr, tuple[Expr, Expr | None, list[Polynomial]] | None] = {}
        self._proved: set[tuple[Expr, Axis, int]] = set()
        self._made: set[Access] = set()

    def _step(self, step: Step) -> Sequence[Step]:
        match step:
            case Loads():
                return [*(self._merged(step) if step.may_merge else ()), *self._steps(step.steps)]
            case Load() if step.access in self._served or step.access in self._made:
                return []
            case Store(may_merge=True) | WriteBack():
                hint = hint_of(step.at) if isinstance(step, Store) and step.at else ""
                found = (slots for group in self._groups(step.places, set()) for slots in self._runs_in(group))
                return [replace(step, runs=tuple(self._run(each, hint) for each in found))]
            case Call():
                return [self._in_helper(step)]
        return super()._step(step)

    def _merged(self, loads: Loads) -> Iterator[Step]:
        """Those that gain by being made first."""
        places = [each.place for each in loads.steps if isinstance(each, Load)]
        places += (place for each in loads.later[: _MAX_SLOTS // self._count] for place in in_each(each, self._count))
        own = {node for node in {each.node for each in places} if self._count == 1 or not self._sharing.is_shared(node)}
        for group in self._groups([each for each in places if each.node in own], {*self._served, *self._made}):
            for slots in self._runs_in(group):
                yield (run := self._run(slots, hint_of(slots[0].access.node)))
                for place, slot in enumerate(slots):
                    element = Syntax(f"{{}}.at[{place}]", (run.variable,))
                    self._served |= {each.access: element for each in (slot, *self._take_equals(slot, group))}
            for first in (each for each in group.slots if each in group.beside(each)):
                group.remove([first])
                if equals := self._take_equals(first, group):
                    yield Load(first.access, first.written, at=first.access.node)
                    self._made.add(first.access)
                    self._served |= {each.access: Loaded(first.access) for each in equals}

    def _groups(self, places: Sequence[Written], done: set[Access]) -> Iterator[_Group]:
        groups: dict[tuple[Polynomial, Type, str], list[_Slot]] = defaultdict(list)
        for place in places[:_MAX_SLOTS]:
            node = place.node
            assert isinstance(node, Expr)
            if node not in self._addresses:
                self._addresses[node] = self._address(node)
            if (found := self._addresses[node]) and (access := Access(node, place.copy)) not in done:
                base, index, addresses = found
                slot = _Slot(access, place, addresses[place.copy], base, index)
                groups[slot.address.variable_part, self._types.of(node), hint_of(node)].append(slot)
        return (_Group(group) for group in groups.values() if len(group) > 1)

    def _address(self, node: Expr) -> tuple[Expr, Expr | None, list[Polynomial]] | None:
        """Its base, its index and where it is in each copy. None if it cannot be part of a wide access."""
        element, index, scope = self._types.of(node), None, self._facts.scope
        # ptxas knows how shared memory is aligned, and merges there by itself.
        if self._facts.cooperates and not is_argument(origin_of(node, scope)):
            return None
        if (field := field_of(node, self._types)) and element.kind is Kind.NUMBER:
            address, unit = self._facts.affine.scalar(node, scope)
            is_merged_already = field.record.alignment >= min(field.record.size or 0, WIDEST_ACCESS)
            return (node, None, self._layout.in_copies(address)) if unit == element and not is_merged_already else None
        match node:
            case tree.Subscript():
                base, index = node.base, node.index
            case tree.Unary(operator="*", operand=base) | tree.Call(arguments=[base]):
                pass
            case _:
                return None
        is_numbered = index is None or self._types.of(index).kind is Kind.NUMBER
        # An array in a packed struct is less aligned than its type says, and an empty struct stores nothing.
        is_address = self._types.of(base).kind in (Kind.POINTER, Kind.ARRAY) and element.size != 1
        is_address = is_address and not is_packed(base, self._types)
        if not (is_numbered and is_address) or element.kind not in _ELEMENTS or self._bytes(node) > WIDEST_ACCESS:
            return None
        return base, index, self._layout.in_copies(self._facts.affine.element(node, self._facts.scope)[0])

    def _runs_in(self, group: _Group) -> Iterator[list[_Slot]]:
        """Takes them out of it, the longest first."""
        length = longest_run(self._bytes(group.slots[0].access.node)) if len(group.by_offset) > 1 else 1
        while length > 1:
            is_likely = self._multiples(group.slots[0].address, length) is not None
            for start in sorted(each for each in group.by_offset if is_likely and each % length == 0):
                choices = [group.by_offset.get(start + step, []) for step in range(length)]
                while all(choices):
                    group.remove(slots := _one_of_each(choices))
                    yield slots
            length //= 2

    def _multiples(self, address: Polynomial, length: int) -> list[Requirement] | None:
        """What the inputs must be multiples of, for the address to be likely to start a run."""
        mapping = self._layout.mapping
        axes = mapping.axes_of("thread")
        known = {name: each.run for each in axes for name in (each.index, f"blockDim.{each.letter}")}
        found = []
        for monomial, coefficient in address.variable_part.terms:
            missing = length
            names = ("threadIdx.x" if atom.part == "remainder" else atom for atom in monomial)
            for factor in (coefficient & -coefficient, *(known.get(name, 1) for name in names)):
                missing = max(missing // factor, 1)
            given = [atom.input for atom in monomial if atom.input]
            if missing > 1 and given:
                found.append(Requirement(given[-1], missing))
            elif missing > 1 and not any(atom.is_address and mapping.lane not in atom.axes for atom in monomial):
                return None
        return found

    def _run(self, slots: list[_Slot], hint: str) -> Run:
        node, accesses = slots[0].access.node, tuple(each.access for each in slots)
        tests = () if self._prove(slots) else self._tests_left(slots)
        places = [each.place for each in slots]
        if any(each.is_field for each in slots):
            places[0] = Support("without_fields", (places[0],))
        return Run(Local("run", node), accesses, tuple(places), tests, hint, at=node)

    def _prove(self, slots: list[_Slot]) -> bool:
        (node, copy), length = slots[0].access, len(slots)
        for axis in () if slots[0].is_field else self._layout.mapping.axes_of("thread"):
            if [each.access for each in slots] == [Access(node, each) for each in axis.run_from(copy, length) or ()]:
                if (node, axis, length) in self._proved:
                    return True
                runs = self._runs(axis, length, self._types.of(node))
                premises = runs.of_element(slots[0].base, slots[0].index, self._facts.scope)
                if premises is not None and self._can_require(premises):
                    self._require(premises, axis, length)
                    self._proved.add((node, axis, length))
                    return True
        return False

    def _tests_left(self, slots: list[_Slot]) -> Each:
        """Those that no guard above can make."""
        first, length = slots[0], len(slots)
        self._requirements += self._multiples(first.address, length) or ()
        if any(each.is_field for each in slots):
            test = Support("are_neighbours", tuple(each.place for each in slots))
            return () if self._assume(test, (), [each.access.node for each in slots]) else (test,)
        has_one_base = all(
            each.index and self._is_same_value(first.part(first.base), each.part(each.base)) for each in slots
        )
        if has_one_base and not self._facts.affine.of(first.base, self._facts.scope).constant:
            tests = [
                (Support(f"is_aligned<{length}>", (first.part(first.base),)), [each.base for each in slots]),
                (
                    Support("is_run", tuple(each.subscript for each in slots)),
                    [each.index for each in slots if each.index],
                ),
            ]
        else:
            operands = [operand for each in slots for operand in each.operands]
            tests = [(Support("are_neighbours", tuple(each.place for each in slots)), operands)]
        return tuple(test for test, operands in tests if not self._assume(test, operands))

    def _take_equals(self, loaded: _Slot, group: _Group) -> list[_Slot]:
        """The compiler itself finds the copies of one load that are equal."""
        alike = (each for each in group.beside(loaded) if each.access.node is not loaded.access.node)
        group.remove(equals := [each for each in alike if self._is_same_place(loaded, each)])
        return equals

    def _is_same_place(self, one: _Slot, other: _Slot) -> bool:
        if self._is_same_value(one.written, other.written):
            return True
        test = Support("is_same_place", (one.place, other.place))
        if one.index and other.index and self._is_same_value(one.part(one.base), other.part(other.base)):
            test = Support("is_same", (one.subscript, other.subscript))
        return self._assume(test, [*one.operands, *other.operands])

    def _is_same_value(self, one: Written, other: Written) -> bool:
        identity = self._facts.identities.of
        is_alike = identity(one.node) == identity(other.node)
        return is_alike and (one.copy == other.copy or self._sharing.is_shared(one.node))

    def _bytes(self, node: Expr) -> int:
        return self._layout.bytes_of(self._types.of(node))


def _one_of_each(choices: list[list[_Slot]]) -> list[_Slot]:
    """The copies of one access are the easiest to prove."""
    for first in choices[0]:
        alike = [[slot for slot in each if slot.access.node is first.access.node] for each in choices]
        if all(alike):
            return [each[0] for each in alike]
    return [each[0] for each in choices]

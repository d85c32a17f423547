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

from clangpass.analysis.addresses.polynomial import Polynomial
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Type
from clangpass.transform.layout import WIDEST_ACCESS, longest_run
from clangpass.transform.passes.walk import Pass
from clangpass.transform.plan.steps import Call, Load, Loads, Plan, Run, Step, Store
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
    def place(self) -> Term:
        return Syntax("*({})", (self.part(self.base),)) if isinstance(self.access.node, tree.Call) else self.written

    @property
    def subscript(self) -> Term:
        assert self.index
        return Syntax("+({})", (self.part(self.index),))

    def part(self, node: Expr) -> Written:
        return Written(node, self.access.copy, self.written.replaced)


class Merging(Pass):
    def __init__(self, plan: Plan, caller: Pass | None = None) -> None:
        super().__init__(plan, caller)
        self._types, self._layout = plan.facts.effects.types, plan.layout
        self._addresses: dict[Expr, tuple[Expr, Expr | None, list[Polynomial]] | None] = {}
        self._made: set[Access] = set()

    def _step(self, step: Step) -> Sequence[Step]:
        match step:
            case Loads():
                return [*(self._merged(step) if step.may_merge else ()), *self._steps(step.steps)]
            case Load() if step.access in self._served or step.access in self._made:
                return []
            case Store(may_merge=True):
                return [replace(step, runs=tuple(self._stored(step)))]
            case Call():
                return [self._in_helper(step)]
        return super()._step(step)

    def _merged(self, loads: Loads) -> Iterator[Step]:
        """Those that gain by being made first."""
        places = [each.place for each in loads.steps if isinstance(each, Load)]
        places += (place for each in loads.later[: _MAX_SLOTS // self._count] for place in in_each(each, self._count))
        own = {node for node in {each.node for each in places} if not self._sharing.is_shared(node)}
        for pending in self._groups([each for each in places if each.node in own], {*self._served, *self._made}):
            while slots := self._find_run(pending):
                yield (run := self._run(slots))
                pending = [each for each in pending if each not in slots]
                for place, slot in enumerate(slots):
                    element = Syntax(f"{{}}.at[{place}]", (run.variable,))
                    pending = self._serve([slot, *self._equals(slot, pending)], element, pending)
            while pending:
                first = pending.pop(0)
                if equals := self._equals(first, pending):
                    yield Load(first.access, first.written, at=first.access.node)
                    self._made.add(first.access)
                    pending = self._serve(equals, Loaded(first.access), pending)

    def _stored(self, store: Store) -> Iterator[Run]:
        for pending in self._groups(store.places, set()):
            while slots := self._find_run(pending):
                yield self._run(slots)
                pending = [each for each in pending if each not in slots]

    def _serve(self, slots: list[_Slot], value: Term, pending: list[_Slot]) -> list[_Slot]:
        """Returns what is still pending."""
        self._served |= {each.access: value for each in slots}
        return [each for each in pending if each not in slots]

    def _groups(self, places: Sequence[Written], done: set[Access]) -> Iterator[list[_Slot]]:
        """Accesses whose addresses seem to differ by constants."""
        groups: dict[tuple[Polynomial, Type], list[_Slot]] = defaultdict(list)
        for place in places[:_MAX_SLOTS]:
            node = place.node
            assert isinstance(node, Expr)
            if node not in self._addresses:
                self._addresses[node] = self._address(node)
            if (found := self._addresses[node]) and (access := Access(node, place.copy)) not in done:
                base, index, addresses = found
                slot = _Slot(access, place, addresses[place.copy], base, index)
                groups[slot.address.variable_part, self._types.of(node)].append(slot)
        return (group for group in groups.values() if len(group) > 1)

    def _address(self, node: Expr) -> tuple[Expr, Expr | None, list[Polynomial]] | None:
        """Its base, its index and where it is in each copy. None if it cannot be part of a wide access."""
        element, index = self._types.of(node), None
        match node:
            case tree.Subscript():
                base, index = node.base, node.index
            case tree.Unary(operator="*", operand=base) | tree.Call(arguments=[base]):
                pass
            case _:
                return None
        is_numbered = index is None or self._types.of(index).kind is Kind.NUMBER
        # An array in a packed struct is less aligned than its type says, and an empty struct stores nothing.
        is_member = any(isinstance(each, tree.Member) and each.type.kind is Kind.ARRAY for each in base.walk())
        is_address = self._types.of(base).kind in (Kind.POINTER, Kind.ARRAY) and not is_member and element.size != 1
        if not (is_numbered and is_address) or element.kind not in _ELEMENTS or self._bytes(node) > WIDEST_ACCESS:
            return None
        return base, index, self._layout.in_copies(self._facts.affine.element(node, self._facts.scope)[0])

    def _find_run(self, slots: list[_Slot]) -> list[_Slot] | None:
        by_offset: dict[int, list[_Slot]] = defaultdict(list)
        for slot in slots:
            by_offset[slot.address.constant].append(slot)
        length = longest_run(self._bytes(slots[0].access.node)) if len(by_offset) > 1 else 1
        while length > 1:
            starts = sorted(each for each in by_offset if each % length == 0)
            for start in starts if self._multiples(slots[0].address, length) is not None else ():
                choices = [by_offset.get(start + step, []) for step in range(length)]
                if all(choices):
                    # The copies of one access are the easiest to prove.
                    alike = (
                        [next((s for s in each if s.access.node is first.access.node), None) for each in choices]
                        for first in choices[0]
                    )
                    whole = next((each for each in alike if all(each)), [each[0] for each in choices])
                    return [slot for slot in whole if slot]
            length //= 2
        return None

    def _multiples(self, address: Polynomial, length: int) -> list[Requirement] | None:
        """What the inputs must be multiples of, for the address to be likely to start a run."""
        axes = self._layout.mapping.axes_of("thread")
        known = {name: each.run for each in axes for name in (each.index, f"blockDim.{each.letter}")}
        found = []
        for monomial, coefficient in address.variable_part.terms:
            missing = length
            for factor in (coefficient & -coefficient, *(known.get(atom, 1) for atom in monomial)):
                missing = max(missing // factor, 1)
            given = [atom.input for atom in monomial if atom.input]
            if missing > 1 and given:
                found.append(Requirement(given[-1], missing))
            elif missing > 1 and not any(atom.is_address and "threadIdx.x" not in atom.axes for atom in monomial):
                return None
        return found

    def _run(self, slots: list[_Slot]) -> Run:
        node, accesses = slots[0].access.node, tuple(each.access for each in slots)
        tests = () if self._prove(slots) else self._tests_left(slots)
        return Run(Local("run", node), accesses, tuple(each.place for each in slots), tests, at=node)

    def _prove(self, slots: list[_Slot]) -> bool:
        (node, copy, _), length = slots[0].access, len(slots)
        for axis in self._layout.mapping.axes_of("thread"):
            if [each.access for each in slots] == [Access(node, each) for each in axis.run_from(copy, length) or ()]:
                runs = self._runs(axis, length, self._types.of(node))
                if (premises := runs.of_element(slots[0].base, slots[0].index, self._facts.scope)) is not None:
                    self._require(premises, axis, length)
                    return True
        return False

    def _tests_left(self, slots: list[_Slot]) -> Each:
        """Those that no guard above can make."""
        first, length = slots[0], len(slots)
        self._requirements += self._multiples(first.address, length) or ()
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

    def _equals(self, loaded: _Slot, others: list[_Slot]) -> list[_Slot]:
        """The compiler itself finds the copies of one load that are equal."""
        alike = (
            each for each in others if each.access.node is not loaded.access.node and each.address == loaded.address
        )
        return [each for each in alike if self._is_same_place(loaded, each)]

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

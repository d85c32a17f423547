"""Merges the copies' accesses to neighbouring elements into wide ones, and their loads of one element into one.

    y[i] = x[i] + x[i + 1];        auto x_run = load_run<2>(x[i_0]);  auto x_value = x[i_1 + 1];
                                   auto y_run = blank_run<2>(y[i_0]);
                                   y_run.at[0] = x_run.at[0] + x_run.at[1];  y_run.at[1] = x_run.at[1] + x_value;
                                   store_run(y_run, y[i_0]);

A wide access touches only elements that the copies touch.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clangpass.analysis.addresses.polynomial import Polynomial
from clangpass.analysis.addresses.runs import Runs
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Type
from clangpass.transform.code import Code
from clangpass.transform.copier import Copier
from clangpass.transform.fast_paths import FastPaths
from clangpass.transform.layout import AXES, WIDEST_ACCESS, longest_run
from clangpass.transform.text import Edits
from clangpass.transform.traffic import Tally

_ELEMENTS = (Kind.NUMBER, Kind.ENUM, Kind.PLAIN_RECORD)
_MAX_SLOTS = 1024


@dataclass(frozen=True, eq=False)
class _Slot:
    """One copy's access, with its parts as that copy writes them."""

    node: Expr
    copy: int
    address: Polynomial
    base: Expr
    index: Expr | None
    place_text: str
    base_text: str
    index_text: str

    @property
    def operands(self) -> list[Expr]:
        return [self.base, self.index] if self.index else [self.base]


class Merger:
    def __init__(self, code: Code, copier: Copier, paths: FastPaths) -> None:
        self._code, self._copier, self._paths = code, copier, paths
        self._scope, self._affine, self._layout = copier.scope, copier.affine, copier.layout
        self._types = copier.facts.effects.types
        self.tally = Tally(copier.scope, copier.affine, copier.layout)
        self.held: dict[tuple[Expr, int], str] = {}
        """What stands for each copy's load."""
        self.longest_run = WIDEST_ACCESS
        """Beyond it, one wide access would leave gaps between the lanes."""
        # One copy's pointer must not reach the elements of another's that is restricted.
        self.is_on = paths.are_allowed and not any(each.type.is_restrict for each in copier.sharing.per_copy)

    def load(self, loads: list[Expr], edits: Sequence[Edits]) -> None:
        """Loads now what gains by it. All of them must be sure to happen, with no store before."""
        for pending in self._groups(loads, edits):
            while run := self._find_run(pending):
                name = self._name(run[0].node, "run")
                self._add(f"{self._const(run[0])}auto {name} = {self._load_run(run)};", run[0])
                pending = [slot for slot in pending if slot not in run]
                for place, slot in enumerate(run):
                    pending = self._hold([slot, *self._equals(slot, pending)], f"{name}.at[{place}]", pending)
            while pending:
                first = pending.pop(0)
                if equals := self._equals(first, pending):
                    name = self._name(first.node, "value")
                    self._add(f"{self._const(first)}auto {name} = {first.place_text};", first)
                    self.held[first.node, first.copy] = name
                    pending = self._hold(equals, name, pending)

    def begin_store(self, target: Expr, edits: Sequence[Edits], *, reads: bool) -> tuple[dict[int, str], list[str]]:
        """A variable to assign to for each copy that a wide store covers, and the statements that then store them."""
        variables: dict[int, str] = {}
        stores = []
        for pending in self._groups([target], edits):
            while run := self._find_run(pending):
                name = self._name(target, "run")
                start = self._load_run(run) if reads else f"::clangpass::blank_run<{len(run)}>({run[0].place_text})"
                self._add(f"auto {name} = {start};", run[0])
                test, places = self._test(run, is_store=True), ", ".join(slot.place_text for slot in run)
                call = f"store_run_if({test}, {name}, {places})" if test else f"store_run({name}, {run[0].place_text})"
                stores.append(f"::clangpass::{call};")
                variables |= {slot.copy: f"{name}.at[{place}]" for place, slot in enumerate(run)}
                pending = [slot for slot in pending if slot not in run]
        return variables, stores

    def _groups(self, nodes: list[Expr], edits: Sequence[Edits]) -> Iterator[list[_Slot]]:
        """Accesses whose addresses seem to differ by constants."""
        groups: dict[tuple[Polynomial, Type], list[_Slot]] = defaultdict(list)
        for node in nodes[: _MAX_SLOTS // self._copier.count] if self.is_on else ():
            for slot in self._slots(node, edits):
                groups[slot.address.variable_part, self._types.of(node)].append(slot)
        return (group for group in groups.values() if len(group) > 1)

    def _slots(self, node: Expr, edits: Sequence[Edits]) -> Iterator[_Slot]:
        element, index = self._types.of(node), None
        match node:
            case tree.Subscript():
                base, index = node.base, node.index
            case tree.Unary(operator="*", operand=base) | tree.Call(arguments=[base]):
                pass
            case _:
                return
        is_numbered = index is None or self._types.of(index).kind is Kind.NUMBER
        # An array in a packed struct is less aligned than its type says, and an empty struct stores nothing.
        is_member = any(isinstance(each, tree.Member) and each.type.kind is Kind.ARRAY for each in base.walk())
        is_address = self._types.of(base).kind in (Kind.POINTER, Kind.ARRAY) and not is_member and element.size != 1
        if not (is_numbered and is_address) or element.kind not in _ELEMENTS or self._bytes(node) > WIDEST_ACCESS:
            return
        address = self._affine.of(base, self._scope) + (self._affine.of(index, self._scope) if index else Polynomial())
        for copy in (copy for copy in range(self._copier.count) if (node, copy) not in self.held):
            base_text = self._copier.inline(base, copy, edits[copy])
            index_text = self._copier.inline(index, copy, edits[copy]) if index else ""
            place = f"*({base_text})" if isinstance(node, tree.Call) else self._copier.inline(node, copy, edits[copy])
            yield _Slot(node, copy, self._layout.in_copy(address, copy), base, index, place, base_text, index_text)

    def _find_run(self, slots: list[_Slot]) -> list[_Slot] | None:
        by_offset: dict[int, list[_Slot]] = defaultdict(list)
        for slot in slots:
            by_offset[slot.address.constant].append(slot)
        length = longest_run(self._bytes(slots[0].node)) if slots else 1
        while length > 1:
            starts = sorted(each for each in by_offset if each % length == 0)
            for start in starts if self._multiples(slots[0].address, length) is not None else ():
                choices = [by_offset.get(start + step, []) for step in range(length)]
                if all(choices):
                    # The copies of one access are the easiest to prove.
                    alike = (
                        [next((s for s in each if s.node is first.node), None) for each in choices]
                        for first in choices[0]
                    )
                    whole = next((each for each in alike if all(each)), [each[0] for each in choices])
                    return [slot for slot in whole if slot]
            length //= 2
        return None

    def _multiples(self, address: Polynomial, length: int) -> list[tuple[Expr, int]] | None:
        """The inputs that must be multiples, and of what, for the address to be likely to start a run."""
        known = {
            f"{name}.{axis}": run
            for axis, run in zip(AXES, self._layout.runs, strict=True)
            for name in ("threadIdx", "blockDim")
        }
        inputs = []
        for monomial, coefficient in address.variable_part.terms:
            missing = length
            for factor in (coefficient & -coefficient, *(known.get(atom.name, 1) for atom in monomial)):
                missing = max(missing // factor, 1)
            given = [atom for atom in monomial if atom.input]
            if missing > 1 and given and given[-1].input:
                inputs.append((given[-1].input, missing))
            elif missing > 1 and not any(atom.is_address and not atom.axes & {"threadIdx.x"} for atom in monomial):
                return None
        return inputs

    def _load_run(self, run: list[_Slot]) -> str:
        if test := self._test(run, is_store=False):
            return f"::clangpass::load_run_if({test}, {', '.join(slot.place_text for slot in run)})"
        return f"::clangpass::load_run<{len(run)}>({run[0].place_text})"

    def _test(self, run: list[_Slot], *, is_store: bool) -> str:
        """What is left to test on the spot."""
        first, length, size = run[0], len(run), self._bytes(run[0].node)
        self.tally.add_run(first.node, first.address, size, is_store=is_store, length=length)
        self.longest_run = min(self.longest_run, longest_run(size))
        for slot in run:
            self.tally.serve(slot.node, slot.copy, is_store=is_store)
        if self._prove(run):
            return ""
        for given, multiple in self._multiples(first.address, length) or ():
            self._paths.require([given], "", multiple)
        has_one_base = all(slot.index and slot.base_text == first.base_text for slot in run)
        if has_one_base and not self._affine.of(first.base, self._scope).constant:
            indices = ", ".join(f"+({slot.index_text})" for slot in run)
            tests = [(f"::clangpass::is_aligned<{length}>({first.base_text})", [slot.base for slot in run])]
            tests.append((f"::clangpass::is_run({indices})", [slot.index for slot in run if slot.index]))
        else:
            places = ", ".join(slot.place_text for slot in run)
            tests = [(f"::clangpass::are_neighbours({places})", [each for slot in run for each in slot.operands])]
        return " && ".join(test for test, operands in tests if not self._paths.assume(test, operands))

    def _prove(self, run: list[_Slot]) -> bool:
        first, length = run[0], len(run)
        for axis in AXES if all(slot.node is first.node for slot in run) else ():
            if [slot.copy for slot in run] == self._layout.run_from(first.copy, axis, length):
                premises = Runs(axis, length, self._types.of(first.node)).of_element(
                    first.base, first.index, self._scope
                )
                if premises is not None:
                    self._paths.require(premises, axis, length)
                    return True
        return False

    def _equals(self, loaded: _Slot, others: list[_Slot]) -> list[_Slot]:
        """The compiler itself finds the copies of one load that are equal."""
        alike = (slot for slot in others if slot.address == loaded.address and slot.node is not loaded.node)
        return [slot for slot in alike if self._is_same(loaded, slot)]

    def _is_same(self, one: _Slot, other: _Slot) -> bool:
        if one.place_text == other.place_text:
            return True
        test = f"::clangpass::is_same_place({one.place_text}, {other.place_text})"
        if one.index and other.index and one.base_text == other.base_text:
            test = f"::clangpass::is_same(+({one.index_text}), +({other.index_text}))"
        return self._paths.assume(test, [*one.operands, *other.operands])

    def _hold(self, slots: list[_Slot], name: str, pending: list[_Slot]) -> list[_Slot]:
        """Returns what is still pending."""
        for slot in slots:
            self.held[slot.node, slot.copy] = name
            self.tally.serve(slot.node, slot.copy, is_store=False)
        return [slot for slot in pending if slot not in slots]

    def _name(self, node: Expr, kind: str) -> str:
        return self._copier.names.fresh(f"{self._copier.first_word(node)}_{kind}")

    def _bytes(self, node: Expr) -> int:
        return self._types.of(node).bytes or self._layout.generic_bytes

    def _const(self, slot: _Slot) -> str:
        """Overload resolution must see what it saw before."""
        return "const " * self._types.of(slot.node).is_const

    def _add(self, text: str, slot: _Slot) -> None:
        self._code.add(text, self._scope.effects.source.position(slot.node.start))

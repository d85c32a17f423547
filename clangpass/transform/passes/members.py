"""Holds a struct's members in registers while a row of statements updates them, so that they move in wide accesses.

    p[i].x += v[i].x;             if (p[i] and v[i] are apart) {
    p[i].y += v[i].y;               auto p_kept = p[i].x, p_kept2 = p[i].y, v_kept = v[i].x, v_kept2 = v[i].y;
                                    p_kept += v_kept;  p_kept2 += v_kept2;
                                    p[i].x = p_kept;  p[i].y = p_kept2;

The test joins a guard above. `merging` then finds the neighbours among the loads, and among the stores.
"""

from dataclasses import replace
from itertools import combinations, product

from clangpass.analysis.addresses.places import field_of, is_argument, is_packed, origin_of
from clangpass.analysis.moving import (
    always_evaluated,
    bound_to_references,
    changed_by,
    has_steady_address,
    mentions_escaped,
)
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, unparenthesized
from clangpass.transform.passes.walk import Pass
from clangpass.transform.plan.steps import Let, Load, Loads, Plan, StandIn, Step, Together, WriteBack
from clangpass.transform.plan.terms import (
    Access,
    Each,
    Joined,
    Loaded,
    Local,
    OfCopy,
    Support,
    Syntax,
    Term,
    Written,
    in_each,
)

_MAX_VALUES = 96
_MAX_PAIRS = 12


class Members(Pass):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._held, self._types, self._identity = dict(plan.held), self._effects.types, plan.facts.identities.of

    def run(self) -> Plan:
        return self._plan if self._facts.of_kernel.lane_exchange else replace(super().run(), held=self._held)

    def _steps(self, steps: list[Step]) -> list[Step]:
        done: list[Step] = []
        row: list[Together] = []
        for step in steps:
            if row and not (isinstance(step, Together) and self._can_follow(row, step)):
                done, row = done + self._held_row(row), []
            if isinstance(step, Together) and (row or (self._accesses(step.node) and self._can_follow([], step))):
                row.append(step)
            else:
                done += self._step(step)
        return done + self._held_row(row)

    def _accesses(self, node: Node) -> list[Expr]:
        summary = self._effects.of(node)
        return list(dict.fromkeys([*summary.loads, *(unparenthesized(each.target) for each in summary.stores)]))

    def _can_follow(self, row: list[Together], step: Together) -> bool:
        """Whether all its accesses could be made before the row."""
        summary, scope = self._effects.of(step.node), self._facts.scope
        is_plain = len(summary.effects) == len(summary.stores) + len(summary.assigned) and len(summary.stores) <= 1
        is_plain = is_plain and not any(each.hint for each in summary.stores)
        is_plain = is_plain and not (mentions_escaped(self._facts, step.node) or bound_to_references(step.node))
        if not (step.may_merge and step.from_here and is_plain):
            return False
        changing, certain = (
            changed_by(self._facts, [each.from_here[0] for each in (*row, step)]),
            set(always_evaluated(step.node)),
        )
        return not step.kept and all(
            each in certain
            and each not in self._held
            and self._types.of(each).kind is Kind.NUMBER
            and (isinstance(each, tree.Subscript | tree.Unary) or field_of(each, self._types))
            and not is_packed(each, self._types)
            and is_argument(origin_of(each, scope))
            and has_steady_address(self._facts, each, changing)
            for each in self._accesses(step.node)
        )

    def _held_row(self, row: list[Together]) -> list[Step]:
        alike: dict[int, list[Expr]] = {}
        for node in (node for each in row for node in self._accesses(each.node)):
            alike.setdefault(self._identity(node), []).append(node)
        loaded = {node for each in row for node in self._effects.of(each.node).loads}
        stored = {
            self._identity(unparenthesized(store.target))
            for each in row
            for store in self._effects.of(each.node).stores
        }
        places = [nodes[0] for nodes in alike.values()]
        is_worthwhile = (
            self._has_neighbours([alike[each][0] for each in stored]) and len(places) * self._count <= _MAX_VALUES
        )
        if not (is_worthwhile and self._assume_apart(places, stored)):
            return list(row)
        loads, starts, stand_ins, stores = list[Step](), list[Step](), dict[Node, Each](), dict[Access, Term]()
        for identity, nodes in alike.items():
            first, kept = nodes[0], Local("kept", nodes[0])
            kind = "const auto" if self._types.of(first).is_const else "auto"
            for each in in_each(first, self._count):
                access, variable = Access(first, each.copy), OfCopy(kept, each.copy)
                if first in loaded:
                    loads.append(Load(access, each, at=first))
                    starts.append(Let(variable, Loaded(access), kind, at=first))
                else:
                    starts.append(Let(variable, None, Syntax("decltype({})", (Support("copy_of", (each,)),)), at=first))
                stores |= {access: variable} if identity in stored else {}
            stand_ins |= dict.fromkeys(nodes, kept.each(self._count))
            self._held |= {each: each is first for each in nodes}
        back = WriteBack(tuple(Written(*each) for each in stores), stores, tuple(stand_ins))
        return [Loads(loads, (), may_merge=True), *starts, StandIn(stand_ins), *row, back]

    def _has_neighbours(self, places: list[Expr]) -> bool:
        fields = [(field, self._types.of(each)) for each in places if (field := field_of(each, self._types))]
        return any(
            self._identity(one.whole) == self._identity(other.whole)
            and one_type.number == other_type.number
            and abs(one.offset - other.offset) == one_type.bytes
            for (one, one_type), (other, other_type) in combinations(fields, 2)
        )

    def _assume_apart(self, places: list[Expr], stored: set[int]) -> bool:
        """Members of one struct are apart unless it is a union. Different structs are tested as wholes."""
        pairs: dict[tuple[int, ...], tuple[Expr, Expr]] = {}
        for one, other in combinations(places, 2):
            if stored.isdisjoint(map(self._identity, (one, other))):
                continue
            first, second = fields = [field_of(each, self._types) for each in (one, other)]
            key = sorted(
                self._identity(field.whole if field else each) for field, each in zip(fields, (one, other), strict=True)
            )
            if not (first and second and key[0] == key[1]):
                pairs[tuple(key)] = one, other
            elif first.offset < second.offset + self._bytes(other) and second.offset < first.offset + self._bytes(one):
                return False
        tests = (
            Support("are_apart", tuple(self._whole(each, copy) for each in pair))
            for pair, copy in product(pairs.values(), range(self._count))
        )
        return not pairs or (len(pairs) <= _MAX_PAIRS and self._assume(Joined("&&", tuple(tests)), (), places))

    def _whole(self, place: Expr, copy: int) -> Term:
        field = field_of(place, self._types)
        pattern = "({})" if field and field.whole.type.element else "__builtin_addressof({})"
        return Support("start_of", (Syntax(pattern, (Written(field.whole if field else place, copy),)),))

    def _bytes(self, place: Expr) -> int:
        return self._plan.layout.bytes_of(self._types.of(place))

"""Holds in registers what a loop keeps in memory, where a test shows that the thread's own accesses do not overlap.

    for (k = 0; k < n; ++k)           if (k < n && c[i] lies outside a[i * n] ... a[i * n + n - 1]) {
      c[i] += a[i * n + k];             auto c_kept = c[i];
                                        while (four turns are left) {
                                          auto a_turns = load_run<4>(a[i * n + k]);
                                          for (turn = 0; turn < 4; ++turn, ++k) c_kept += a_turns.at[turn];
                                        }
                                        for (; k < n; ++k) c_kept += a[i * n + k];
                                        c[i] = c_kept;
                                      } else for (; k < n; ++k) c[i] += a[i * n + k];

A place that stands still is held throughout the loop, and one that moves for a few turns. The rule is one for both: a
held place is apart from every other store, and if it is stored to, from every other load too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

from clangpass.analysis import flow
from clangpass.analysis.addresses.places import is_argument, is_packed, origin_of
from clangpass.analysis.addresses.polynomial import Atom, Polynomial
from clangpass.analysis.moving import changed_by, has_steady_address
from clangpass.analysis.sweeps import Sweep, Sweeps
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, unparenthesized
from clangpass.transform.passes.ranges import Ranges
from clangpass.transform.passes.walk import Pass
from clangpass.transform.plan.steps import Do, Guard, Held, HeldLoop, Label, Let, Plan, SharedLoop, Step, all_steps
from clangpass.transform.plan.terms import Each, Joined, Local, OfCopy, Passes, Support, Syntax, Term, Written

TURNS = 4
"""So many are taken together."""
_FEWEST_TURNS = 8
"""Of a loop of constant length, for its tests to pay."""
_MAX_PAIRS = 48
"""Of accesses to test, in each copy."""
_MAX_HELD = 160
"""Of values, over all copies."""


@dataclass(frozen=True, eq=False)
class _Place:
    """The accesses of one loop that are spelled alike, and sweep alike."""

    nodes: list[Expr]
    sweep: Sweep | None
    is_stored: bool
    is_certain: bool
    """Every turn stores to it, or else loads it. Writing back what no turn stored could undo another's store."""

    @property
    def node(self) -> Expr:
        return self.nodes[0]


class Holding(Pass):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._held = dict(plan.held)

    def run(self) -> Plan:
        is_free = not (self._facts.needs_lanes_together or self._facts.of_kernel.lane_exchange)
        return replace(super().run(), held=self._held) if is_free else self._plan

    def _step(self, step: Step) -> Sequence[Step]:
        if isinstance(step, SharedLoop) and not any(isinstance(each, Label) for each in all_steps(step.steps)):
            sweeps = None if step.skips else Sweeps.of(self._facts, step.loop)
            step = (_LoopHolder(self._plan, sweeps, self._held).held(step) if sweeps else None) or step
        return super()._step(step)


class _LoopHolder:
    def __init__(self, plan: Plan, sweeps: Sweeps, held: dict[Expr, float]) -> None:
        """It adds to `held`."""
        self._plan, self._facts, self._sharing, self._sweeps, self._held = plan, plan.facts, plan.sharing, sweeps, held
        self._types, self._ranges, self._copies = plan.facts.effects.types, Ranges(sweeps), range(plan.sharing.count)
        self._places = self._all_places()
        self._stores = [each for each in self._places if each.is_stored]
        self._read_early = [each for each in self._places if not sweeps.read_early.keys().isdisjoint(each.nodes)]
        self._addresses: dict[tuple[_Place, int], Let] = {}
        self._names = {each: Local("range", each.node) for each in self._places}

    def held(self, step: SharedLoop) -> HeldLoop | None:
        identity = self._facts.identities.of
        changes_own_range = not {*map(identity, self._sweeps.read_early)}.isdisjoint(map(identity, self._sweeps.stores))
        if changes_own_range or not all(each.sweep for each in self._stores):
            return None
        standing = self._standing()
        moving = self._moving(standing)
        first = self._pairs([*standing, *self._read_early])
        if not (standing or moving) or len(self._pairs([*standing, *moving, *self._read_early])) > _MAX_PAIRS:
            return None
        loop, may_hold, turns_left, turn = self._sweeps.loop, Local("may_hold"), Local("turns_left"), Local("turn")
        outcomes: list[Step] = [Do(Joined("=", (may_hold, _all(self._apart(first)))))] if standing else []
        if moving:
            further = [each for each in self._pairs([*moving, *self._read_early]) if not standing or each not in first]
            tests = (*self._apart(further), *(test for each in moving.items() for test in self._tests_of(*each)))
            turns = Support(f"turns_in<{loop.step}>", (self._ranges.counter_span,))
            outcomes.append(Guard([Do(Joined("=", (turns_left, turns)))], "if", (_all(tests),)))
        inner = product(self._sweeps.must_run, self._copies)
        assert loop.loop.condition
        runs = (Passes(Written(loop.loop.condition)), *(self._ranges.has_turn(*each) for each in inner))
        span = Let(self._ranges.counter_span, self._ranges.span(loop), "const auto")
        self._held |= {node: 0 for each in standing for node in each.nodes}
        self._held |= {node: 1 / TURNS if is_wide else 1 for each, is_wide in moving.items() for node in each.nodes}
        return HeldLoop(
            step.steps,
            step.loop,
            tests=[Guard([span, *self._addresses.values(), *outcomes], "if", runs, at=step.loop)],
            may_hold=may_hold,
            turns_left=turns_left,
            throughout=self._throughout(standing) if standing else None,
            by_turns=self._by_turns(moving, turn) if moving else None,
            turns=TURNS,
            turn=turn,
            is_rolled=not any(_is_own_array(each) for each in step.loop.walk()),
        )

    def _all_places(self) -> list[_Place]:
        """Apart from those that a loop further out holds."""
        sweeps, alike = self._sweeps, dict[object, list[Expr]]()
        found = {node: sweeps.of_place(node) for node in (*sweeps.stores, *sweeps.loads) if node not in self._held}
        for node, sweep in found.items():
            # Two loops may use one counter.
            homes = (
                () if sweep and sweep.stands else (each for each in sweeps.inner if each.start < node.start < each.end)
            )
            alike.setdefault((self._facts.identities.of(node), sweep is None, *homes), []).append(node)
        places = []
        for nodes in alike.values():
            stores = [each for each in nodes if each in sweeps.stores]
            places.append(_Place(nodes, found[nodes[0]], bool(stores), any(map(sweeps.is_certain, stores or nodes))))
        return places

    def _standing(self) -> list[_Place]:
        """Where no store is left, the compiler itself moves loads out of the loop."""
        if not self._stores or self._has_few_turns(_FEWEST_TURNS):
            return []
        still = (each for each in self._places if each.sweep and each.sweep.stands and self._can_be_held(each))
        held = [each for each in still if each.is_certain or self._was_just_stored(each.node)]
        return held if len(held) * len(self._copies) <= _MAX_HELD else []

    def _moving(self, standing: list[_Place]) -> dict[_Place, bool]:
        """Each with whether its turns are one wide access."""
        loop = self._sweeps.loop
        has_loops = any(isinstance(each, tree.Loop | tree.DoLoop) for each in loop.loop.body.walk())
        if has_loops or flow.loop_jumps(loop.loop.body) or not isinstance(loop.step, int) or self._has_few_turns(TURNS):
            return {}
        # Several copies have enough loads in flight, and may merge them with each other's.
        has_stores = any(each not in standing for each in self._stores)
        loads_ahead = has_stores and len(self._copies) == 1 and not self._has_few_turns(_FEWEST_TURNS)
        found: dict[_Place, bool] = {}
        for place in (each for each in self._places if each.sweep and not each.sweep.stands and each.is_certain):
            if self._is_plain_element(place.node) and self._can_be_held(place) and not self._shares_array(place):
                is_wide = self._multiples(place) is not None
                found |= {place: is_wide} if is_wide or loads_ahead else {}
        is_useful = any(found.values()) or any(not set(each.nodes).isdisjoint(self._sweeps.loads) for each in found)
        return found if is_useful and TURNS * sum(len(self._owners(each)) for each in found) <= _MAX_HELD else {}

    def _can_be_held(self, place: _Place) -> bool:
        node = place.node
        is_scalar = self._types.of(node).kind in (Kind.NUMBER, Kind.POINTER) and not isinstance(node, tree.Call)
        is_scalar = is_scalar and not (isinstance(node, tree.Member) and node.is_bitfield)
        origin = origin_of(node, self._facts.scope)
        is_global = is_argument(origin) or (
            isinstance(origin, tree.Global) and place.is_stored and not origin.is_shared
        )
        return is_scalar and is_global and (not place.is_stored or all(each.sweep for each in self._places))

    def _is_plain_element(self, node: Expr) -> bool:
        is_element = isinstance(node, tree.Subscript | tree.Unary) and self._types.of(node).kind is Kind.NUMBER
        return is_element and not is_packed(node, self._types)

    def _has_few_turns(self, limit: int) -> bool:
        total = 1
        for loop in (self._sweeps.loop, *self._sweeps.must_run):
            total *= limit if (turns := loop.turns(self._facts.affine, self._facts.scope)) is None else turns
        return total < limit

    def _was_just_stored(self, place: Expr) -> bool:
        """As by `sum[i] = 0;` before the loop. The place is then the thread's own, even if no turn touches it."""
        facts, loop = self._facts, self._sweeps.loop.loop
        homes = (each for each in facts.kernel.body.walk() if isinstance(each, tree.Block) and loop in each.statements)
        before = next((each.statements[: each.statements.index(loop)] for each in homes), [])
        for start in reversed(range(len(before))):
            match before[start]:
                case tree.ExprStmt(expression=tree.Assign(target=target)) if facts.identities.of(
                    target
                ) == facts.identities.of(place):
                    return has_steady_address(facts, place, changed_by(facts, [*before[start:], loop]))
                case other if not (isinstance(other, tree.Declaration) and facts.effects.of(other).is_pure):
                    break
        return False

    def _shares_array(self, place: _Place) -> bool:
        """Its range would then overlap the other's, as those of `x[k]` and `x[k - 1]` do."""

        def array(of: _Place) -> set[Atom]:
            return {each for each in self._address(of).atoms if each.is_address}

        others = (each for pair in self._pairs([place]) for each in pair if each is not place)
        return any(array(each) == array(place) and not (each.sweep and each.sweep.stands) for each in others)

    def _multiples(self, place: _Place) -> list[Expr] | None:
        """The inputs that must be multiples, for every thread's turns to start a run. None if that is unlikely."""
        loop, address = self._sweeps.loop, self._address(place)
        slope = place.sweep and place.sweep.slope
        if loop.step != 1 or slope != (1 if loop.is_rising else -1) or address.constant % TURNS:
            return None
        assert loop.loop.step
        found = []
        for monomial, coefficient in address.variable_part.terms:
            if coefficient % TURNS and monomial != (f"times@{unparenthesized(loop.loop.step).start}",):
                if any(each.is_address and not each.axes for each in monomial):
                    continue
                if not (inputs := [each.input for each in monomial if each.input]):
                    return None
                found.append(inputs[-1])
        return found

    def _address(self, place: _Place) -> Polynomial:
        return self._facts.affine.element(place.node, self._facts.scope)[0]

    def _pairs(self, held: Sequence[_Place]) -> list[tuple[_Place, _Place]]:
        """Those that must be apart."""
        pairs = product(enumerate(self._places), repeat=2)
        return [
            (one, other)
            for (first, one), (second, other) in pairs
            if first < second and (one in held or other in held) and (one.is_stored or other.is_stored)
        ]

    def _apart(self, pairs: list[tuple[_Place, _Place]]) -> Iterator[Term]:
        for (one, other), copy in product(pairs, self._copies):
            yield Support("are_apart", (self._range(one, copy), self._range(other, copy)))

    def _range(self, place: _Place, copy: int) -> Term:
        assert place.sweep
        owner = self._sharing.first_alike(place.node, copy)
        if (place, owner) not in self._addresses:
            addresses = self._ranges.addresses(place.sweep, owner)
            self._addresses[place, owner] = Let(
                OfCopy(self._names[place], owner), addresses, "const auto", at=place.node
            )
        return self._addresses[place, owner].variable

    def _tests_of(self, place: _Place, is_wide: bool) -> Iterator[Term]:
        """The multiples keep a warp's lanes from parting where only some rows are aligned."""
        for copy in self._owners(place):
            here = Syntax("&{}", (self._ranges.in_turn(place.node, copy, 0),))
            yield Syntax("{}.is_known", (self._range(place, copy),))
            if is_wide:
                yield Support(f"is_aligned<{TURNS}>", (here,))
            elif place.is_stored:
                yield Syntax("({} != &{})", (here, self._ranges.in_turn(place.node, copy, 1)))
        for node in self._multiples(place) or () if is_wide and not self._facts.caller else ():
            if not self._is_shadowed(node):
                yield Syntax(f"(unsigned({{}}) % {TURNS} == 0)", (Written(node),))

    def _is_shadowed(self, given: Expr) -> bool:
        names = {each.variable.name for each in given.walk() if isinstance(each, tree.Name)}
        return any(isinstance(each, tree.Variable) and each.name in names for each in self._facts.kernel.body.walk())

    def _owner(self, place: _Place, copy: int) -> int:
        """Copies that load the same place share a variable."""
        return copy if place.is_stored else self._sharing.first_alike(place.node, copy)

    def _owners(self, place: _Place) -> list[int]:
        return sorted({self._owner(place, copy) for copy in self._copies})

    def _throughout(self, places: list[_Place]) -> Held:
        loads, stores, stand_ins = list[Step](), list[Step](), dict[Node, Each]()
        for place in places:
            kept = Local("kept", place.node)
            for copy in self._owners(place):
                written = self._ranges.written(place.node, copy)
                loads.append(Let(OfCopy(kept, copy), written, self._auto(place), at=place.node))
                stores += [Do(Joined("=", (written, OfCopy(kept, copy))), at=place.node)] * place.is_stored
            own: Each = tuple(OfCopy(kept, self._owner(place, copy)) for copy in self._copies)
            stand_ins |= dict.fromkeys(place.nodes, own)
        return Held(loads, stand_ins, stores)

    def _by_turns(self, places: dict[_Place, bool], turn: Local) -> Held:
        loads, stores, stand_ins = list[Step](), list[Step](), dict[Node, Each]()
        for place, is_wide in places.items():
            run = Local("turns", place.node)
            for copy in self._owners(place):
                ahead, behind = (
                    tuple(self._ranges.in_turn(place.node, copy, first + each) for each in range(TURNS))
                    for first in (0, -TURNS)
                )
                load = Support(f"load_run<{TURNS}>", ahead[:1]) if is_wide else Support("run_of", ahead)
                loads.append(Let(OfCopy(run, copy), load, self._auto(place), at=place.node))
                store = Support("store_run", (OfCopy(run, copy), behind[0]))
                scattered = Support("store_run_if", (Syntax("false"), OfCopy(run, copy), *behind))
                stores += [Do(store if is_wide else scattered, at=place.node)] * place.is_stored
            owners = (OfCopy(run, self._owner(place, copy)) for copy in self._copies)
            own: Each = tuple(Syntax("{}.at[{}]", (each, turn)) for each in owners)
            stand_ins |= dict.fromkeys(place.nodes, own)
        return Held(loads, stand_ins, stores)

    def _auto(self, place: _Place) -> str:
        """Overload resolution must see what it saw before."""
        return "const auto" if self._types.of(place.node).is_const else "auto"


def _all(tests: Iterator[Term] | Sequence[Term]) -> Term:
    """With no branch between them."""
    return Joined("&", parts) if (parts := tuple(dict.fromkeys(tests))) else Syntax("true")


def _is_own_array(node: Node) -> bool:
    """It stays in registers only in a loop that is unrolled whole."""
    return (
        isinstance(node, tree.Name)
        and node.variable.type.kind is not Kind.REFERENCE
        and not node.type.is_scalar
        and not node.variable.is_parameter
    )

"""Takes the loads out of a statement that all copies run, so that they are in flight before the first store.

    together: y[i] += a * x[i];        auto x_value_0 = x[i_0];  auto x_value_1 = x[i_1];
                                       auto y_value_0 = y[i_0];  auto y_value_1 = y[i_1];
                                       y_value_0 += a * x_value_0;  y[i_0] = y_value_0;
                                       y_value_1 += a * x_value_1;  y[i_1] = y_value_1;

No load passes a store of its own copy, and none leaves the guard of an `&&`, `||` or `?:`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from clangpass.analysis import moving
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Node, Stmt, unparenthesized
from clangpass.transform.passes.interleaving import set_result
from clangpass.transform.passes.walk import Pass
from clangpass.transform.plan.steps import (
    Alone,
    Call,
    Decide,
    Divisions,
    Do,
    Let,
    Load,
    Loads,
    Plan,
    Side,
    Step,
    Store,
    Together,
)
from clangpass.transform.plan.terms import (
    Access,
    AllPass,
    Each,
    Loaded,
    Local,
    OfCopy,
    Passes,
    Support,
    Syntax,
    Values,
    Written,
    in_each,
)

Joiner = Callable[[Plan, tree.Call, Values], Call | None]
"""Plans one call that serves all copies, where the helper allows it."""


@dataclass
class _Ahead:
    """What has been done ahead of one statement."""

    may_merge: bool
    steps: list[Step] = field(default_factory=list)
    values: dict[Node, Each] = field(default_factory=dict)
    by_identity: dict[int, Each] = field(default_factory=dict)
    """Of the loads that all copies have made."""


class LoadsFirst(Pass):
    def __init__(self, plan: Plan, join: Joiner) -> None:
        super().__init__(plan)
        self._join, self._identity, self._overlaps = join, plan.facts.identities.of, plan.overlaps_loads
        self._before_side: dict[Side, Values] = {}

    def run(self) -> Plan:
        return replace(super().run(), overlaps_loads=self._overlaps)

    def _step(self, step: Step) -> Sequence[Step]:
        divisions = moving.first_divisions(self._facts, step.node) if isinstance(step, Together) else []
        return [*([Divisions(divisions)] if divisions else []), *self._with_loads_first(step)]

    def _with_loads_first(self, step: Step) -> Sequence[Step]:
        match step:
            case Together(node=tree.Declaration() as statement):
                return self._declaration(statement, step)
            case Together(node=Expr() as expression):
                return self._expression(expression, step)
            case Together(node=tree.Return(value=Expr() as value)):
                ahead = self._hoist(value, value, _Ahead(step.may_merge))
                results = (set_result(self._plan.results, each) for each in self._written(value, ahead))
                return [*ahead.steps, *(Do(each, at=value) for each in results)]
            case Decide():
                return self._decide(step)
            case Alone(side=Side() as side):
                loaded = ((node, own[step.copy]) for node, own in self._before_side[side].items())
                return [replace(step, replaced=(*step.replaced, *loaded))]
        return super()._step(step)

    def _declaration(self, statement: tree.Declaration, step: Together) -> list[Step]:
        ahead, summary = _Ahead(step.may_merge), self._effects.of(statement)
        if not moving.must_stay_whole(self._facts, statement):
            value = statement.variables[0].value if len(statement.variables) == 1 else None
            self._hoist(statement, value, ahead, step.from_here)
        self._overlaps |= bool(summary.loads) and summary.is_pure
        return [
            *ahead.steps,
            *(Alone([statement], each.copy, each.replaced) for each in self._written(statement, ahead)),
        ]

    def _expression(self, expression: Expr, step: Together) -> list[Step]:
        root, summary = unparenthesized(expression), self._effects.of(expression)
        is_store = isinstance(root, tree.Assign) and summary.effects == summary.stores == [root]
        if is_store and isinstance(root, tree.Assign) and unparenthesized(root.target) not in self._plan.held:
            return self._store(root, step)
        ahead = self._hoist(expression, root, _Ahead(step.may_merge), step.from_here)
        if isinstance(root, tree.Call) and summary.effects == [root] and (call := self._call(root, ahead)):
            return [*ahead.steps, call]
        return [*ahead.steps, *map(Do, self._written(expression, ahead))]

    def _store(self, store: tree.Assign, step: Together) -> list[Step]:
        target, value, ahead = unparenthesized(store.target), store.value, _Ahead(step.may_merge)
        kept = step.kept.each(self._count) if step.kept else None
        if kept:
            ahead.by_identity[self._identity(target)] = kept
            self._served |= {Access(target, copy): each for copy, each in enumerate(kept)}
        self._hoist(store, store, ahead)
        is_bitfield = isinstance(target, tree.Member) and target.is_bitfield
        loads_old = store.operator != "=" and not (kept or is_bitfield)
        results: list[Step] = []
        if value and self._still_loads(value) and moving.can_be_held(value) and self._text_at(value) != "{":
            result, kind = Local("result"), "const auto" if self._effects.types.of(value).is_const else "auto"
            results += (Let(OfCopy(result, each.copy), each, kind, at=value) for each in self._written(value, ahead))
            ahead.values[value] = result.each(self._count)
        old = Local("value", target).each(self._count) if loads_old else kept
        statements, places = self._written(store, ahead), self._written(target, ahead)
        values = self._written(value, ahead) if value else None
        made = Store(statements, places, store.operator, values, results, old, loads_old, step.may_merge, at=store)
        return [*ahead.steps, made]

    def _decide(self, step: Decide) -> list[Step]:
        """Where copies take a side by themselves, each first makes its first statement's loads, under its own test."""
        condition, summary = step.condition, self._effects.of(step.condition)
        ahead = self._hoist(condition, condition, _Ahead(step.may_merge))
        tests = self._written(condition, ahead)
        steps = ahead.steps
        steps += (Let(OfCopy(step.outcome, each.copy), Passes(each), "const bool", at=step.at) for each in tests)
        # The compiler would load the condition's values again after another copy's store.
        tested = (each for each in summary.movable_loads if summary.is_pure and each in ahead.values)
        known = {self._identity(each): ahead.values[each] for each in tested}
        for side in step.sides:
            own = _Ahead(False, steps)
            for load in moving.first_loads(self._facts, side.statements):
                if self._identity(load) in known:
                    own.values[load] = known[self._identity(load)]
                elif not side.is_interleaved:
                    self._overlaps = True
                    steps += self._load(load, own, [(each,) for each in side.tests])
            self._before_side[side] = own.values
        return steps

    def _hoist(self, node: Node, root: Expr | None, ahead: _Ahead, from_here: Sequence[Stmt] = ()) -> _Ahead:
        """Loads what `node` is sure to load, provided that only `root`, which runs last, has a side effect."""
        if not moving.has_no_effect_but(self._facts, node, root):
            return ahead
        self._overlaps |= bool(self._effects.of(node).loads)
        loads, forks = self._certain(node, ahead)
        certain = set(loads)
        depths = {load: sum(inner in certain for inner in load.walk()) for load in loads}
        later = moving.later_loads(self._facts, self._sharing, from_here) if loads and ahead.may_merge else []
        later = [each for each in later if each not in self._plan.held]
        for _, level in groupby(sorted(loads, key=depths.__getitem__), key=depths.__getitem__):
            ahead.steps.append(
                Loads([step for each in level for step in self._make(each, ahead)], later, ahead.may_merge)
            )
            later = []
        for fork in forks:
            self._load_under_guards(fork, [()] * self._count, ahead)
        return ahead

    def _certain(self, node: Node, ahead: _Ahead) -> tuple[list[Expr], list[Expr]]:
        """Its loads that all copies make, and the forks that may hold others."""
        loads: list[Expr] = []
        forks: list[Expr] = []
        for part in moving.independent_parts(node):
            summary = self._effects.of(part)
            loads += [*summary.movable_loads, *summary.loading_calls]
            for fork in summary.forks:
                if side := self._assumed_side(fork, ahead):
                    more_loads, more_forks = self._certain(side, ahead)
                    loads, forks = loads + more_loads, forks + more_forks
                else:
                    forks.append(fork)
        return loads, forks

    def _assumed_side(self, fork: Expr, ahead: _Ahead) -> Expr | None:
        """In `i < n ? x[i] : 0`, a thread at the edge can take the fallback."""
        condition, sides = _sides(fork)
        loading = [(side, holds) for side, holds in sides if self._effects.of(side).loads]
        if len(loading) != 1 or self._sharing.is_shared(condition) or not moving.usually_agrees(self._facts, condition):
            return None
        ((side, holds),) = loading
        if not self._assume(AllPass(condition, holds), [condition]):
            return None
        ahead.values[condition] = (Syntax(str(holds).lower()),) * self._count
        return side

    def _make(self, load: Expr, ahead: _Ahead) -> Sequence[Step]:
        """One that all copies make. A call of a helper that cannot be joined stays where it is."""
        if self._reuse(load, ahead):
            return []
        steps: Sequence[Step] = []
        if not (isinstance(load, tree.Call) and self._effects.is_helper(load)):
            steps = self._load(load, ahead)
        elif not self._sharing.is_shared(load) and (call := self._call(load, ahead)) and call.results:
            steps, ahead.values[load] = [call], call.values
        if steps:
            ahead.by_identity[self._identity(load)] = ahead.values[load]
        return steps

    def _reuse(self, load: Expr, ahead: _Ahead) -> bool:
        if known := ahead.by_identity.get(self._identity(load)):
            ahead.values[load] = known
            self._served |= {Access(load, copy): each for copy, each in enumerate(known)}
        return bool(known)

    def _load_under_guards(self, fork: Expr, guards: Sequence[Each], ahead: _Ahead) -> None:
        """Each copy loads under its own guard, but none waits for a value before all have asked."""
        condition, sides = _sides(fork)
        tested = self._effects.of(condition)
        if self._still_loads(condition) or not self._effects.types.of(condition).is_scalar:
            return
        if guards[0] and tested.loads:
            return
        for side, holds in sides:
            summary = self._effects.of(side)
            inner = [(*guards[each.copy], Passes(each, holds)) for each in self._written(condition, ahead)]
            for load in (each for each in summary.movable_loads if not self._reuse(each, ahead)):
                if load is not unparenthesized(side) and self._effects.types.of(load).is_scalar:
                    ahead.steps += self._load(load, ahead, inner)
            for each in summary.forks:
                self._load_under_guards(each, inner, ahead)

    def _load(self, load: Expr, ahead: _Ahead, guards: Sequence[Each] = ()) -> list[Load]:
        if load in self._plan.held:
            return []
        is_once = not guards and self._sharing.is_shared(load)
        places = self._written(load, ahead)[: 1 if is_once else None]
        steps = [Load(Access(load, each.copy), each, guards[each.copy] if guards else (), at=load) for each in places]
        values: Each = tuple(Loaded(steps[0 if is_once else copy].access) for copy in range(self._count))
        # A call is no lvalue.
        ahead.values[load] = (
            tuple(Support("copy_of", (each,)) for each in values) if isinstance(load, tree.Call) else values
        )
        return steps

    def _call(self, call: tree.Call, ahead: _Ahead) -> Call | None:
        joined = self._join(self._plan, call, ahead.values) if ahead.may_merge and not self._facts.cooperates else None
        self._overlaps |= bool(joined and joined.plan.overlaps_loads)
        return joined

    def _written(self, node: Node, ahead: _Ahead) -> tuple[Written, ...]:
        return in_each(node, self._count, ahead.values)

    def _still_loads(self, value: Expr) -> bool:
        summary = self._effects.of(value)
        return len(summary.loads) > len(summary.movable_loads)

    def _text_at(self, node: Node) -> str:
        return self._effects.source.text[node.start]


def _sides(fork: Expr) -> tuple[Expr, list[tuple[Expr, bool]]]:
    """Its condition, and what is evaluated if that holds or does not."""
    condition, *sides = tree.operands(fork)
    outcomes = [fork.operator == "&&"] if isinstance(fork, tree.Binary) else [True, False]
    return condition, list(zip(sides, outcomes, strict=True))

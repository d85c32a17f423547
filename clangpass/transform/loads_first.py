"""Writes one simple statement for all copies, so that their loads are in flight before the first store.

    y[i] += a * x[i];        auto x_value_0 = x[i_0];  auto x_value_1 = x[i_1];
                             auto y_value_0 = y[i_0];  auto y_value_1 = y[i_1];
                             y_value_0 += a * x_value_0;  y[i_0] = y_value_0;
                             y_value_1 += a * x_value_1;  y[i_1] = y_value_1;

No load passes a store of its own copy, and none leaves the guard of an `&&`, `||` or `?:`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Node, Stmt, Variable, unparenthesized
from clangpass.transform.accumulators import Accumulators
from clangpass.transform.clones import Clone
from clangpass.transform.code import Code
from clangpass.transform.copier import Copier
from clangpass.transform.fast_paths import FastPaths, as_bool
from clangpass.transform.form import Interleaved
from clangpass.transform.merging import Merger

_Edits = dict[int, tuple[int, str]]


@dataclass(frozen=True)
class JoinedCall:
    results: list[str]
    helper: Interleaved


Joiner = Callable[[Code, Copier, tree.Call, Sequence[_Edits]], JoinedCall | None]
"""Writes one call that serves all copies, where the helper allows it."""


class LoadsFirst:
    def __init__(self, code: Code, copier: Copier, paths: FastPaths, merger: Merger, join: Joiner | None) -> None:
        self._code, self._copier, self._paths, self._merger, self._join = code, copier, paths, merger, join
        self._sharing, self._effects = copier.sharing, copier.facts.effects
        self._copies = range(copier.count)
        self.overlaps_loads = False
        """Whether the copies of some statement load with no store between them."""
        self.helpers: list[Clone] = []
        self.accumulators = Accumulators(code, copier, paths)

    def declaration(self, statement: tree.Declaration, following: Sequence[Stmt]) -> None:
        value = statement.variables[0].value if len(statement.variables) == 1 else None
        if self._must_stay_whole(statement):
            edits_by_copy: list[_Edits] = [{}] * self._copier.count
        else:
            edits_by_copy = self.hoist(statement, value, [statement, *following])
        self.overlaps_loads |= bool(self._effects.of(statement).loads) and self._effects.of(statement).is_pure
        for copy, edits in enumerate(edits_by_copy):
            self._code.extend(self._copier.lines(statement.start, statement.end, copy, edits))

    def _must_stay_whole(self, statement: tree.Declaration) -> bool:
        """`decltype(auto)` looks at how its value is written, and `sizeof` may mention the variable itself."""
        mentions_itself = any(_mentions(each, {each}) for each in statement.variables)
        specifiers = self._effects.source.text[statement.start : statement.variables[0].name_offset]
        return mentions_itself or "decltype" in specifiers

    def expression(self, expression: Expr, from_here: Sequence[Stmt]) -> None:
        root = unparenthesized(expression)
        summary = self._effects.of(expression)
        if isinstance(root, tree.Assign) and summary.effects == summary.stores == [root]:
            self._store(root)
            return
        edits_by_copy = self.hoist(expression, root, from_here)
        if isinstance(root, tree.Call) and summary.effects == [root] and self._call(root, edits_by_copy):
            return
        for copy, edits in enumerate(edits_by_copy):
            lines = self._copier.lines(expression.start, expression.end, copy, edits)
            self._code.extend(lines[:-1])
            self._code.add(f"{lines[-1].text};", lines[-1].position)

    def result(self, value: Expr, results: str) -> None:
        position = self._effects.source.position(value.start)
        for copy, edits in enumerate(self.hoist(value, value)):
            self._code.add(f"{results}.set({copy}, {self._copier.operand(value, copy, edits)});", position)

    def hoist(self, node: Node, root: Expr | None, from_here: Sequence[Stmt] = ()) -> list[_Edits]:
        """Loads what `node` is sure to load, provided that only `root`, which runs last, has a side effect."""
        edits: list[_Edits] = [{} for _ in self._copies]
        if not self._has_no_effect_but(node, root):
            return edits
        self.overlaps_loads |= bool(self._effects.of(node).loads)
        loads, forks = self._certain(node, edits)
        known: dict[str, list[str]] = {}
        depths = {load: _depth(load, set(loads)) for load in loads}
        later = list(self._later_loads(from_here))
        for _, level in groupby(sorted(loads, key=depths.__getitem__), key=depths.__getitem__):
            alike = list(level)
            mergeable = (each for each in (*alike, *later) if not self._is_helper(each))
            self._merger.load([each for each in mergeable if not self._sharing.is_shared(each)], edits)
            later = []
            for load in alike:
                spelling = self._effects.source.spelling(load.start, load.end)
                known[spelling] = known.get(spelling) or self._load(load, edits)
                if known[spelling]:
                    _replace(edits, load, known[spelling])
        for fork in forks:
            self._load_under_guards(fork, [[] for _ in self._copies], edits, known)
        return edits

    def load_side(self, side: list[Stmt], guards: list[str], known: list[dict[str, str]]) -> list[_Edits]:
        """Makes the loads of a branch's first statement, each copy under its own guard.

        `known` are the condition's values by their spelling, which the compiler would load again after another store.
        """
        edits: list[_Edits] = [{} for _ in self._copies]
        for load in self.first_loads(side):
            spelling = self._effects.source.spelling(load.start, load.end)
            if spelling in known[0]:
                _replace(edits, load, [each[spelling] for each in known])
            elif guards:
                self.overlaps_loads = True
                _replace(edits, load, _as_values(load, self._evaluate(load, edits, guards=[[each] for each in guards])))
        return edits

    def first_loads(self, side: list[Stmt]) -> list[Expr]:
        statement = side[0] if side else None
        if statement is None or not self._is_simple(statement):
            return []
        return [each for each in self._effects.of(statement).movable_loads if self._effects.types.of(each).is_scalar]

    def values_of(self, condition: Expr, edits: _Edits) -> dict[str, str]:
        summary = self._effects.of(condition)
        loads = (
            each for each in summary.movable_loads if summary.is_pure and edits.get(each.start, (0,))[0] == each.end
        )
        return {self._effects.source.spelling(each.start, each.end): edits[each.start][1] for each in loads}

    def _is_simple(self, statement: Stmt) -> bool:
        """Whether its loads can be made ahead of it."""
        match statement:
            case tree.Declaration(variables=[first, *others]) if not self._must_stay_whole(statement):
                return self._has_no_effect_but(statement, None if others else first.value)
            case tree.ExprStmt():
                return self._has_no_effect_but(statement, statement.expression)
        return False

    def _has_no_effect_but(self, node: Node, root: Expr | None) -> bool:
        return self._effects.of(node).effects in ([], [unparenthesized(root) if root else None])

    def _certain(self, node: Node, edits: list[_Edits]) -> tuple[list[Expr], list[Expr]]:
        """Its loads that all copies make, and the forks that may hold others."""
        loads: list[Expr] = []
        forks: list[Expr] = []
        for part in self._parts(node):
            summary = self._effects.of(part)
            loads += [*summary.movable_loads, *summary.loading_calls]
            for fork in summary.forks:
                if side := self._assumed_side(fork, edits):
                    more_loads, more_forks = self._certain(side, edits)
                    loads, forks = loads + more_loads, forks + more_forks
                else:
                    forks.append(fork)
        return loads, forks

    def _parts(self, node: Node) -> list[Node]:
        """Those of `float a = x[i], b = y[i];` that do not wait for each other."""
        if isinstance(node, tree.Declaration) and len(node.variables) > 1:
            return [each for each in node.variables if not _mentions(each, set(node.variables))]
        return [node]

    def _assumed_side(self, fork: Expr, edits: list[_Edits]) -> Expr | None:
        """In `i < n ? x[i] : 0`, a thread at the edge can take the fallback."""
        condition, sides = _sides(fork)
        loading = [(side, holds) for side, holds in sides if self._effects.of(side).loads]
        is_range = self._paths.usually_agrees(condition) and not self._sharing.is_shared(condition)
        if len(loading) != 1 or not is_range or not self._paths.is_steady(condition, set()):
            return None
        ((side, holds),) = loading
        if not self._paths.assume(self._paths.all_pass(condition, holds=holds), [condition]):
            return None
        _replace(edits, condition, [str(holds).lower()] * self._copier.count)
        return side

    def _load_under_guards(
        self, fork: Expr, guards: list[list[str]], edits: list[_Edits], known: dict[str, list[str]]
    ) -> None:
        """Each copy loads under its own guard, but none waits for a value before all have asked."""
        condition, sides = _sides(fork)
        tested = self._effects.of(condition)
        if len(tested.loads) > len(tested.movable_loads) or not self._effects.types.of(condition).is_scalar:
            return
        if guards[0] and tested.loads:
            return
        for side, holds in sides:
            summary = self._effects.of(side)
            tests = [as_bool(condition, self._copier.inline(condition, copy, edits[copy])) for copy in self._copies]
            inner = [[*outer, "!" * (not holds) + test] for outer, test in zip(guards, tests, strict=True)]
            for load in summary.movable_loads:
                if names := known.get(self._effects.source.spelling(load.start, load.end)):
                    self._reuse(load, names, edits)
                elif load is not unparenthesized(side) and self._effects.types.of(load).is_scalar:
                    _replace(edits, load, _as_values(load, self._evaluate(load, edits, guards=inner)))
            for each in summary.forks:
                self._load_under_guards(each, inner, edits, known)

    def _reuse(self, load: Expr, names: list[str], edits: list[_Edits]) -> None:
        _replace(edits, load, names)
        for copy in self._copies:
            self._merger.tally.serve(load, copy, is_store=False)

    def _later_loads(self, from_here: Sequence[Stmt]) -> Iterator[Expr]:
        """Those of the next statements that could as well happen now."""
        changed: set[Variable] = set()
        for place, statement in enumerate(from_here if self._merger.is_on else ()):
            if not self._is_simple(statement):
                return
            changed |= self._paths.changed_by([statement]) if isinstance(statement, tree.Declaration) else set()
            if place and not self._sharing.is_shared(statement):
                loads = (load for part in self._parts(statement) for load in self._effects.of(part).movable_loads)
                for load in loads:
                    if all(self._paths.is_steady(each, changed) for each in tree.operands(load)):
                        yield load
            # A pointer may lead to a variable that has escaped.
            summary = self._effects.of(statement)
            if not summary.only_changes_variables or not all(
                map(self._copier.scope.is_in_sight, summary.assigned.values())
            ):
                return
            changed |= self._paths.changed_by([statement])

    def _is_helper(self, load: Expr) -> bool:
        return isinstance(load, tree.Call) and not self._effects.types.calls_intrinsic(load)

    def _load(self, load: Expr, edits: list[_Edits]) -> list[str]:
        """What stands for it in each copy, or nothing if it stays in place."""
        if isinstance(load, tree.Call) and self._is_helper(load):
            return [] if self._sharing.is_shared(load) else self._call(load, edits)
        return _as_values(load, self._evaluate(load, edits, once=self._sharing.is_shared(load)))

    def _call(self, call: tree.Call, edits: list[_Edits]) -> list[str]:
        joined = self._join(self._code, self._copier, call, edits) if self._join and self._merger.is_on else None
        if joined is None:
            return []
        helper = joined.helper
        self.overlaps_loads |= helper.overlaps_loads
        self.helpers += helper.helpers
        self._paths.requirements += helper.requirements
        self._merger.tally.add_helper(call, helper.traffic)
        self._merger.longest_run = min(self._merger.longest_run, helper.longest_run)
        return joined.results

    def _store(self, store: tree.Assign) -> None:
        target, value, reads = unparenthesized(store.target), store.value, store.operator != "="
        kept = self.accumulators.values(store)
        for load in (each for each in self._effects.of(store).loads if kept and self._is_alike(each, target)):
            self._merger.held |= {(load, copy): name for copy, name in enumerate(kept) if load is not target}
            self._reuse(load, kept, [{} for _ in self._copies])
        edits = self.hoist(store, store)
        is_bitfield = isinstance(target, tree.Member) and target.is_bitfield
        wide, wide_stores = self._merger.begin_store(target, edits, reads=reads and not kept)
        scalar = [copy for copy in self._copies if copy not in wide]
        old = kept or (self._evaluate(target, edits, copies=scalar) if reads and not is_bitfield else None)
        if value and self._still_loads(value) and self._effects.source.text[value.start] != "{" and can_be_held(value):
            _replace(edits, value, self._evaluate(value, edits, name="result"))
        position = self._effects.source.position(store.start)
        for copy in self._copies:
            operand = f" {self._copier.inline(value, copy, edits[copy])}" if value else ""
            if copy in wide and not kept:
                self._code.add(f"{wide[copy]} {store.operator}{operand};", position)
            elif old:
                self._code.add(f"{old[copy]} {store.operator}{operand};", position)
                place = wide.get(copy) or self._copier.inline(target, copy, edits[copy])
                self._code.add(f"{place} = {old[copy]};", position)
            else:
                self._code.add(f"{self._copier.inline(store, copy, edits[copy])};", position)
        for text in wide_stores:
            self._code.add(text, position)

    def _is_alike(self, one: Expr, other: Expr) -> bool:
        return self._effects.source.spelling(one.start, one.end) == self._effects.source.spelling(
            other.start, other.end
        )

    def _still_loads(self, value: Expr) -> bool:
        summary = self._effects.of(value)
        return len(summary.loads) > len(summary.movable_loads)

    def _evaluate(
        self,
        node: Expr,
        edits: list[_Edits],
        *,
        once: bool = False,
        name: str = "",
        copies: list[int] | None = None,
        guards: list[list[str]] | None = None,
    ) -> list[str]:
        """Puts the value in a new variable, and returns its name in each copy."""
        stem = self._copier.names.fresh_stem(name or f"{self._copier.first_word(node)}_value")
        # Overload resolution must see what it saw before.
        qualifier = "const " * self._effects.types.of(node).is_const
        held = self._merger.held
        for copy in [0] if once else self._copies if copies is None else copies:
            if (node, copy) not in held:
                text = self._copier.inline(node, copy, edits[copy])
                if guards:
                    text = f"::clangpass::if_live({' && '.join(guards[copy])}, [&] {{ return {text}; }})"
                self._code.add(f"{qualifier}auto {stem}_{copy} = {text};", self._effects.source.position(node.start))
        return [held.get((node, copy), f"{stem}_{0 if once else copy}") for copy in self._copies]


def _sides(fork: Expr) -> tuple[Expr, list[tuple[Expr, bool]]]:
    """Its condition, and what is evaluated if that holds or does not."""
    condition, *sides = tree.operands(fork)
    outcomes = [fork.operator == "&&"] if isinstance(fork, tree.Binary) else [True, False]
    return condition, list(zip(sides, outcomes, strict=True))


def _as_values(load: Expr, names: list[str]) -> list[str]:
    """A call is no lvalue."""
    return [f"::clangpass::copy_of({name})" for name in names] if isinstance(load, tree.Call) else names


def _mentions(node: Node, variables: set[Variable]) -> bool:
    return any(isinstance(each, tree.Name) and each.variable in variables for each in node.walk())


def _replace(edits: list[_Edits], node: Expr, names: list[str]) -> None:
    for own, name in zip(edits, names, strict=True):
        own[node.start] = (node.end, name)


def _depth(load: Expr, loads: set[Expr]) -> int:
    """How many loads its address waits for."""
    return sum(inner in loads for inner in load.walk())


def can_be_held(value: Expr) -> bool:
    """Whether `auto` gives a variable that behaves as the expression does."""
    is_implicit = any((child.start, child.end) == (value.start, value.end) for child in value.children)
    return not is_implicit and not any(
        isinstance(node, tree.InitializerList) or (isinstance(node, tree.Member) and node.is_bitfield)
        for node in value.walk()
    )

"""Keeps in a register what a loop adds up in memory. The compiler cannot, since other copies' stores come between.

    for (...) sum[i] += x[k];        bool sum_is_kept = false;  float sum_kept_0{};  ...
                                     for (...) {
                                       if (!sum_is_kept) { sum_kept_0 = sum[i_0];  ... }
                                       sum_is_kept = true;  sum_kept_0 += x[k];  sum[i_0] = sum_kept_0;  ...

Every store stays, since the loop may load the same element by another name.
"""

from clangpass.analysis import flow
from clangpass.frontend import tree
from clangpass.frontend.tree import Kind, unparenthesized
from clangpass.transform.code import Code
from clangpass.transform.copier import Copier
from clangpass.transform.fast_paths import FastPaths


class Accumulators:
    def __init__(self, code: Code, copier: Copier, paths: FastPaths) -> None:
        self._code, self._copier, self._paths = code, copier, paths
        self._effects = copier.facts.effects
        self._declared: dict[tree.Assign, tuple[str, list[str]]] = {}

    def declare_for(self, loop: tree.Loop) -> None:
        """For a loop in which all copies run every statement together."""
        store = self._only_store(loop) if self._paths.are_allowed else None
        if store is None:
            return
        word, names = self._copier.first_word(store.target), self._copier.names
        flag, stem = names.fresh(f"{word}_is_kept"), names.fresh_stem(f"{word}_kept")
        self._declared[store] = (flag, [f"{stem}_{copy}" for copy in range(self._copier.count)])
        self._code.add(f"bool {flag} = false;")
        for copy in range(self._copier.count):
            place = self._copier.inline(store.target, copy)
            self._code.add(f"decltype(::clangpass::copy_of({place})) {stem}_{copy}{{}};")

    def values(self, store: tree.Assign) -> list[str]:
        """Variables that hold what the store is about to replace, or none."""
        if store not in self._declared:
            return []
        flag, names = self._declared[store]
        with self._code.block(f"if (!{flag})", self._effects.source.position(store.start)):
            for copy, name in enumerate(names):
                self._code.add(f"{name} = {self._copier.inline(store.target, copy)};")
        self._code.add(f"{flag} = true;")
        return names

    def _only_store(self, loop: tree.Loop) -> tree.Assign | None:
        """The loop's only side effect, if it updates one number that stays where it is."""
        summary, source = self._effects.of(loop), self._effects.source
        statements = flow.inside(loop.body)
        roots = [unparenthesized(each.expression) for each in statements if isinstance(each, tree.ExprStmt)]
        match [each for each in summary.effects if each not in summary.assigned]:
            case [tree.Assign() as store] if store in summary.stores and store in roots:
                target = unparenthesized(store.target)
            case _:
                return None
        loads = {source.spelling(each.start, each.end) for each in self._effects.of(store).movable_loads}
        reads = store.operator != "=" or source.spelling(target.start, target.end) in loads
        is_number = isinstance(target, tree.Subscript) and self._effects.types.of(target).kind is Kind.NUMBER
        changing = self._paths.changed_by([loop])
        stays = all(self._paths.is_steady(each, changing) for each in tree.operands(target))
        declares_types = any(isinstance(each, tree.Declaration) and not each.variables for each in loop.walk())
        is_alone = all(map(self._copier.scope.is_in_sight, summary.assigned.values())) and not declares_types
        return store if reads and is_number and stays and is_alone else None

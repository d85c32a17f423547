"""Writes one simple statement for all copies, so that their loads are in flight before the first store.

    y[i] += a * x[i];        auto x_value_0 = x[i_0];  auto x_value_1 = x[i_1];
                             auto y_value_0 = y[i_0];  auto y_value_1 = y[i_1];
                             y_value_0 += a * x_value_0;  y[i_0] = y_value_0;
                             y_value_1 += a * x_value_1;  y[i_1] = y_value_1;

No load leaves its statement, and none that `&&`, `||` or `?:` guards is moved.
"""

import re
from dataclasses import dataclass

from clangpass.analysis.effects import Effects
from clangpass.analysis.uniformity.copies import Sharing
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Node, Variable, unparenthesized
from clangpass.transform.code import Code
from clangpass.transform.copier import Copier

_Edits = dict[int, tuple[int, str]]


@dataclass
class LoadsFirst:
    code: Code
    copier: Copier
    sharing: Sharing
    effects: Effects
    overlaps_loads: bool = False
    """Whether the copies of some statement load with no store between them."""

    def declaration(self, statement: tree.Declaration) -> None:
        value = statement.variables[0].value if len(statement.variables) == 1 else None
        if value and self._must_stay_whole(statement.variables[0], value):
            edits_by_copy: list[_Edits] = [{}] * self.copier.count
        else:
            edits_by_copy = self.hoist(statement, value)
        self.overlaps_loads |= bool(self.effects.of(statement).loads) and self.effects.of(statement).is_pure
        for copy, edits in enumerate(edits_by_copy):
            self.code.extend(self.copier.lines(statement.start, statement.end, copy, edits))

    def _must_stay_whole(self, variable: Variable, value: Expr) -> bool:
        """`decltype(auto)` looks at how its value is written, and `sizeof` may mention the variable itself."""
        mentions_itself = any(isinstance(node, tree.Name) and node.variable is variable for node in value.walk())
        return mentions_itself or "decltype" in self.effects.source.text[variable.start : variable.name_offset]

    def expression(self, expression: Expr) -> None:
        root = unparenthesized(expression)
        summary = self.effects.of(expression)
        if isinstance(root, tree.Assign) and summary.effects == summary.stores == [root]:
            self._store(root)
            return
        for copy, edits in enumerate(self.hoist(expression, root)):
            lines = self.copier.lines(expression.start, expression.end, copy, edits)
            self.code.extend(lines[:-1])
            self.code.add(f"{lines[-1].text};", lines[-1].position)

    def hoist(self, node: Node, root: Expr | None) -> list[_Edits]:
        """Loads what `node` is sure to load, provided that only `root`, which runs last, has a side effect."""
        summary = self.effects.of(node)
        edits: list[_Edits] = [{} for _ in range(self.copier.count)]
        if summary.effects not in ([], [unparenthesized(root) if root else None]):
            return edits
        self.overlaps_loads |= bool(summary.loads)
        known: dict[str, list[str]] = {}
        movable = set(summary.movable_loads)
        for load in sorted(summary.movable_loads, key=lambda each: _depth(each, movable)):
            spelling = self.effects.source.spelling(load.start, load.end)
            if spelling not in known:
                known[spelling] = self._evaluate(load, edits, once=self.sharing.is_shared(load))
            form = "decltype({0})({0})" if isinstance(load, tree.Call) else "{0}"  # a call is no lvalue
            _replace(edits, load, [form.format(name) for name in known[spelling]])
        return edits

    def _store(self, store: tree.Assign) -> None:
        edits = self.hoist(store, store)
        target, value = unparenthesized(store.target), store.value
        is_bitfield = isinstance(target, tree.Member) and target.is_bitfield
        old = self._evaluate(target, edits) if store.operator != "=" and not is_bitfield else None
        if value and self._still_loads(value) and self.effects.source.text[value.start] != "{" and can_be_held(value):
            _replace(edits, value, self._evaluate(value, edits, name="result"))
        position = self.effects.source.position(store.start)
        for copy in range(self.copier.count):
            if old:
                operand = f" {self.copier.inline(value, copy, edits[copy])}" if value else ""
                self.code.add(f"{old[copy]} {store.operator}{operand};", position)
                self.code.add(f"{self.copier.inline(target, copy, edits[copy])} = {old[copy]};", position)
            else:
                self.code.add(f"{self.copier.inline(store, copy, edits[copy])};", position)

    def _still_loads(self, value: Expr) -> bool:
        summary = self.effects.of(value)
        return len(summary.loads) > len(summary.movable_loads)

    def _evaluate(self, node: Expr, edits: list[_Edits], *, once: bool = False, name: str = "") -> list[str]:
        """Puts the value in a new variable, and returns its name in each copy."""
        source = self.effects.source
        words = (token.text for token in source.tokens(node.start, node.end) if re.match("[A-Za-z]", token.text))
        stem = self.copier.names.fresh_stem(name or f"{next(words, 'loaded')}_value")
        # Overload resolution must see what it saw before.
        is_const = self.effects.types.of(node).is_const
        for copy in range(1 if once else self.copier.count):
            text = self.copier.inline(node, copy, edits[copy])
            self.code.add(f"{'const ' if is_const else ''}auto {stem}_{copy} = {text};", source.position(node.start))
        return [f"{stem}_{0 if once else copy}" for copy in range(self.copier.count)]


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

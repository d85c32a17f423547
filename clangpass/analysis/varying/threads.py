"""Follows each variable through a kernel's statements, to tell how far threads can differ at each condition.

A verdict is about the threads that reach the expression together. Those that have returned do not count.

A load at a uniform address is uniform. Where it decides whether threads end, writable global memory is not trusted,
since a flag that other blocks set could split the block.
"""

import re
from dataclasses import dataclass, field

from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kernel, Kind, Node, Stmt, Variable, unparenthesized
from clangpass.records import spread as values
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.spread import UNIFORM, VARYING, WARP_SIZE, Spread, Value, either, mix

MAX_VISITS = 100_000
"""Of statements. Each level of loops doubles them."""
_State = dict[Variable, Value]
_INTEGER = re.compile(r"(0|[1-9][0-9]*|0[xX][0-9a-fA-F]+)[uUlL]*")
_RACING = Value(Spread.BLOCK_UNLESS_RACING)


@dataclass
class _Jumps:
    """The `break`s and `continue`s of one loop, and how far threads differ on taking them."""

    depth: int
    states: dict[str, list[_State]] = field(default_factory=lambda: {"break": [], "continue": []})
    spreads: dict[str, Spread] = field(default_factory=lambda: {"break": Spread.BLOCK, "continue": Spread.BLOCK})


class Uniformity:
    def __init__(self, kernel: Kernel, scope: Scope, reads: IndexReads, arguments: dict[Variable, Spread]) -> None:
        self._effects, self._reads = scope.effects, reads
        self._spreads: dict[Node, Spread] = {}
        self._visits = 0
        self._controls: list[Spread] = []
        self._loops: list[_Jumps] = []
        self._state: _State = {each: Value(arguments.get(each, Spread.BLOCK)) for each in kernel.function.parameters}
        self._untracked = set(scope.escaped)
        for nested in (node for node in kernel.body.walk() if isinstance(node, tree.NestedScope)):
            self._untracked.update(self._effects.of(nested).assigned.values())
        self._run(kernel.body)

    def spread(self, node: Node) -> Spread:
        """Of a condition, an argument, an assigned value, or what a simple statement computes.

        For a `return` it is that of the choice to reach it, for an `if` of the path, and for a loop of when to leave.
        """
        return self._spreads.get(node, Spread.THREAD)

    def _note(self, node: Node, spread: Spread) -> Spread:
        self._spreads[node] = max(self._spreads.get(node, Spread.BLOCK), spread)
        return self._spreads[node]

    def _run(self, statement: Stmt) -> None:
        self._visits += 1
        if self._visits > MAX_VISITS:
            raise Refused(Refusal("too-large"))
        match statement:
            case tree.Block():
                for each in statement.statements:
                    self._run(each)
            case tree.Declaration():
                self._note(statement, mix(*map(self._declare, statement.variables)).spread)
            case tree.ExprStmt():
                self._note(statement, self._evaluate(statement.expression))
            case tree.If():
                self._branch(statement)
            case tree.Loop() | tree.DoLoop():
                self._loop(statement)
            case tree.Return():
                if statement.value:
                    self._evaluate(statement.value)
                self._note(statement, max(self._controls, default=Spread.BLOCK))
            case tree.Jump(keyword="break" | "continue"):
                self._jump(statement.keyword, Spread.BLOCK)
            case _:
                self._taint(statement, Spread.THREAD)
                for jump in (node for node in statement.walk_own() if isinstance(node, tree.Jump)):
                    self._jump("continue" if jump.keyword == "continue" else "break", Spread.THREAD)

    def _jump(self, keyword: str, spread: Spread) -> None:
        if self._loops:
            jumps = self._loops[-1]
            jumps.states[keyword].append(dict(self._state))
            jumps.spreads[keyword] = max(jumps.spreads[keyword], spread, *self._controls[jumps.depth :])

    def _branch(self, guard: tree.If) -> None:
        spread = self._evaluate(guard.condition)
        if guard.is_constexpr:
            spread = self._spreads[guard.condition] = Spread.BLOCK
        self._note(guard, spread)
        before = dict(self._state)
        self._controls.append(spread)
        self._run(guard.then)
        after_then, self._state = self._state, before
        if guard.otherwise:
            self._run(guard.otherwise)
        self._controls.pop()
        self._merge([after_then])
        for side in guard.children[1:]:
            self._taint(side, spread)

    def _loop(self, loop: tree.Loop | tree.DoLoop) -> None:
        if isinstance(loop, tree.Loop) and loop.init:
            self._run(loop.init)
        step = loop.step if isinstance(loop, tree.Loop) else None
        jumps = _Jumps(len(self._controls) + 1)
        self._loops.append(jumps)
        leaving, head = Spread.BLOCK, None
        while head != (dict(self._state), leaving):
            head = (dict(self._state), leaving)
            if isinstance(loop, tree.Loop):
                leaving = max(leaving, self._test(loop, jumps))
            self._controls.append(leaving)
            self._run(loop.body)
            self._controls.pop()
            self._merge(jumps.states["continue"])
            self._taint(loop.body, jumps.spreads["continue"])
            if step:
                self._evaluate(step)
            if isinstance(loop, tree.DoLoop):
                leaving = max(leaving, self._test(loop, jumps))
            if jumps.states["break"]:
                leaving = max(leaving, *jumps.spreads.values())
            self._merge([head[0]])
        self._loops.pop()
        self._merge(jumps.states["break"])
        self._taint(loop, self._note(loop, leaving))

    def _test(self, loop: tree.Loop | tree.DoLoop, jumps: _Jumps) -> Spread:
        spread = self._evaluate(loop.condition) if loop.condition else Spread.BLOCK
        jumps.states["break"].append(dict(self._state))
        return spread

    def _merge(self, others: list[_State]) -> None:
        for other in others:
            for variable, value in other.items():
                self._state[variable] = either(self._state.get(variable, value), value)

    def _taint(self, node: Node, spread: Spread) -> None:
        """Whatever `node` assigns now depends on whether a thread ran it."""
        for variable in self._effects.of(node).assigned.values() if spread > Spread.BLOCK else ():
            self._weaken(variable, Value(spread))

    def _weaken(self, variable: Variable, value: Value) -> None:
        self._state[variable] = mix(self._state.get(variable, UNIFORM), value)

    def _declare(self, variable: Variable) -> Value:
        value = self._value(variable.value) if variable.value else UNIFORM
        if variable.value:
            self._note_arguments(variable.value)
            self._taint_nested(variable.value, value)
        is_understood = variable not in self._effects.of(variable).effects or variable.is_shared
        self._state[variable] = self._held(variable, value if is_understood else VARYING)
        return self._state[variable]

    def _evaluate(self, expression: Expr) -> Spread:
        root = unparenthesized(expression)
        if isinstance(root, tree.Binary) and root.operator == ",":
            self._evaluate(root.left)
            return self._note(expression, max(self.spread(root.left), self._evaluate(root.right)))
        self._note_arguments(root)
        if isinstance(root, tree.Assign) and root.value:
            self._note(root.value, self._value(root.value).spread)
        value = self._value(root)
        assigned = self._effects.of(expression).assigned
        if isinstance(root, tree.Assign) and list(assigned) == [root] and isinstance(root.target, tree.Name):
            self._state[assigned[root]] = self._held(root.target, value)
        else:
            self._taint_nested(expression, value)
        return self._note(expression, value.spread)

    def _note_arguments(self, expression: Expr) -> None:
        changes_midway = any(node is not expression for node in self._effects.of(expression).assigned)
        for call in (node for node in expression.walk_own() if isinstance(node, tree.Call)):
            for argument in call.arguments:
                self._note(argument, Spread.THREAD if changes_midway else self._value(argument).spread)

    def _taint_nested(self, expression: Expr, value: Value) -> None:
        for variable in self._effects.of(expression).assigned.values():
            self._weaken(variable, value)

    def _held(self, holder: Expr | Variable, value: Value) -> Value:
        """Other types may lose the lane's bits."""
        return value if self._effects.types.of(holder).is_wide_integer else mix(value)

    def _value(self, node: Node) -> Value:
        if not isinstance(node, Expr) or node.type.is_volatile or node in self._effects.of(node).effects:
            return self._value_of_effect(node)
        match node:
            case tree.Literal():
                number = _INTEGER.fullmatch(self._effects.source.text[node.start : node.end])
                return values.constant(int(number[1], 0)) if number else UNIFORM
            case tree.Name() if node.variable not in self._untracked:
                value = self._state.get(node.variable, VARYING)
            case tree.Member(base=tree.Builtin(name=name)):
                return values.builtin(name, node.name)
            case tree.Builtin():
                return values.builtin(node.name, None)
            case tree.Global():
                value = values.constant(WARP_SIZE) if node.name == "warpSize" else UNIFORM
            case tree.Parenthesized() | tree.Cast():
                return self._held(node, self._value(node.operand))
            case tree.Binary():
                return self._operate(node.operator, node.left, node.right)
            case tree.Call() | tree.GroupQuery():
                parts = node.children if isinstance(node, tree.Call) else []
                reads = (values.builtin(name, None) for name in self._reads.of_node(node))
                value = mix(*map(self._value, parts), *reads)
            case tree.Unary() | tree.Conditional() | tree.Subscript() | tree.Member() | tree.InitializerList():
                value = mix(*map(self._value, node.children))
            case _:
                return VARYING
        return mix(value, _RACING) if node in self._effects.of(node).loads and _may_change(node) else value

    def _value_of_effect(self, node: Node) -> Value:
        if isinstance(node, tree.Barrier):
            return UNIFORM if not self._effects.of(node).assigned else VARYING
        if not isinstance(node, tree.Assign) or node not in self._effects.of(node).assigned:
            return VARYING
        if not isinstance(node.target, tree.Name) or not node.value:
            return mix(*map(self._value, node.children))
        if node.operator == "=":
            return self._held(node.target, self._value(node.value))
        return self._operate(node.operator[:-1], node.target, node.value)

    def _operate(self, operator: str, left: Expr, right: Expr) -> Value:
        operands = (self._value(left), self._value(right))
        are_integers = all(self._effects.types.of(each).is_wide_integer for each in (left, right))
        return values.operate(operator, *operands) if are_integers else mix(*operands)


def _may_change(load: Expr) -> bool:
    """Whether another block could write there. Shared memory is this block's alone."""
    while isinstance(load, tree.Subscript | tree.Member) and load.base and not load.type.is_const:
        if load.base.type.kind is Kind.POINTER:
            return True
        load = unparenthesized(load.base)
    is_shared = load.variable.is_shared if isinstance(load, tree.Name) else getattr(load, "is_shared", False)
    return not load.type.is_const and not is_shared

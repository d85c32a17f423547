"""Spots threads that may hand each other data through one array with no barrier between.

    float left = a[i - 1];  a[i] = left;

That is a race, but within a warp it works today, and coarsening would end that. The search follows the statements, and
carries along the accesses made since the last barrier.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from clangpass.analysis.addresses.ownership import Ownership
from clangpass.analysis.addresses.scope import Scope
from clangpass.analysis.array_accesses import Access, Array, ArrayAccesses, is_local_shared
from clangpass.analysis.effects import Effects
from clangpass.analysis.private_arrays import gets_only_own_arrays
from clangpass.analysis.reduction_steps import ReductionSteps
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Function, Kernel, Node, Variable, unparenthesized
from clangpass.records.limits import Limits
from clangpass.records.refusals import Refusal, Refused

_WARP_BARRIERS = ("__syncwarp", "sync")
_LONGEST_QUOTE = 40
_MOST_BLAMES = 8
"""Each costs a proof that fails."""


class Exchange(NamedTuple):
    refusal: Refusal | None
    limits: Limits = frozenset()
    """There is none only in launches within these."""


def find_exchange(kernel: Kernel, scope: Scope) -> Exchange:
    search = _Search(kernel, scope)
    try:
        for function in _own_functions(kernel):
            if function is kernel.function or not gets_only_own_arrays(kernel, function):
                search.run(_Frame((function,)), frozenset())
    except Refused as refused:
        return Exchange(refused.refusal)
    return Exchange(search.refusal) if search.refusal else Exchange(None, search.limits)


def updates_in_place(kernel: Kernel, effects: Effects) -> bool:
    """Whether it loads from an array that it stores to, other than its own shared ones."""
    for body in (function.body for function in _own_functions(kernel) if function.body):
        accesses = ArrayAccesses(effects, body).all
        stored = {array for each in accesses if each.writes for array in each.arrays if not is_local_shared(array)}
        if any(each.reads and each.arrays & stored for each in accesses):
            return True
    return False


def _own_functions(kernel: Kernel) -> list[Function]:
    return [each for each in kernel.function.reachable if each.body and not kernel.source.in_library(each.offset)]


@dataclass(eq=False)
class _Frame:
    """One call of a function."""

    stack: tuple[Function, ...]
    arguments: Mapping[Array, frozenset[Array]] = field(default_factory=dict)
    """The caller's arrays that each parameter stands for."""
    callees: dict[tuple[Node, Function], "_Frame"] = field(default_factory=dict)
    jumps: list["_Pending"] = field(default_factory=list)
    """What was pending at each `return`, `break` and `continue`."""


class _Made(NamedTuple):
    array: Array
    access: Access
    frame: _Frame
    guards: tuple[tree.If, ...]
    """Those whose branch has not been left since."""


_Pending = frozenset[_Made]


class _Body:
    """What the search needs to know of one function."""

    def __init__(self, effects: Effects, function: Function) -> None:
        assert function.body is not None
        self.root = function.body
        self.accesses = ArrayAccesses(effects, function.body)
        self.steps = ReductionSteps(effects.source, self.accesses)
        self.at: dict[Node, list[Access]] = defaultdict(list)
        for access in self.accesses.all:
            self.at[access.at].append(access)
        nodes = self.accesses.nodes
        self.branches = [each for node in nodes if isinstance(node, tree.If) for each in node.children[1:]]
        self.has_goto = any(isinstance(node, tree.Jump) and node.keyword == "goto" for node in nodes)
        in_reach = function.nodes_in_reach
        self.has_barrier = any(isinstance(node, tree.Barrier) for node in in_reach)
        self.has_shared = any(isinstance(node, Variable | tree.Global) and node.is_shared for node in in_reach)


class _Search:
    """Raises `Refused`."""

    def __init__(self, kernel: Kernel, scope: Scope) -> None:
        self._kernel, self._scope = kernel, scope
        self._source, self._spelled = kernel.source, functools.cache(kernel.source.spelling)
        self._bodies = {function: _Body(scope.effects, function) for function in _own_functions(kernel)}
        self.limits: Limits = frozenset()
        self.refusal: Refusal | None = None
        self._blames = 0

    @functools.cached_property
    def _ownership(self) -> Ownership:
        return Ownership(self._kernel, self._scope)

    def run(self, frame: _Frame, pending: _Pending) -> _Pending:
        body = self._bodies[frame.stack[-1]]
        if body.has_goto:
            return self._unordered(body.root, frame, (), pending)
        frame.jumps.clear()
        return self._statement(body.root, frame, (), pending).union(*frame.jumps)

    def _statement(self, node: Node, frame: _Frame, guards: tuple[tree.If, ...], pending: _Pending) -> _Pending:
        match node:
            case tree.Block():
                for statement in node.statements:
                    pending = self._statement(statement, frame, guards, pending)
                return pending
            case tree.If():
                for part in (each for each in node.children if each not in (node.then, node.otherwise)):
                    pending = self._evaluate(part, frame, guards, pending)
                taken = self._statement(node.then, frame, (*guards, node), pending)
                pending |= {each._replace(guards=guards) if node in each.guards else each for each in taken}
                # Some lanes of a warp may have taken the other branch first.
                return self._statement(node.otherwise, frame, guards, pending) if node.otherwise else pending
            case tree.Loop() | tree.DoLoop():
                return self._loop(node, frame, guards, pending)
            case tree.ExprStmt() if self._is_barrier(node.expression):
                return frozenset()
            case tree.Return() | tree.Jump():
                pending = self._evaluate(node, frame, guards, pending)
                frame.jumps.append(frozenset(each._replace(guards=()) for each in pending))
                return pending
            case tree.OtherStmt():
                return self._unordered(node, frame, guards, pending)
        return self._evaluate(node, frame, guards, pending)

    def _loop(
        self, loop: tree.Loop | tree.DoLoop, frame: _Frame, guards: tuple[tree.If, ...], pending: _Pending
    ) -> _Pending:
        parts: list[Node | None] = [loop.body, loop.condition]
        if isinstance(loop, tree.Loop):
            for part in filter(None, (loop.init, loop.condition)):
                pending = self._statement(part, frame, guards, pending)
            parts.insert(1, loop.step)
        after = pending if isinstance(loop, tree.Loop) else frozenset()
        # The second trip meets what the first left pending.
        for _ in range(2):
            earlier_jumps = len(frame.jumps)
            for part in filter(None, parts):
                pending = self._statement(part, frame, guards, pending).union(*frame.jumps[earlier_jumps:])
            after |= pending
        return after

    def _unordered(self, node: Node, frame: _Frame, guards: tuple[tree.If, ...], pending: _Pending) -> _Pending:
        """Where the flow is not followed, no barrier counts."""
        return pending | self._evaluate(node, frame, guards, pending, is_certain=False)

    def _evaluate(
        self, root: Node, frame: _Frame, guards: tuple[tree.If, ...], pending: _Pending, *, is_certain: bool = True
    ) -> _Pending:
        body, nodes = self._bodies[frame.stack[-1]], list(root.walk())
        calls = [(node, callee) for node in nodes for callee in self._followed(node, frame)]
        with_barriers = {call for call, callee in calls if self._bodies[callee].has_barrier}
        accesses = [
            each for node in nodes for each in body.at[node] if not (each.is_argument and node in with_barriers)
        ]
        made = [
            _Made(array, each, frame, guards) for each in accesses for array in _named_by_caller(frame, each.arrays)
        ]
        pending = self._add(made, pending)
        is_certain = is_certain and len(calls) == 1 and not any(map(_is_choice, nodes))
        for call, callee in calls:
            after = self.run(self._frame_of(call, callee, frame), pending)
            pending = self._add(made, after if is_certain else pending | after)
        return pending

    def _followed(self, node: Node, frame: _Frame) -> Iterator[Function]:
        """Other helpers reach an array only through their arguments, and are searched by themselves."""
        for callee in node.callees if isinstance(node, tree.Call) else ():
            body = self._bodies.get(callee)
            if body and (body.has_barrier or body.has_shared) and callee not in frame.stack:
                yield callee

    def _frame_of(self, call: Node, callee: Function, caller: _Frame) -> _Frame:
        assert isinstance(call, tree.Call)
        if (call, callee) not in caller.callees:
            accesses, has_barrier = self._bodies[caller.stack[-1]].accesses, self._bodies[callee].has_barrier
            arguments: dict[Array, frozenset[Array]] = {
                parameter: _named_by_caller(caller, accesses.arrays(argument)) if has_barrier else frozenset()
                for parameter, argument in zip(callee.parameters, call.arguments, strict=False)
            }
            caller.callees[call, callee] = _Frame((*caller.stack, callee), arguments)
        return caller.callees[call, callee]

    def _is_barrier(self, expression: Expr) -> bool:
        node = unparenthesized(expression)
        if isinstance(node, tree.Call) and node.callees:
            return all(each.name in _WARP_BARRIERS and self._source.in_toolkit(each.offset) for each in node.callees)
        return isinstance(node, tree.Barrier) and node.predicate is None

    def _add(self, made: list[_Made], pending: _Pending) -> _Pending:
        pending = pending.union(made)
        stores = [each for each in pending if each.access.writes]
        for new in made:
            pairs = [(store, new) for store in stores if new.access.reads]
            pairs += [(new, load) for load in (pending if new.access.writes else ()) if load.access.reads]
            suspects = (each for each in pairs if each[0].array == each[1].array and self._is_foreign(*each))
            foreign = [load.access.place for store, load in suspects if not self._is_proved_apart(store, load)]
            if foreign:
                self._blame(max(foreign, key=lambda each: each.start))
        return pending

    def _blame(self, load: Expr) -> None:
        """A respelt kernel's text is not the user's."""
        text = " ".join(self._source.text[load.start : load.end].split())
        is_quoted = not self._kernel.respelling and len(text) <= _LONGEST_QUOTE and text.isascii() and "#" not in text
        first = self.refusal or Refusal("lanes-may-exchange", text if is_quoted else "")
        self.refusal = first.at([*first.places, self._source.position(load.start)])
        self._blames += 1
        if self._blames == _MOST_BLAMES:
            raise Refused(self.refusal)

    def _is_proved_apart(self, store: _Made, load: _Made) -> bool:
        is_plain = not any(each.access.is_argument or each.access.is_atomic for each in (store, load))
        is_in_kernel = store.frame.stack == load.frame.stack == (self._kernel.function,)
        if not (is_plain and is_in_kernel) or self._bodies[self._kernel.function].has_goto:
            return False
        limits = self._ownership.limits_for(
            store.access.place, load.access.place, is_shared=is_local_shared(store.array)
        )
        self.limits |= limits or frozenset()
        return limits is not None

    def _is_foreign(self, store: _Made, load: _Made) -> bool:
        """Whether the load may read what another thread stores."""
        if store.access.is_atomic and load.access.is_atomic:
            return False
        if store.frame is not load.frame:
            return True
        body, stored, loaded = self._bodies[load.frame.stack[-1]], store.access.place, load.access.place
        if self._spelled(stored.start, stored.end) != self._spelled(loaded.start, loaded.end):
            return not any(body.steps.are_apart(each, stored, loaded) for each in store.guards if each in load.guards)
        first, last = sorted((stored.start, loaded.start))
        indices = {node.variable for each in (stored, loaded) for node in each.walk() if isinstance(node, tree.Name)}
        assigned = body.accesses.summary.assigned.items()
        moves = any(first < node.start < last and index in indices for node, index in assigned)
        # Only the threads that took a branch have stored, yet all load.
        is_handed_on = any(each.start <= stored.start < each.end <= loaded.start for each in body.branches)
        return moves or is_handed_on


def _named_by_caller(frame: _Frame, arrays: frozenset[Array]) -> frozenset[Array]:
    return frozenset(each for array in arrays for each in frame.arguments.get(array, (array,)))


def _is_choice(node: Node) -> bool:
    is_logical = isinstance(node, tree.Binary) and node.operator in ("&&", "||")
    return is_logical or isinstance(node, tree.Conditional | tree.NestedScope)

"""Splits a kernel at its barriers, into steps that the whole block takes together.

A barrier must stand under control that is the same for the whole block. The one exception is a thread that goes to
the kernel's end with no further barrier: a GPU does not wait for it, so a twin marks its copy as no longer live.
"""

from dataclasses import dataclass

from clangpass.analysis import flow
from clangpass.analysis.facts import Facts
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, Stmt, unparenthesized
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.spread import Spread


@dataclass(frozen=True)
class Private:
    """Statements with no barrier. Each of `exits` ends its thread, and each of `skips` these statements."""

    statements: list[Stmt]
    exits: tuple[Node, ...] = ()
    skips: tuple[Node, ...] = ()


@dataclass(frozen=True)
class Finish:
    """Statements with no barrier, after which the kernel ends."""

    statements: list[Stmt]


@dataclass(frozen=True)
class Joint:
    """A barrier, a declaration of shared memory, or a jump that the whole block takes."""

    statement: Stmt


@dataclass(frozen=True)
class Meeting:
    """A statement that uses the result of a vote, or of a helper that has barriers."""

    statement: Stmt
    meeting: tree.Barrier | tree.Call


@dataclass(frozen=True)
class Scope:
    steps: list["Step"]


@dataclass(frozen=True)
class Branch:
    guard: tree.If
    then: list["Step"]
    otherwise: list["Step"]


@dataclass(frozen=True)
class Parting:
    """Threads whose condition is not `stays_if` run `leaving`, and end."""

    condition: Expr
    stays_if: bool
    leaving: list[Stmt]


@dataclass(frozen=True)
class Cycle:
    loop: tree.Loop | tree.DoLoop
    body: list["Step"]
    parts_threads: bool
    """Whether a thread ends when its own condition fails."""
    loses_threads: bool


Step = Private | Finish | Joint | Meeting | Scope | Branch | Parting | Cycle


@dataclass(frozen=True)
class Phases:
    steps: list[Step]
    loses_threads: bool
    result: Expr | None = None
    """What a helper returns after its steps."""


@dataclass(frozen=True)
class _Place:
    is_last: bool
    """Whether the kernel ends after these statements."""
    ends_iteration: bool = False
    break_ends_kernel: bool = False


def split_at_barriers(facts: Facts) -> Phases:
    splitter = _Splitter(facts)
    steps = splitter.steps(facts.kernel.body.statements, _Place(is_last=True))
    return Phases(steps, splitter.departures > 0)


def split_helper(facts: Facts) -> Phases:
    """A thread that returns from a helper goes on, so none may do so before a barrier."""
    splitter, statements = _Splitter(facts), facts.kernel.body.statements
    result = flow.final_result(facts.kernel.body)
    steps = splitter.steps(statements[:-1] if result else statements, _Place(is_last=not result))
    if splitter.departures:
        raise Refused(Refusal("divergent-barrier", f"in '{facts.kernel.name}'"))
    return Phases(steps, False, result)


def leaves_before_barrier(facts: Facts, spread: Spread) -> bool:
    """Whether threads that differ by `spread` may end while others go on to a barrier."""
    body, uniformity = facts.kernel.body, facts.uniformity
    barriers = [node for node in body.walk_own() if facts.leads_to_barrier(node)]
    loops = [node for node in body.walk_own() if isinstance(node, tree.Loop | tree.DoLoop)]
    for node in body.walk_own():
        if isinstance(node, tree.Return) and uniformity.spread(node) is spread:
            start = min([node.start, *(loop.start for loop in loops if loop.start < node.start < loop.end)])
            if any(barrier.start >= start for barrier in barriers):
                return True
        elif isinstance(node, tree.If | tree.Loop | tree.DoLoop) and uniformity.spread(node) is spread:
            has_barrier = any(node.start < barrier.start < node.end for barrier in barriers)
            if has_barrier and (spread > Spread.BLOCK_UNLESS_RACING or _is_last(node, body)):
                return True
    return False


def _is_last(node: Node, body: tree.Block) -> bool:
    later = (each for each in body.walk_own() if each.start >= node.end)
    return all(isinstance(each, tree.Return) or flow.is_empty(each) for each in later)


def meeting_in(facts: Facts, expression: Expr) -> tree.Barrier | tree.Call:
    """Its one vote, or call that leads to a barrier. That must always happen, and before the rest does anything."""
    node = unparenthesized(expression)
    parts = tree.operands(node)
    joint = [each for each in parts if facts.is_joint(each)]
    has_result = not isinstance(node, tree.Barrier) or node.vote
    if isinstance(node, tree.Call | tree.Barrier) and has_result and not joint and not _makes_temporary(facts, node):
        return node
    if len(joint) == 1 and isinstance(node, tree.Unary | tree.Binary | tree.Cast | tree.Conditional):
        earlier = parts[: parts.index(joint[0])]
        is_sequenced = isinstance(node, tree.Conditional) or getattr(node, "operator", "") in ("&&", "||", ",")
        if not (earlier and is_sequenced) and all(_can_wait(facts, each, joint[0]) for each in earlier):
            return meeting_in(facts, joint[0])
    raise Refused(Refusal("barrier", "", facts.kernel.source.position(node.start)))


def _makes_temporary(facts: Facts, meeting: Expr) -> bool:
    """It would be destroyed before the rest of its statement has run."""
    types = facts.effects.types
    inner = (each for part in meeting.children for each in part.walk_own() if isinstance(each, Expr))
    made = (each for each in inner if not isinstance(each, tree.Name | tree.Member | tree.Subscript | tree.Global))
    if any(types.of(each).kind is Kind.OPAQUE and not each.type.group for each in made):
        return True
    callees, arguments = (meeting.callees, meeting.arguments) if isinstance(meeting, tree.Call) else ([], [])
    pairs = (pair for callee in callees for pair in zip(callee.parameters, arguments, strict=False))
    return any(
        parameter.type.kind is Kind.REFERENCE
        and parameter.type.innermost.kind is Kind.OPAQUE
        and types.of(argument).innermost.kind is not Kind.OPAQUE
        for parameter, argument in pairs
    )


def _can_wait(facts: Facts, operand: Expr, meeting: Expr) -> bool:
    own, other = facts.effects.of(operand), facts.effects.of(meeting)
    changing = {*other.assigned.values(), *facts.effects.of(facts.kernel.body).escaped}
    is_stable = not any(isinstance(each, tree.Name) and each.variable in changing for each in operand.walk())
    return own.is_pure and not own.loads and is_stable


class _Splitter:
    def __init__(self, facts: Facts) -> None:
        self._facts, self._uniformity = facts, facts.uniformity
        self._is_joint = facts.is_joint
        self.departures = 0

    def steps(self, statements: list[Stmt], place: _Place) -> list[Step]:
        running = [each for each in flow.before_return(statements) if not flow.is_empty(each)]
        if flow.before_return(statements) != statements:
            place = _Place(True, False, place.break_ends_kernel)
        steps: list[Step] = []
        for index, statement in enumerate(running):
            rest = running[index + 1 :]
            if not any(map(self._is_joint, running[index:])):
                jumps = [jump for each in running[index:] for jump in flow.loop_jumps(each)]
                if place.is_last and not jumps:
                    return [*steps, Finish(running[index:])]
                if place.ends_iteration and self._skips_rest(statement, jumps):
                    return [*steps, self._private(running[index:], [], jumps)]
            if place.is_last and isinstance(statement, tree.If) and (parted := self._part(statement, rest, place)):
                return [*steps, *parted]
            inner = place if not rest else _Place(False, False, place.break_ends_kernel)
            steps.append(self._step(statement, inner))
        return [*steps, Finish([])] if place.is_last else steps

    def _skips_rest(self, statement: Stmt, jumps: list[tree.Jump]) -> bool:
        return bool(flow.loop_jumps(statement)) and all(jump.keyword == "continue" for jump in jumps)

    def _private(self, statements: list[Stmt], exits: list[tree.Jump], skips: list[tree.Jump]) -> Private:
        returns = [node for each in statements for node in each.walk_own() if isinstance(node, tree.Return)]
        self.departures += len(returns) + len(exits)
        return Private(statements, (*returns, *exits), tuple(skips))

    def _part(self, guard: tree.If, rest: list[Stmt], place: _Place) -> list[Step] | None:
        if (
            not self._is_joint(guard)
            or self._uniformity.spread(guard) is Spread.BLOCK
            or self._is_joint(guard.condition)
        ):
            return None
        sides = flow.branches(guard, rest)
        for stays_if, staying, leaving in ((True, *sides), (False, *sides[::-1])) if sides else ():
            if not any(self._is_joint(each) or flow.loop_jumps(each) for each in leaving):
                self._check_header(guard.condition)
                self.departures += 1
                return [Parting(guard.condition, stays_if, leaving), Scope(self.steps(staying, place))]
        return None

    def _step(self, statement: Stmt, place: _Place) -> Step:
        has_meeting, jumps = self._is_joint(statement), flow.loop_jumps(statement)
        spread = self._uniformity.spread(statement)
        match statement:
            case tree.Jump():
                return Joint(statement)
            case tree.Block() if has_meeting or jumps or flow.returns(statement):
                return Scope(self.steps(statement.statements, place))
            case tree.If() if self._is_taken_by_block(statement, spread, place):
                self._check_header(statement.condition)
                sides = (self.steps(flow.inside(side), place) for side in (statement.then, statement.otherwise))
                return Branch(statement, *sides)
            case tree.Loop() | tree.DoLoop() if has_meeting:
                return self._cycle(statement, place)
        if has_meeting and not isinstance(statement, tree.If):
            return self._simple(statement)
        if has_meeting or any(jump.keyword != "break" or not place.break_ends_kernel for jump in jumps):
            raise self._refused("divergent-barrier", statement)
        return self._private([statement], jumps, [])

    def _is_taken_by_block(self, guard: tree.If, spread: Spread, place: _Place) -> bool:
        jumps = flow.loop_jumps(guard)
        ends_threads = place.break_ends_kernel and all(jump.keyword == "break" for jump in jumps)
        if self._is_joint(guard) or (jumps and not ends_threads):
            return spread <= Spread.BLOCK_UNLESS_RACING
        return spread is Spread.BLOCK and (bool(jumps) or flow.returns(guard))

    def _cycle(self, loop: tree.Loop | tree.DoLoop, place: _Place) -> Cycle:
        spread = self._uniformity.spread(loop.condition) if loop.condition else Spread.BLOCK
        parts_threads = (
            place.is_last and spread > Spread.BLOCK and not (loop.condition and self._is_joint(loop.condition))
        )
        if not parts_threads and spread > Spread.BLOCK_UNLESS_RACING:
            raise self._refused("divergent-barrier", loop)
        for part in (each for each in loop.children if each is not loop.body):
            if part is loop.condition:
                self._check_header(loop.condition)
            elif self._is_joint(part):
                raise self._refused("barrier", part)
        before = self.departures
        self.departures += parts_threads
        body = self.steps(flow.inside(loop.body), _Place(False, True, place.is_last))
        return Cycle(loop, body, parts_threads, self.departures > before)

    def _simple(self, statement: Stmt) -> Step:
        value: Expr | None = None
        match statement:
            case tree.Declaration() if all(each.is_shared for each in statement.variables):
                return Joint(statement)
            case tree.ExprStmt(expression=tree.Barrier(vote="")):
                return Joint(statement)
            case tree.ExprStmt(expression=tree.Assign() as assignment) if not self._is_joint(assignment.target):
                value = assignment.value
            case tree.ExprStmt():
                value = statement.expression
            case tree.Declaration(variables=[first, *others]) if not any(map(self._is_joint, others)):
                value = first.value
        if value is None:
            raise self._refused("barrier", statement)
        return Meeting(statement, meeting_in(self._facts, value))

    def _check_header(self, condition: Expr) -> None:
        if self._is_joint(condition):
            meeting_in(self._facts, condition)

    def _refused(self, code: str, node: Node) -> Refused:
        return Refused(Refusal(code, "", self._facts.kernel.source.position(node.start)))

"""The interleaved form: decides which statements run once, which for all copies together, and which copy by copy.

    int i = blockIdx.x * 256 + threadIdx.x;        together: int i = blockIdx.x * 256 + threadIdx.x;
    if (i < n) {                                   if (all pass i < n) {
      float scale = s[0];                            once: float scale = s[0];
      y[i] = scale * x[i];                           together: y[i] = scale * x[i];
    }                                                return;
                                                   }

Steps that fall off the end have changed nothing, and the twin starts over in the sequential form.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from clangpass.analysis import flow
from clangpass.analysis.facts import Facts
from clangpass.analysis.moving import first_loads, usually_agrees
from clangpass.analysis.varying.copies import Sharing
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Node, Stmt
from clangpass.records.spread import Spread
from clangpass.transform.plan.steps import (
    Alone,
    Block,
    Decide,
    Do,
    Guard,
    Label,
    Remainder,
    SharedLoop,
    Side,
    Step,
    Together,
)
from clangpass.transform.plan.terms import AllPass, Argument, Local, Not, Syntax, Term, Written

MAX_BYTES = 250_000
"""Of the kernel's text, over all the times that a plan repeats it."""


class TooLarge(Exception):
    pass


class Interleaver:
    """It takes variables from those that `sharing` has as shared, so its steps hold only if it has taken none."""

    def __init__(self, facts: Facts, sharing: Sharing, results: Local, *, has_runs: bool = False) -> None:
        self._facts, self._effects, self._sharing, self._results = facts, facts.effects, sharing, results
        self._copies, self._has_runs, self._bytes = range(sharing.count), has_runs, 0
        self._exits: set[Node] = {node for node in facts.kernel.body.walk_own() if isinstance(node, tree.Return)}
        """What ends the statements at hand: `return`, or in a shared loop `continue`."""
        # One copy's pointer must not reach the elements of another's that is restricted.
        self._may_merge = not any(each.type.is_restrict for each in sharing.per_copy)
        self.assumes_whole_warps = self.shares_loads = False

    def steps(self) -> list[Step]:
        return self._until_return(self._facts.kernel.body.statements)

    def _until_return(self, statements: list[Stmt]) -> list[Step]:
        """Statements after which the kernel ends, with the guards at their start left to the sequential form."""
        statements = flow.before_return(statements, self._exits)
        steps: list[Step] = []
        done = Do(Syntax("return true" if self._facts.caller else "return"))
        for index, statement in enumerate(statements):
            rest = statements[index + 1 :]
            sides = flow.branches(statement, rest, self._exits) if isinstance(statement, tree.If) else None
            if isinstance(statement, tree.If) and sides and not all(sides) and self._is_opening_guard(statement):
                with self._under(statement.condition):
                    inner = self._until_return(sides[0] or sides[1])
                tests = (AllPass(statement.condition, not sides[1]),)
                return [*steps, Guard(inner, "if", tests, at=statement, is_opening=True)]
            if isinstance(statement, tree.Block) and not rest:
                return [*steps, Block(self._until_return(statement.statements), is_opening=True)]
            if flow.returns(statement) or not self._is_free(statement):
                covered = statements[index:]
                return [*steps, Guard([*self._statements(covered), done], "if", covers=covered, at=statement)]
            steps += self._statement(statement)
        return [*steps, done]

    @contextmanager
    def _under(self, condition: Expr) -> Iterator[None]:
        """Adjacent copies seldom agree on data, so a wide access would seldom be reached."""
        outer = self._may_merge
        self._may_merge = outer and usually_agrees(self._facts, condition)
        yield
        self._may_merge = outer

    def _may_fork(self, condition: Expr) -> bool:
        """Whether each thread may choose between two forms of the code by this condition, apart from its warp."""
        if not self._facts.needs_lanes_together:
            return True
        spread = self._facts.uniformity.spread(condition)
        self.assumes_whole_warps |= spread is Spread.WARP
        return spread <= Spread.WARP

    def _is_opening_guard(self, guard: tree.If) -> bool:
        is_free = self._is_free(guard.condition) and self._effects.of(guard.condition).is_pure
        return not guard.is_constexpr and is_free and self._may_fork(guard.condition)

    def _is_free(self, node: Node) -> bool:
        """Whether running it again in the sequential form is harmless and cheap."""
        summary = self._effects.of(node)
        loops = (inner for inner in node.walk() if isinstance(inner, tree.Loop | tree.DoLoop))
        return summary.only_changes_variables and not summary.loads and not any(loops)

    def _statements(self, statements: list[Stmt]) -> list[Step]:
        """If they hold an exit, the function or the loop's turn ends after them."""
        statements = flow.before_return(statements, self._exits)
        steps: list[Step] = []
        for index, statement in enumerate(statements):
            rest = statements[index + 1 :]
            if not self._exits_in([statement]):
                steps += self._statement(statement, rest)
            elif isinstance(statement, tree.Return) and statement.value:
                return [*steps, self._together(statement)]
            elif isinstance(statement, tree.If) and (sides := flow.branches(statement, rest, self._exits)):
                return steps + self._branch(statement, *sides)
            elif isinstance(statement, tree.Block) and not rest:
                return [*steps, Block(self._statements(statement.statements))]
            else:
                return steps + self._in_sequence([statement, *rest])
        return steps

    def _statement(self, statement: Stmt, following: Sequence[Stmt] = ()) -> list[Step]:
        """One that holds no exit."""
        # A lone copy shares everything, but later passes must still see its loads.
        is_wanted = len(self._copies) == 1 and not self._facts.cooperates and self._loads([statement])
        is_shared = self._sharing.is_shared(statement) and not is_wanted
        if is_shared or (isinstance(statement, tree.Declaration) and not statement.variables):
            self.shares_loads |= self._loads([statement])
            return [Alone([statement], 0)]
        match statement:
            case tree.Block():
                return [Block(self._statements(statement.statements))]
            case tree.Declaration():
                self._sharing.per_copy.update(statement.variables)
                return [self._together(statement, [statement, *following])]
            case tree.ExprStmt():
                return [self._together(statement.expression, [statement, *following])]
            case tree.If():
                return self._branch(statement, flow.inside(statement.then), flow.inside(statement.otherwise))
            case tree.Loop():
                return self._loop(statement)
        return self._in_sequence([statement])

    def _together(self, node: tree.Declaration | Expr | tree.Return, from_here: Sequence[Stmt] = ()) -> Step:
        self._run_in_copies([node], len(self._copies))
        return Together(node, from_here, self._may_merge)

    def _run_in_copies(self, nodes: Sequence[Node], count: int) -> None:
        self._sharing.run_per_copy(nodes)
        self._bytes += count * sum(each.end - each.start for each in nodes)
        if self._bytes > MAX_BYTES:
            raise TooLarge

    def _branch(self, guard: tree.If, then: list[Stmt], otherwise: list[Stmt]) -> list[Step]:
        """If all copies take one side, they run it together. Else each runs its own."""
        condition = guard.condition
        if guard.is_constexpr or self._sharing.is_shared(condition):
            return self._once(guard, Written(condition), self._statements(then), self._statements(otherwise))
        self._run_in_copies([condition], len(self._copies))
        outcome = Local("passes")
        passes = outcome.each(len(self._copies))
        sides = [
            Side(statements, tests, self._is_worth_interleaving(statements, condition))
            for statements, tests in ((then, passes), (otherwise, tuple(map(Not, passes))))
            if statements
        ]
        steps: list[Step] = [Decide(condition, outcome, sides, self._may_merge, at=guard)]
        for side in (each for each in sides if each.is_interleaved):
            with self._under(condition):
                inner = self._statements(side.statements)
            steps.append(Guard(inner, "else if" if steps[1:] else "if", side.tests, side.statements, at=guard))
        apart: list[Step] = []
        for copy in self._copies:
            label = Local("left", is_label=True)
            for place, side in enumerate(sides):
                piece = [self._piece(side.statements, copy, label, side)]
                apart.append(Guard(piece, "else") if place else Guard(piece, "if", (side.tests[copy],)))
            apart += [Label(label)] * bool(self._exits_in([*then, *otherwise]))
        return [*steps, Guard(apart, "else") if steps[1:] else Block(apart)]

    def _once(self, guard: tree.If, test: Term, then: list[Step], otherwise: list[Step]) -> list[Step]:
        is_constant = guard.is_constexpr
        first = Guard(then, "if constexpr" if is_constant else "if", (test,), may_be_discarded=is_constant, at=guard)
        return [first, Guard(otherwise, "else", may_be_discarded=is_constant)] if otherwise else [first]

    def _is_worth_interleaving(self, side: list[Stmt], condition: Expr) -> bool:
        """Where data decides, a warp would run both forms. Loading ahead then does as well, if it reaches all loads."""
        loads = {load for each in side for load in self._effects.of(each).loads}
        loads_ahead = not usually_agrees(self._facts, condition) and loads <= set(first_loads(self._facts, side))
        return self._gains_together(side, condition) and self._may_fork(condition) and not loads_ahead

    def _gains_together(self, side: list[Stmt], condition: Expr) -> bool:
        may_merge = self._may_merge and self._has_runs and usually_agrees(self._facts, condition)
        return self._loads(side) or (may_merge and any(self._effects.of(each).stores for each in side))

    def _loop(self, loop: tree.Loop) -> list[Step]:
        header = [part for part in loop.children if part is not loop.body]
        continues = None if any(map(flow.loop_jumps, header)) else self._own_continues(flow.inside(loop.body))
        if continues is not None and all(map(self._sharing.is_shared, header)):
            outer, self._exits = self._exits, continues
            steps = self._statements(flow.inside(loop.body))
            self._exits = outer
            return [SharedLoop(steps, loop, skips=bool(continues))]
        condition = loop.condition
        if condition and not any(map(flow.loop_jumps, loop.children)) and self._can_fuse(condition, loop.body):
            return [Block(self._fuse(loop, condition))]
        return self._in_sequence([loop])

    def _own_continues(self, body: list[Stmt]) -> set[Node] | None:
        """Those that copies take by themselves. None if they could `break` by themselves."""
        own: set[Node] = set()
        for statement in body:
            jumps = flow.loop_jumps(statement)
            if jumps and (own or not self._sharing.is_shared(statement)):
                if any(jump.keyword == "break" for jump in jumps):
                    return None
                own.update(jumps)
        return own

    def _can_fuse(self, condition: Expr, body: Stmt) -> bool:
        is_pure = self._effects.of(condition).is_pure
        return is_pure and self._gains_together([body], condition) and self._may_fork(condition)

    def _fuse(self, loop: tree.Loop, condition: Expr) -> list[Step]:
        """One loop while every copy goes on, then what remains of each."""
        start, body = self._statements(flow.inside(loop.init)), flow.inside(loop.body)
        step = [tree.ExprStmt(loop.step.start, loop.step.end, [loop.step], loop.step)] if loop.step else []
        # A step that only changes variables asks for no tests, and runs after all that did.
        covered = [loop.body, *(each for each in step if not self._is_free(each))]
        with self._under(condition):
            turn = [Block(self._statements(body)), *(self._together(each.expression) for each in step)]
        rest: list[Step] = [
            Remainder([self._piece(body, copy, Local("left", is_label=True))], loop, copy) for copy in self._copies
        ]
        some_go_on = () if self._effects.of(condition).loads else (Not(AllPass(condition, False)),)
        fused = Guard(turn, "while", (AllPass(condition, True),), covered, loop, at=condition)
        return [*start, fused, Guard(rest, "if", some_go_on, fused=loop)]

    def _in_sequence(self, statements: list[Stmt]) -> list[Step]:
        return [step for copy in self._copies for step in self._to_end(statements, copy)]

    def _to_end(self, statements: list[Stmt], copy: int) -> list[Step]:
        label = Local("left", is_label=True)
        return [Block([self._piece(statements, copy, label)]), *[Label(label)] * bool(self._exits_in(statements))]

    def _piece(self, statements: list[Stmt], copy: int, label: Local, side: Side | None = None) -> Step:
        """One copy's exit must not end the others, so it goes to the label."""
        jumps: dict[Node, Term] = dict.fromkeys(self._exits_in(statements), Syntax("goto {};", (label,)))
        for jump in jumps:
            if isinstance(jump, tree.Return) and jump.value:
                result = set_result(self._results, Written(jump.value, copy))
                jumps[jump] = Syntax("{{ {}; {} }}", (result, jumps[jump]))
        return self._alone(statements, copy, jumps, side)

    def _alone(
        self, statements: list[Stmt], copy: int, replaced: Mapping[Node, Term], side: Side | None = None
    ) -> Step:
        self._run_in_copies(statements, 1)
        return Alone(statements, copy, tuple(replaced.items()), side)

    def _exits_in(self, statements: list[Stmt]) -> list[Node]:
        return [node for each in statements if self._exits for node in each.walk_own() if node in self._exits]

    def _loads(self, statements: list[Stmt]) -> bool:
        return any(self._effects.of(statement).loads for statement in statements)


def set_result(results: Local, value: Written) -> Term:
    return Syntax(f"(*{{}}).set({value.copy}, {{}})", (results, Argument(value)))

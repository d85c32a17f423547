"""The phased form, for barriers and shared memory: all copies of a thread run up to a barrier, which stands once.

    if (i >= n) return;          if (i_0 >= n) live_0 = false;  if (i_1 >= n) live_1 = false;
    tile[t] = data[i];           if (!__syncthreads_or(live_0 || live_1)) return;
    __syncthreads();             if (live_0) tile[t_0] = data[i_0];  if (live_1) tile[t_1] = data[i_1];
                                 __syncthreads();

Every physical thread reaches every barrier. Since code runs only while some copy in the block is live, whatever is
the same for the whole block is safe to compute in all threads.
"""

from collections.abc import Callable

from clangpass.analysis import flow, phases
from clangpass.analysis.ended_copies import is_harmless, parts_to_guard, require_plain
from clangpass.analysis.facts import Facts
from clangpass.analysis.varying.copies import Sharing
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Node, Stmt
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.spread import Spread
from clangpass.transform.passes.interleaving import Interleaver, set_result
from clangpass.transform.plan.steps import Alone, Barrier, Block, Call, Do, Guard, Label, Let, SharedLoop, Step
from clangpass.transform.plan.terms import (
    Argument,
    Each,
    IfLive,
    Joined,
    Local,
    Not,
    OfCopy,
    Passes,
    Support,
    Syntax,
    Term,
    Written,
    in_each,
)

Joiner = Callable[[Facts, tree.Call], Call]
_FALSE, _RETURN = Syntax("false"), Do(Syntax("return"))


class Phaser(Interleaver):
    def __init__(self, facts: Facts, sharing: Sharing, results: Local, split: phases.Phases, join: Joiner) -> None:
        super().__init__(facts, sharing, results)
        self._phases, self._join = split, join
        self._flag = Local("live")
        self._live = self._flag.each(sharing.count)
        self._has_parted = False
        self._next_labels: list[Local | None] = []
        self._met: dict[Node, Each] = {}
        """What each vote, and each helper that has barriers, gave."""

    def steps(self) -> list[Step]:
        flags = self._copies if self._phases.loses_threads else ()
        steps: list[Step] = [Let(OfCopy(self._flag, copy), Syntax("true"), "bool") for copy in flags]
        steps += self._all(self._phases.steps)
        if result := self._phases.result:
            steps += self._meet_in(result)
            is_void = self._facts.kernel.function.result.kind is tree.Kind.VOID
            for each in self._in_each(result):
                steps.append(Do(Argument(each) if is_void else set_result(self._results, each), at=result))
        return steps

    def _all(self, given: list[phases.Step]) -> list[Step]:
        return [step for each in given for step in self._one(each)]

    def _one(self, step: phases.Step) -> list[Step]:
        match step:
            case phases.Private():
                return self._private(step)
            case phases.Finish(statements=statements):
                if not self._has_parted:
                    return [*self._statements(statements), _RETURN]
                return [*(self._where_live(statements) if statements else ()), _RETURN]
            case phases.Joint():
                return [self._joint(step.statement)]
            case phases.Meeting():
                return [*self._meet(step.meeting), *self._each_by_itself(step.statement)]
            case phases.Scope():
                return [Block(self._all(step.steps))]
            case phases.Branch(guard=guard):
                before, test = ([], Written(guard.condition)) if guard.is_constexpr else self._agreed(guard.condition)
                return before + self._once(guard, test, self._all(step.then), self._all(step.otherwise))
            case phases.Parting():
                return self._part(step.condition, step.stays_if, step.leaving)
            case phases.Cycle():
                return [self._cycle(step)]

    def _in_each(self, node: Node) -> tuple[Written, ...]:
        self._run_in_copies([node], len(self._copies))
        return in_each(node, len(self._copies), self._met)

    def _if_live(self, copy: int, steps: list[Step]) -> Step:
        return Guard(steps, "if", (self._live[copy],)) if self._has_parted else Block(steps)

    def _private(self, step: phases.Private) -> list[Step]:
        statement = step.statements[0]
        if self._phases.loses_threads and isinstance(statement, tree.Declaration):
            require_plain(self._facts, statement)
        if step.exits or step.skips:
            steps = self._each_live(step.statements, step.exits, step.skips)
            return steps + self._count_survivors() if step.exits else steps
        if not self._has_parted or self._runs_once(statement):
            return self._statement(statement)
        if isinstance(statement, tree.Declaration):
            return self._each_by_itself(statement)
        return self._where_live([statement])

    def _where_live(self, statements: list[Stmt]) -> list[Step]:
        returns = tuple(node for each in statements for node in each.walk_own() if isinstance(node, tree.Return))
        if len(self._copies) == 1 or not self._loads(statements) or self._facts.needs_lanes_together:
            return [Block(self._each_live(statements, skips=returns))]
        together = Guard(self._statements(statements), "if", self._live)
        return [together, Guard(self._each_live(statements, skips=returns), "else")]

    def _each_live(
        self, statements: list[Stmt], exits: tuple[Node, ...] = (), skips: tuple[Node, ...] = ()
    ) -> list[Step]:
        steps: list[Step] = []
        for copy in self._copies:
            label = Local("done", is_label=True)
            replaced: dict[Node, Term] = {node: own[copy] for node, own in self._met.items()}
            replaced |= dict.fromkeys(skips, Syntax("goto {};", (label,)))
            replaced |= dict.fromkeys(exits, Syntax("{{ {} = false; goto {}; }}", (self._live[copy], label)))
            steps += [
                self._if_live(copy, [self._alone(statements, copy, replaced)]),
                *[Label(label)] * bool(exits or skips),
            ]
        return steps

    def _each_by_itself(self, statement: Stmt) -> list[Step]:
        """A variable stays in scope in a copy that has ended, but nothing may run for it."""
        if not isinstance(statement, tree.Declaration):
            return self._each_live([statement])
        if self._phases.loses_threads:
            require_plain(self._facts, statement)
        self._sharing.per_copy.update(statement.variables)
        self._run_in_copies([statement], len(self._copies))
        values = dict(self._met)
        for part in parts_to_guard(self._facts, statement) if self._has_parted else ():
            values[part] = tuple(IfLive((self._live[each.copy],), each) for each in self._in_each(part))
        return [Alone([statement], each.copy, each.replaced) for each in in_each(statement, len(self._copies), values)]

    def _runs_once(self, node: Node) -> bool:
        """Whether one evaluation serves all copies, and is safe in a thread that has no live one."""
        if isinstance(node, tree.Declaration) and not node.variables:
            return True
        if not self._sharing.is_shared(node):
            return False
        is_simple = not isinstance(node, tree.If | tree.Loop | tree.DoLoop)
        is_uniform = is_simple and self._facts.uniformity.spread(node) is Spread.BLOCK
        is_safe = (is_uniform and not self._effects.of(node).loads) or is_harmless(self._facts, node)
        return not self._has_parted or is_safe

    def _joint(self, statement: Stmt) -> Step:
        if isinstance(statement, tree.ExprStmt):
            return Barrier(at=statement)
        if isinstance(statement, tree.Jump) and statement.keyword == "continue" and (label := self._next_labels[-1]):
            return Do(Syntax("goto {}", (label,)), at=statement)
        return Alone([statement], 0)

    def _meet_in(self, expression: Expr) -> list[Step]:
        return self._meet(phases.meeting_in(self._facts, expression)) if self._facts.is_joint(expression) else []

    def _meet(self, meeting: tree.Barrier | tree.Call) -> list[Step]:
        if isinstance(meeting, tree.Barrier):
            return self._vote(meeting)
        if self._has_parted:
            raise Refused(Refusal("divergent-barrier", "in a helper", self._effects.source.position(meeting.start)))
        self._run_in_copies([meeting], len(self._copies))
        call = self._join(self._facts, meeting)
        self._met[meeting] = call.values
        return [call]

    def _vote(self, barrier: tree.Barrier) -> list[Step]:
        """A thread that has ended counts for nothing."""
        assert barrier.predicate is not None
        votes, steps = Local("votes"), list[Step]()
        for each in self._in_each(barrier.predicate):
            vote, live = Support("is_yes", (each,)), self._live[each.copy]
            counted = Joined("||", (Not(live), vote)) if barrier.vote == "and" else Joined("&&", (live, vote))
            steps.append(Let(OfCopy(votes, each.copy), counted if self._has_parted else vote, "const bool", at=barrier))
        ballots = votes.each(len(self._copies))
        if barrier.vote != "count":
            ballots = (Joined("&&" if barrier.vote == "and" else "||", ballots),)
        tallies = {Local("tally"): each for each in ballots}
        self._met[barrier] = (Syntax("int({})", (Joined("+", tuple(tallies)),)),) * len(self._copies)
        return [*steps, *(Barrier(barrier.vote, ballot, tally, at=barrier) for tally, ballot in tallies.items())]

    def _count_survivors(self) -> list[Step]:
        self._has_parted, tally = True, Local("tally")
        return [Barrier("or", Joined("||", self._live), tally), Do(Syntax("if (!{}) return", (tally,)))]

    def _test_in_each(self, condition: Expr) -> tuple[list[Step], Each]:
        outcome, steps = Local("passes"), list[Step]()
        for each in self._in_each(condition):
            test = Joined("&&", (self._live[each.copy], Passes(each))) if self._has_parted else Passes(each)
            steps.append(Let(OfCopy(outcome, each.copy), test, "const bool", at=condition))
        return steps, outcome.each(len(self._copies))

    def _agreed(self, condition: Expr) -> tuple[list[Step], Term]:
        """Evaluates a condition on which all live copies in the block agree."""
        before = self._meet_in(condition)
        if self._runs_once(condition) or (not self._has_parted and self._effects.of(condition).is_pure):
            return before, in_each(condition, 1, self._met)[0]
        steps, passes = self._test_in_each(condition)
        if not self._has_parted:
            return before + steps, passes[0]
        return [*before, *steps, Barrier("or", Joined("||", passes), tally := Local("tally"))], tally

    def _part(self, condition: Expr, stays_if: bool, leaving: list[Stmt]) -> list[Step]:
        steps, passes = self._test_in_each(condition)
        for copy, live in enumerate(self._live):
            ending = [Do(Joined("=", (live, _FALSE))), *(self._to_end(leaving, copy) if leaving else ())]
            steps.append(Guard(ending, "if", (live, Not(passes[copy]) if stays_if else passes[copy])))
        return steps + self._count_survivors()

    def _cycle(self, cycle: phases.Cycle) -> Step:
        loop = cycle.loop
        had_parted, self._has_parted = self._has_parted, self._has_parted or cycle.loses_threads
        header = [part for part in loop.children if part is not loop.body]
        if isinstance(loop, tree.Loop) and not cycle.parts_threads and all(map(self._runs_once, header)):
            return SharedLoop(self._turn(cycle, None), loop)
        start: list[Step] = []
        if isinstance(loop, tree.Loop) and loop.init:
            self._has_parted = had_parted
            start = self._private(phases.Private([loop.init]))
            self._has_parted = had_parted or cycle.loses_threads
        label = (
            Local("next", is_label=True)
            if any(each.keyword == "continue" for each in flow.loop_jumps(loop.body))
            else None
        )
        steps = self._test_loop(cycle) if isinstance(loop, tree.Loop) else []
        steps += [Block(self._turn(cycle, label)), *([Label(label)] if label else [])]
        steps += self._advance(loop) if isinstance(loop, tree.Loop) else self._test_loop(cycle)
        return Block([*start, Guard(steps, "while", (Syntax("true"),), at=loop)])

    def _turn(self, cycle: phases.Cycle, next_label: Local | None) -> list[Step]:
        self._next_labels.append(next_label)
        steps = self._all(cycle.body)
        self._next_labels.pop()
        return steps

    def _advance(self, loop: tree.Loop) -> list[Step]:
        if not loop.step or self._runs_once(loop.step):
            return [Do(Written(loop.step))] if loop.step else []
        return [self._if_live(each.copy, [Do(each)]) for each in self._in_each(loop.step)]

    def _test_loop(self, cycle: phases.Cycle) -> list[Step]:
        if not (condition := cycle.loop.condition):
            return []
        if cycle.parts_threads:
            return self._part(condition, True, [])
        steps, test = self._agreed(condition)
        return [*steps, Do(Syntax("if ({}) {{}} else break", (test,)), at=condition)]

"""The phased form, for barriers and shared memory: all copies of a thread run up to a barrier, which stands once.

    if (i >= n) return;          if (i_0 >= n) live_0 = false;  if (i_1 >= n) live_1 = false;
    tile[t] = data[i];           if (!__syncthreads_or(live_0 || live_1)) return;
    __syncthreads();             if (live_0) tile[t_0] = data[i_0];  if (live_1) tile[t_1] = data[i_1];
                                 __syncthreads();

Every physical thread reaches every barrier. Since code runs only while some copy in the block is live, whatever is
the same for the whole block is safe to compute in all threads.
"""

from collections.abc import Callable

from clangpass.analysis import flow
from clangpass.analysis.phases import (
    Branch,
    Cycle,
    Finish,
    Joint,
    Meeting,
    Parting,
    Phases,
    Private,
    Scope,
    Step,
    meeting_in,
)
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Node, Stmt
from clangpass.records.marks import BARRIER_MARK
from clangpass.records.refusals import Refusal, Refused
from clangpass.records.spread import Spread
from clangpass.transform.code import Code
from clangpass.transform.copier import Copier
from clangpass.transform.fast_paths import as_bool
from clangpass.transform.guarded import declare_if_live, is_harmless, require_plain
from clangpass.transform.interleaved import Interleaver

MARK = f'asm volatile("// {BARRIER_MARK}");'
CallWriter = Callable[[Code, Copier, tree.Call], list[str]]
_COMBINERS = {"count": " + ", "and": " && ", "or": " || "}


class PhasedWriter(Interleaver):
    def __init__(self, copier: Copier, phases: Phases, write_call: CallWriter, results: str = "") -> None:
        """A helper leaves what each copy returns in the array `results`."""
        super().__init__(copier, results=results)
        self._phases, self._write_call = phases, write_call
        self._live = copier.names.fresh_stem("live")
        self._has_parted = False
        self._next_labels: list[str | None] = []

    def _body(self) -> None:
        if self._phases.loses_threads:
            self._code.add(f"bool {', '.join(f'{self._live}_{copy} = true' for copy in self._copies)};")
        self._steps(self._phases.steps)
        if result := self._phases.result:
            self._meet_in(result)
            self._sharing.run_per_copy([result])
            for copy in self._copies:
                value = self._copier.operand(result, copy)
                is_void = self._facts.kernel.function.result.kind is tree.Kind.VOID
                self._code.add(f"{value};" if is_void else f"{self._results}[{copy}] = {value};", self._at(result))

    def _steps(self, steps: list[Step]) -> None:
        for step in steps:
            self._check_size()
            match step:
                case Private():
                    self._private(step)
                case Finish():
                    self._finish(step.statements)
                case Joint():
                    self._joint(step.statement)
                case Meeting():
                    self._meet(step.meeting)
                    self._each_by_itself(step.statement)
                case Scope():
                    self._block(step.steps)
                case Branch():
                    self._branch(step)
                case Parting():
                    self._part(step.condition, step.stays_if, step.leaving)
                case Cycle():
                    self._cycle(step)

    def _block(self, steps: list[Step], header: str = "", at: Node | None = None) -> None:
        with self._code.block(header, self._at(at) if at else None):
            self._steps(steps)

    def _private(self, step: Private) -> None:
        statement = step.statements[0]
        if self._phases.loses_threads and isinstance(statement, tree.Declaration):
            require_plain(self._facts, statement)
        if step.exits or step.skips:
            self._each_live(step.statements, exits=step.exits, skips=step.skips)
            if step.exits:
                self._count_survivors()
        elif not self._has_parted or self._runs_once(statement):
            self._statement(statement)
        elif isinstance(statement, tree.Declaration):
            self._each_by_itself(statement)
        else:
            self._where_live([statement])

    def _finish(self, statements: list[Stmt]) -> None:
        if not self._has_parted:
            self._statements(statements)
        elif statements:
            self._where_live(statements)
        self._code.add("return;")

    def _where_live(self, statements: list[Stmt]) -> None:
        returns = tuple(node for each in statements for node in each.walk_own() if isinstance(node, tree.Return))
        overlaps = len(self._copies) > 1 and self._loads(statements) and not self._facts.needs_lanes_together
        if overlaps:
            self._scope(statements, f"if ({self._joined(self._live, ' && ')})")
        with self._code.block("else" if overlaps else ""):
            self._each_live(statements, skips=returns)

    def _each_live(self, statements: list[Stmt], exits: tuple[Node, ...] = (), skips: tuple[Node, ...] = ()) -> None:
        for copy in self._copies:
            label = self._copier.names.fresh("done") if exits or skips else None
            jumps = dict.fromkeys(skips, f"goto {label};")
            jumps |= dict.fromkeys(exits, f"{{ {self._live}_{copy} = false; goto {label}; }}")
            self._run_alone(statements, copy, jumps, f"if ({self._live}_{copy})" if self._has_parted else "")
            self._place(label)

    def _each_by_itself(self, statement: Stmt) -> None:
        if not isinstance(statement, tree.Declaration):
            self._each_live([statement])
            return
        if self._phases.loses_threads:
            require_plain(self._facts, statement)
        self._sharing.per_copy.update(statement.variables)
        self._sharing.run_per_copy([statement])
        for copy in self._copies:
            live = f"{self._live}_{copy}"
            edits = declare_if_live(self._copier, statement, copy, live) if self._has_parted else {}
            self._code.extend(self._copier.lines(statement.start, statement.end, copy, edits))

    def _runs_once(self, node: Node) -> bool:
        """Whether one evaluation serves all copies, and is safe in a thread that has no live one."""
        if isinstance(node, tree.Declaration) and not node.variables:
            return True
        if not self._sharing.is_shared(node):
            return False
        is_uniform = not isinstance(node, tree.If | tree.Loop | tree.DoLoop) and self._spread(node) is Spread.BLOCK
        is_safe = (is_uniform and not self._effects.of(node).loads) or is_harmless(self._facts, node)
        return not self._has_parted or is_safe

    def _spread(self, node: Node) -> Spread:
        return self._facts.uniformity.spread(node)

    def _joint(self, statement: Stmt) -> None:
        if isinstance(statement, tree.ExprStmt):
            self._code.add(f"{MARK} __syncthreads();", self._at(statement))
        elif isinstance(statement, tree.Jump) and statement.keyword == "continue" and self._next_labels[-1]:
            self._code.add(f"goto {self._next_labels[-1]};", self._at(statement))
        else:
            self._code.extend(self._copier.lines(statement.start, statement.end, 0))

    def _meet_in(self, expression: Expr) -> None:
        if self._facts.is_joint(expression):
            self._meet(meeting_in(self._facts, expression))

    def _meet(self, meeting: tree.Barrier | tree.Call) -> None:
        if isinstance(meeting, tree.Barrier):
            self._vote(meeting)
        elif self._has_parted:
            raise Refused(Refusal("divergent-barrier", "in a helper", self._at(meeting)))
        else:
            self._sharing.run_per_copy([meeting])
            self._copier.substitute(meeting, self._write_call(self._code, self._copier, meeting))

    def _vote(self, barrier: tree.Barrier) -> None:
        """A thread that has ended counts for nothing."""
        assert barrier.predicate is not None
        stem, is_and = self._copier.names.fresh_stem("votes"), barrier.vote == "and"
        self._sharing.run_per_copy([barrier.predicate])
        for copy in self._copies:
            value = f"::clangpass::is_yes({self._copier.inline(barrier.predicate, copy)})"
            abstains = f"!{self._live}_{copy} || " if is_and else f"{self._live}_{copy} && "
            self._code.add(f"const bool {stem}_{copy} = {abstains * self._has_parted}{value};", self._at(barrier))
        ballots = [f"{stem}_{copy}" for copy in self._copies]
        if barrier.vote != "count":
            ballots = [_COMBINERS[barrier.vote].join(ballots)]
        tally = " + ".join(self._barrier(barrier.vote, each, barrier) for each in ballots)
        self._copier.substitute(barrier, [f"int({tally})"] * len(self._copies))

    def _barrier(self, vote: str, predicate: str, at: Node | None = None) -> str:
        result = self._copier.names.fresh("tally")
        self._code.add(f"{MARK} const int {result} = __syncthreads_{vote}({predicate});", self._at(at) if at else None)
        return result

    def _count_survivors(self) -> None:
        self._has_parted = True
        self._code.add(f"if (!{self._barrier('or', self._joined(self._live, ' || '))}) return;")

    def _joined(self, stem: str, operator: str) -> str:
        return operator.join(f"{stem}_{copy}" for copy in self._copies)

    def _test_in_each(self, condition: Expr) -> str:
        stem = self._copier.names.fresh_stem("passes")
        self._sharing.run_per_copy([condition])
        for copy in self._copies:
            test = as_bool(condition, self._copier.inline(condition, copy))
            is_live = f"{self._live}_{copy} && " if self._has_parted else ""
            self._code.add(f"const bool {stem}_{copy} = {is_live}{test};", self._at(condition))
        return stem

    def _test_of_block(self, condition: Expr) -> str:
        """Of a condition on which all live copies in the block agree."""
        self._meet_in(condition)
        if self._runs_once(condition) or (not self._has_parted and self._effects.of(condition).is_pure):
            return self._copier.inline(condition, 0)
        stem = self._test_in_each(condition)
        return self._barrier("or", self._joined(stem, " || ")) if self._has_parted else f"{stem}_0"

    def _branch(self, branch: Branch) -> None:
        guard = branch.guard
        if guard.is_constexpr:
            header = f"if constexpr ({self._copier.inline(guard.condition, 0)})"
        else:
            header = f"if ({self._test_of_block(guard.condition)})"
        self._block(branch.then, header, guard)
        if branch.otherwise:
            self._block(branch.otherwise, "else")

    def _part(self, condition: Expr, stays_if: bool, leaving: list[Stmt]) -> None:
        stem = self._test_in_each(condition)
        for copy in self._copies:
            live, leaves = f"{self._live}_{copy}", f"{'!' * stays_if}{stem}_{copy}"
            with self._code.block(f"if ({live} && {leaves})"):
                self._code.add(f"{live} = false;")
                if leaving:
                    label = self._label(leaving)
                    self._piece(leaving, copy, label)
                    self._place(label)
        self._count_survivors()

    def _cycle(self, cycle: Cycle) -> None:
        loop = cycle.loop
        had_parted, self._has_parted = self._has_parted, self._has_parted or cycle.loses_threads
        header = [part for part in loop.children if part is not loop.body]
        if isinstance(loop, tree.Loop) and not cycle.parts_threads and all(map(self._runs_once, header)):
            lines = self._copier.lines(loop.start, loop.header_end, 0)
            self._code.extend(lines[:-1])
            self._next_labels.append(None)
            self._block(cycle.body, lines[-1].text, loop)
        else:
            with self._code.block():
                if isinstance(loop, tree.Loop) and loop.init:
                    self._has_parted = had_parted
                    self._private(Private([loop.init]))
                    self._has_parted = had_parted or cycle.loses_threads
                with self._code.block("while (true)", self._at(loop)):
                    self._iteration(cycle)
        self._next_labels.pop()

    def _iteration(self, cycle: Cycle) -> None:
        loop = cycle.loop
        continues = any(jump.keyword == "continue" for jump in flow.loop_jumps(loop.body))
        self._next_labels.append(self._copier.names.fresh("next") if continues else None)
        if isinstance(loop, tree.Loop):
            self._test_loop(cycle)
        self._block(cycle.body)
        self._place(self._next_labels[-1])
        if isinstance(loop, tree.DoLoop):
            self._test_loop(cycle)
        elif loop.step and self._runs_once(loop.step):
            self._code.add(f"{self._copier.inline(loop.step, 0)};", self._at(loop.step))
        elif loop.step:
            self._sharing.run_per_copy([loop.step])
            for copy in self._copies:
                is_live = f"if ({self._live}_{copy}) " if self._has_parted else ""
                self._code.add(f"{is_live}{self._copier.inline(loop.step, copy)};", self._at(loop.step))

    def _test_loop(self, cycle: Cycle) -> None:
        if condition := cycle.loop.condition:
            if cycle.parts_threads:
                self._part(condition, True, [])
            else:
                self._code.add(f"if ({self._test_of_block(condition)}) {{}} else break;", self._at(condition))

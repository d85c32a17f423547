"""The interleaved form: each statement runs for all copies before the next one starts.

    int i = blockIdx.x * 256 + threadIdx.x;        int i_0 = blockIdx_0.x * 256 + threadIdx.x;
    if (i < n) y[i] = x[i];                        int i_1 = blockIdx_1.x * 256 + threadIdx.x;
                                                   if ((i_0 < n) && (i_1 < n)) {
                                                     auto x_value_0 = x[i_0];  auto x_value_1 = x[i_1];
                                                     y[i_0] = x_value_0;  y[i_1] = x_value_1;
                                                     return;
                                                   }

Code that falls off the end has changed nothing, and the twin starts over in the sequential form.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from clangpass.analysis import flow
from clangpass.analysis.completeness import is_complete
from clangpass.analysis.facts import Facts
from clangpass.analysis.uniformity.copies import Sharing
from clangpass.frontend import tree
from clangpass.frontend.lexer import attributes
from clangpass.frontend.tree import Expr, Kernel, Node, Stmt, Variable
from clangpass.records.position import Position
from clangpass.records.spread import Spread
from clangpass.records.variant import Variant
from clangpass.transform.code import Code
from clangpass.transform.copier import Copier
from clangpass.transform.fast_paths import FastPaths, as_bool
from clangpass.transform.form import Interleaved
from clangpass.transform.loads_first import Joiner, LoadsFirst
from clangpass.transform.merging import Merger
from clangpass.transform.text import Edits
from clangpass.transform.traffic import Traffic

MAX_COPIES = 64
MAX_BYTES = 400_000
ACCESSORS = {"threadIdx": "thread", "blockIdx": "block", "blockDim": "block_dim", "gridDim": "grid_dim"}


class _TooLarge(Exception):
    pass


def interleave(
    facts: Facts, variant: Variant, writer_for: Callable[[Sharing], "Interleaver"], *, has_results: bool = False
) -> Interleaved | None:
    """The code for a thread whose copies are all live, or None where they cannot be interleaved."""
    kernel = facts.kernel
    if variant.copies > MAX_COPIES or kernel.pack_parameters or not _is_supported(facts, has_results):
        return None
    sharing = Sharing(kernel, variant, facts.effects, facts.reads, facts.own_inputs)
    while True:
        assumed = set(sharing.per_copy)
        try:
            result = writer_for(sharing).write()
        except (_TooLarge, RecursionError):
            return None
        if result is None or sharing.per_copy == assumed:
            return result


def _is_supported(facts: Facts, has_results: bool) -> bool:
    kernel = facts.kernel
    result = flow.final_result(kernel.body) if facts.caller else None
    for node in kernel.body.walk_own():
        match node:
            case tree.Jump(keyword="goto" | "label") | tree.OtherStmt(keyword="declaration"):
                return False
            case tree.Return(value=Expr() as value) if value is not result and not has_results:
                return False
            case tree.OtherExpr() if any(isinstance(inner, tree.Return | tree.Jump) for inner in node.walk_own()):
                return False
    return is_complete(kernel.source, kernel.body) and _shared_memory_is_in_sight(kernel)


def _shared_memory_is_in_sight(kernel: Kernel) -> bool:
    """A variable that we took for a local would be given to each copy."""
    found = attributes(kernel.source.tokens(kernel.body.start, kernel.body.end))
    shared = [node for node in kernel.body.walk() if isinstance(node, Variable) and node.is_shared]
    offsets = [tokens[0].start for name, tokens in found if name == "shared"]
    return all(any(each.start <= offset < each.name_offset for each in shared) for offset in offsets)


class Interleaver:
    def __init__(self, copier: Copier, join: Joiner | None = None, results: str = "") -> None:
        """A helper leaves what each copy returns in `results`, and itself returns whether it did its work."""
        self._code = Code()
        self._copier, self._facts = copier, copier.facts
        self._sharing, self._effects = copier.sharing, copier.facts.effects
        self._copies = range(copier.count)
        self._paths = FastPaths(copier)
        self._merger = Merger(self._code, copier, self._paths)
        self._simple = LoadsFirst(self._code, copier, self._paths, self._merger, join)
        self._results = results
        self._exits: set[Node] = {node for node in self._facts.kernel.body.walk_own() if isinstance(node, tree.Return)}
        """What ends the statements being written: `return`, or in a shared loop `continue`."""
        self._assumes_whole_warps = False

    def write(self) -> Interleaved | None:
        kernel = self._facts.kernel
        variables = {*kernel.function.parameters, *(node for node in kernel.body.walk() if isinstance(node, Variable))}
        # A hidden mention of a shared variable could be an assignment, so all must be in sight.
        if not self._copier.accounts_for(variables):
            return None
        self._declare_inputs(kernel)
        self._body()
        return Interleaved(
            lines=self._code.lines,
            overlaps_loads=self._simple.overlaps_loads,
            assumes_whole_warps=self._assumes_whole_warps,
            requirements=self._paths.requirements,
            traffic=self._merger.tally.total() if self._paths.are_allowed else Traffic(),
            longest_run=self._merger.longest_run,
            helpers=self._simple.helpers,
        )

    def _declare_inputs(self, kernel: Kernel) -> None:
        names, stems = self._copier.names, self._copier.stems
        used = {node.name for node in kernel.body.walk() if isinstance(node, tree.Builtin)}
        for builtin in (each for each in tree.BUILTINS if each in used):
            accessor = f"{names.copies}.{ACCESSORS[builtin]}"
            if builtin in stems:
                for copy in self._copies:
                    self._code.add(f"const ::uint3 {stems[builtin]}_{copy} = {accessor}({copy});")
            else:
                kind, arguments = ("dim3", "") if builtin.endswith("Dim") else ("uint3", "0")
                self._code.add(f"const ::{kind} {names.builtins[builtin]} = {accessor}({arguments});")
        for copy in self._copies if self._copier.indices else ():
            self._code.add(
                f"const ::clangpass::Indices {self._copier.indices}_{copy} = {names.copies}.indices({copy});"
            )
        for parameter in (each for each in kernel.function.parameters if each in stems and not self._facts.caller):
            for copy in self._copies:
                self._code.add(f"decltype({parameter.name}) {stems[parameter]}_{copy} = {parameter.name};")
        for declaration in self._copier.own_declarations:
            self._code.add(declaration)

    def _body(self) -> None:
        self._until_return(self._facts.kernel.body.statements)

    def _may_fork(self, condition: Expr) -> bool:
        """Whether each thread may choose between two forms of the code by this condition, apart from its warp."""
        if not self._facts.needs_lanes_together:
            return True
        spread = self._facts.uniformity.spread(condition)
        self._assumes_whole_warps |= spread is Spread.WARP
        return spread <= Spread.WARP

    def _check_size(self) -> None:
        if self._code.size > MAX_BYTES:
            raise _TooLarge

    def _until_return(self, statements: list[Stmt]) -> None:
        """Statements after which the kernel ends, with the guards at their start left to the sequential form."""
        statements = flow.before_return(statements, self._exits)
        for index, statement in enumerate(statements):
            rest = statements[index + 1 :]
            sides = flow.branches(statement, rest, self._exits) if isinstance(statement, tree.If) else None
            if isinstance(statement, tree.If) and sides and not all(sides) and self._is_opening_guard(statement):
                test = self._paths.all_pass(statement.condition, holds=not sides[1])
                with self._code.block(f"if ({test})", self._at(statement)), self._under(statement.condition):
                    self._until_return(sides[0] or sides[1])
                return
            if isinstance(statement, tree.Block) and not rest:
                with self._code.block():
                    self._until_return(statement.statements)
                return
            if flow.returns(statement) or not self._is_free(statement):
                with self._fast_path(statements[index:], "if", [], statement):
                    self._statements(statements[index:])
                    self._add_return()
                return
            self._statement(statement)
        self._add_return()

    def _add_return(self) -> None:
        self._code.add("return true;" if self._facts.caller else "return;")

    @contextmanager
    def _fast_path(self, statements: list[Stmt], keyword: str, given: list[str], at: Node) -> Iterator[None]:
        """A branch or loop whose statements may add to its condition."""
        with self._paths.branch(statements) as tests:

            def header() -> str:
                return f"{keyword} ({' && '.join([*given, *tests])})" if given or tests else ""

            with self._code.late_block(header, self._at(at)):
                yield

    @contextmanager
    def _under(self, condition: Expr) -> Iterator[None]:
        """Adjacent copies seldom agree on data, so a wide access would seldom be reached."""
        was_on = self._merger.is_on
        self._merger.is_on = was_on and self._paths.usually_agrees(condition)
        yield
        self._merger.is_on = was_on

    def _is_opening_guard(self, guard: tree.If) -> bool:
        is_free = self._is_free(guard.condition) and self._effects.of(guard.condition).is_pure
        return not guard.is_constexpr and is_free and self._may_fork(guard.condition)

    def _is_free(self, node: Node) -> bool:
        """Whether running it again in the sequential form is harmless and cheap."""
        summary = self._effects.of(node)
        has_loop = any(isinstance(inner, tree.Loop | tree.DoLoop) for inner in node.walk())
        return summary.only_changes_variables and not summary.loads and not has_loop

    def _statements(self, statements: list[Stmt]) -> None:
        """If they hold an exit, the function or the loop's turn ends after them."""
        statements = flow.before_return(statements, self._exits)
        for index, statement in enumerate(statements):
            rest = statements[index + 1 :]
            if not self._exits_in([statement]):
                self._statement(statement, rest)
                continue
            if isinstance(statement, tree.Return) and statement.value:
                self._sharing.run_per_copy([statement])
                self._simple.result(statement.value, self._results)
            elif isinstance(statement, tree.If) and (sides := flow.branches(statement, rest, self._exits)):
                self._guard(statement, *sides)
            elif isinstance(statement, tree.Block) and not rest:
                self._scope(statement.statements)
            else:
                self._in_sequence([statement, *rest])
            return

    def _scope(self, statements: list[Stmt], header: str = "", at: Node | None = None) -> None:
        with self._code.block(header, self._at(at) if at else None):
            self._statements(statements)

    def _statement(self, statement: Stmt, following: Sequence[Stmt] = ()) -> None:
        """One that holds no exit."""
        self._check_size()
        if self._sharing.is_shared(statement) or (isinstance(statement, tree.Declaration) and not statement.variables):
            self._code.extend(self._copier.lines(statement.start, statement.end, 0))
            self._simple.overlaps_loads |= self._loads([statement])
            return
        match statement:
            case tree.Block():
                self._scope(statement.statements)
            case tree.Declaration():
                self._sharing.per_copy.update(statement.variables)
                self._sharing.run_per_copy([statement])
                self._simple.declaration(statement, following)
            case tree.ExprStmt():
                self._expression(statement.expression, [statement, *following])
            case tree.If():
                self._guard(statement, flow.inside(statement.then), flow.inside(statement.otherwise))
            case tree.Loop():
                self._loop(statement)
            case _:
                self._in_sequence([statement])

    def _expression(self, expression: Expr, from_here: Sequence[Stmt] = ()) -> None:
        self._sharing.run_per_copy([expression])
        self._simple.expression(expression, from_here)

    def _guard(self, guard: tree.If, then: list[Stmt], otherwise: list[Stmt]) -> None:
        condition = guard.condition
        if guard.is_constexpr or self._sharing.is_shared(condition):
            keyword = "if constexpr" if guard.is_constexpr else "if"
            self._scope(then, f"{keyword} ({self._copier.inline(condition, 0)})", guard)
            if otherwise:
                self._scope(otherwise, "else")
            return
        self._sharing.run_per_copy([condition])
        stem = self._copier.names.fresh_stem("passes")
        hoisted = self._simple.hoist(condition, condition)
        for copy, edits in enumerate(hoisted):
            test = as_bool(condition, self._copier.inline(condition, copy, edits))
            self._code.add(f"const bool {stem}_{copy} = {test};", self._at(guard))
        known = [self._simple.values_of(condition, edits) for edits in hoisted]
        sides = [
            (side, [f"{sign}{stem}_{copy}" for copy in self._copies]) for side, sign in ((then, ""), (otherwise, "!"))
        ]
        forked = [each for each in sides if self._is_worth_forking(each[0], condition)]
        ahead = [
            self._simple.load_side(side, [] if (side, passes) in forked else passes, known) for side, passes in sides
        ]
        for place, (side, passes) in enumerate(forked):
            with self._fast_path(side, "else if" if place else "if", passes, guard), self._under(condition):
                self._statements(side)
        with self._code.block("else" if forked else ""):
            for copy in self._copies:
                label = self._label([*then, *otherwise])
                if then:
                    self._piece(then, copy, label, f"if ({stem}_{copy})", ahead[0][copy])
                if otherwise:
                    self._piece(otherwise, copy, label, "else" if then else f"if (!{stem}_{copy})", ahead[1][copy])
                self._place(label)

    def _is_worth_forking(self, side: list[Stmt], condition: Expr) -> bool:
        """Where data decides, a warp would run both forms. Loading ahead then does as well, if it reaches all loads."""
        loads = {load for each in side for load in self._effects.of(each).loads}
        loads_ahead = not self._paths.usually_agrees(condition) and loads <= set(self._simple.first_loads(side))
        return self._gains_together(side, condition) and self._may_fork(condition) and not loads_ahead

    def _gains_together(self, side: list[Stmt], condition: Expr) -> bool:
        may_merge = self._merger.is_on and self._copier.layout.runs != (1, 1) and self._paths.usually_agrees(condition)
        return self._loads(side) or (may_merge and any(self._effects.of(each).stores for each in side))

    def _loop(self, loop: tree.Loop) -> None:
        header = [part for part in loop.children if part is not loop.body]
        continues = None if any(map(flow.loop_jumps, header)) else self._own_continues(flow.inside(loop.body))
        if continues is not None and all(map(self._sharing.is_shared, header)):
            lines = self._copier.lines(loop.start, loop.header_end, 0)
            if not continues:
                self._simple.accumulators.declare_for(loop)
            self._code.extend(lines[:-1])
            outer, self._exits = self._exits, continues
            self._scope(flow.inside(loop.body), lines[-1].text, loop)
            self._exits = outer
        elif (
            loop.condition
            and not any(map(flow.loop_jumps, loop.children))
            and self._can_fuse(loop.condition, loop.body)
        ):
            with self._code.block():
                self._fuse(loop, loop.condition)
        else:
            self._in_sequence([loop])

    def _own_continues(self, body: list[Stmt]) -> set[Node] | None:
        """Those that copies take by themselves. None if they could `break` by themselves."""
        own: set[Node] = set()
        for statement in body:
            jumps = flow.loop_jumps(statement)
            if own or not self._sharing.is_shared(statement):
                if any(jump.keyword == "break" for jump in jumps):
                    return None
                own.update(jumps)
        return own

    def _can_fuse(self, condition: Expr, body: Stmt) -> bool:
        is_pure = self._effects.of(condition).is_pure
        return is_pure and self._gains_together([body], condition) and self._may_fork(condition)

    def _fuse(self, loop: tree.Loop, condition: Expr) -> None:
        """One loop while every copy goes on, then what remains of each."""
        self._statements(flow.inside(loop.init))
        step = [tree.ExprStmt(loop.step.start, loop.step.end, [loop.step], loop.step)] if loop.step else []
        # A step that only changes variables asks for no tests, and runs after all that did.
        covered = [loop.body, *(each for each in step if not self._is_free(each))]
        self._copier.scope.fused_loops.append(loop)
        test = self._paths.all_pass(condition, holds=True)
        with self._fast_path(covered, "while", [test], condition), self._under(condition):
            self._scope(flow.inside(loop.body))
            if loop.step:
                self._expression(loop.step)
        none_goes_on = self._paths.all_pass(condition, holds=False)
        self._copier.scope.fused_loops.pop()
        with self._code.late_block(lambda: "" if self._effects.of(condition).loads else f"if (!({none_goes_on}))"):
            for copy in self._copies:
                own = self._copier.inline(loop.step, copy) if loop.step else ""
                self._code.add("#pragma unroll 1")
                self._piece(
                    flow.inside(loop.body), copy, None, f"for (; {self._copier.inline(condition, copy)}; {own})"
                )

    def _in_sequence(self, statements: list[Stmt]) -> None:
        for copy in self._copies:
            label = self._label(statements)
            self._piece(statements, copy, label)
            self._place(label)

    def _piece(
        self, statements: list[Stmt], copy: int, label: str | None, header: str = "", known: Edits | None = None
    ) -> None:
        """Statements that one copy runs by itself. Its exit must not end the others."""
        jumps = dict.fromkeys(self._exits_in(statements), f"goto {label};")
        for jump in jumps:
            if isinstance(jump, tree.Return) and jump.value:
                value = self._copier.operand(jump.value, copy)
                jumps[jump] = f"{{ {self._results}.set({copy}, {value}); {jumps[jump]} }}"
        self._run_alone(statements, copy, jumps, header, known)

    def _exits_in(self, statements: list[Stmt]) -> list[Node]:
        return [node for each in statements for node in each.walk_own() if node in self._exits]

    def _run_alone(
        self, statements: list[Stmt], copy: int, jumps: Mapping[Node, str], header: str, known: Edits | None = None
    ) -> None:
        self._sharing.run_per_copy(list(statements))
        edits = {jump.start: (jump.end, replacement) for jump, replacement in jumps.items()} | dict(known or {})
        with self._code.block(header):
            for statement in statements:
                self._code.extend(self._copier.lines(statement.start, statement.end, copy, edits))
        self._check_size()

    def _label(self, statements: list[Stmt]) -> str | None:
        """Labels have the scope of the twin, which may hold a version for each layout."""
        layout = self._copier.layout
        wanted = f"left_{layout.runs[0]}x{layout.runs[1]}x{layout.generic_bytes}_at"
        return self._copier.names.fresh(wanted) if self._exits_in(statements) else None

    def _place(self, label: str | None) -> None:
        if label:
            self._code.add(f"{label}:;")

    def _loads(self, statements: list[Stmt]) -> bool:
        return any(self._effects.of(statement).loads for statement in statements)

    def _at(self, node: Node) -> Position:
        return self._effects.source.position(node.start)

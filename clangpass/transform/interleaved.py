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

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from clangpass.analysis import flow
from clangpass.analysis.completeness import is_complete
from clangpass.analysis.facts import Facts
from clangpass.analysis.uniformity.copies import Sharing
from clangpass.analysis.uniformity.values import Spread
from clangpass.frontend import tree
from clangpass.frontend.lexer import attributes
from clangpass.frontend.source import Position
from clangpass.frontend.tree import Expr, Kernel, Kind, Node, Stmt, Variable
from clangpass.transform.code import Code, Line
from clangpass.transform.copier import Copier
from clangpass.transform.loads_first import LoadsFirst
from clangpass.variant import Variant

MAX_COPIES = 64
MAX_BYTES = 400_000
ACCESSORS = {"threadIdx": "thread", "blockIdx": "block", "blockDim": "block_dim", "gridDim": "grid_dim"}
_COMPARISONS = ("<", ">", "<=", ">=", "==", "!=", "&&", "||")


class _TooLarge(Exception):
    pass


@dataclass(frozen=True)
class Interleaved:
    lines: list[Line]
    overlaps_loads: bool
    assumes_whole_warps: bool


def interleave(facts: Facts, variant: Variant, writer_for: Callable[[Sharing], "Interleaver"]) -> Interleaved | None:
    """The code for a thread whose copies are all live, or None where they cannot be interleaved."""
    kernel = facts.kernel
    if variant.copies > MAX_COPIES or kernel.pack_parameters or not _is_supported(facts):
        return None
    sharing = Sharing(kernel, variant, facts.effects, facts.reads)
    while True:
        assumed = set(sharing.per_copy)
        try:
            result = writer_for(sharing).write()
        except (_TooLarge, RecursionError):
            return None
        if result is None or sharing.per_copy == assumed:
            return result


def _is_supported(facts: Facts) -> bool:
    kernel = facts.kernel
    result = flow.final_result(kernel.body) if facts.caller else None
    for node in kernel.body.walk_own():
        match node:
            case tree.Jump(keyword="goto" | "label") | tree.OtherStmt(keyword="declaration"):
                return False
            case tree.Return(value=Expr() as value) if value is not result:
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


def as_bool(condition: Expr, text: str) -> str:
    """Converts as `if` does."""
    is_bool = isinstance(condition, tree.Binary) and condition.operator in _COMPARISONS
    return f"({text})" if is_bool and condition.type.kind is Kind.NUMBER else f"(({text}) ? true : false)"


class Interleaver:
    def __init__(self, copier: Copier) -> None:
        self._code = Code()
        self._copier, self._facts = copier, copier.facts
        self._sharing, self._effects = copier.sharing, copier.facts.effects
        self._copies = range(copier.count)
        self._simple = LoadsFirst(self._code, copier, self._sharing, self._effects)
        self._assumes_whole_warps = False

    def write(self) -> Interleaved | None:
        kernel = self._facts.kernel
        variables = {*kernel.function.parameters, *(node for node in kernel.body.walk() if isinstance(node, Variable))}
        # A hidden mention of a shared variable could be an assignment, so all must be in sight.
        if not self._copier.accounts_for(variables):
            return None
        self._declare_inputs(kernel)
        self._body()
        return Interleaved(self._code.lines, self._simple.overlaps_loads, self._assumes_whole_warps)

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
        statements = flow.before_return(statements)
        for index, statement in enumerate(statements):
            rest = statements[index + 1 :]
            sides = flow.branches(statement, rest) if isinstance(statement, tree.If) else None
            if isinstance(statement, tree.If) and sides and not all(sides) and self._is_opening_guard(statement):
                with self._code.block(
                    f"if ({self._all(statement.condition, holds=not sides[1])})", self._at(statement)
                ):
                    self._until_return(sides[0] or sides[1])
                return
            if isinstance(statement, tree.Block) and not rest:
                with self._code.block():
                    self._until_return(statement.statements)
                return
            if flow.returns(statement) or not self._is_free(statement):
                self._statements(statements[index:])
                break
            self._statement(statement)
        self._code.add("return;")

    def _is_opening_guard(self, guard: tree.If) -> bool:
        is_free = self._is_free(guard.condition) and self._effects.of(guard.condition).is_pure
        return not guard.is_constexpr and is_free and self._may_fork(guard.condition)

    def _is_free(self, node: Node) -> bool:
        """Whether running it again in the sequential form is harmless and cheap."""
        summary = self._effects.of(node)
        has_loop = any(isinstance(inner, tree.Loop | tree.DoLoop) for inner in node.walk())
        return summary.only_changes_variables and not summary.loads and not has_loop

    def _statements(self, statements: list[Stmt]) -> None:
        """If they hold a `return`, the kernel ends after them."""
        statements = flow.before_return(statements)
        for index, statement in enumerate(statements):
            rest = statements[index + 1 :]
            if not flow.returns(statement):
                self._statement(statement)
                continue
            if isinstance(statement, tree.If) and (sides := flow.branches(statement, rest)):
                self._guard(statement, *sides)
            elif isinstance(statement, tree.Block) and not rest:
                self._scope(statement.statements)
            else:
                self._in_sequence([statement, *rest])
            return

    def _scope(self, statements: list[Stmt], header: str = "", at: Node | None = None) -> None:
        with self._code.block(header, self._at(at) if at else None):
            self._statements(statements)

    def _statement(self, statement: Stmt) -> None:
        """One that holds no `return`."""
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
                self._simple.declaration(statement)
            case tree.ExprStmt():
                self._expression(statement.expression)
            case tree.If():
                self._guard(statement, flow.inside(statement.then), flow.inside(statement.otherwise))
            case tree.Loop() if not any(flow.loop_jumps(part) for part in statement.children):
                self._loop(statement)
            case _:
                self._in_sequence([statement])

    def _expression(self, expression: Expr) -> None:
        self._sharing.run_per_copy([expression])
        self._simple.expression(expression)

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
        for copy, edits in enumerate(self._simple.hoist(condition, condition)):
            test = as_bool(condition, self._copier.inline(condition, copy, edits))
            self._code.add(f"const bool {stem}_{copy} = {test};", self._at(guard))
        keyword = "if"
        for side, sign in ((then, ""), (otherwise, "!")):
            if self._loads(side) and self._may_fork(condition):
                self._scope(side, f"{keyword} ({' && '.join(f'{sign}{stem}_{copy}' for copy in self._copies)})", guard)
                keyword = "else if"
        with self._code.block("" if keyword == "if" else "else"):
            for copy in self._copies:
                label = self._label([*then, *otherwise])
                if then:
                    self._piece(then, copy, label, f"if ({stem}_{copy})")
                if otherwise:
                    self._piece(otherwise, copy, label, "else" if then else f"if (!{stem}_{copy})")
                self._place(label)

    def _loop(self, loop: tree.Loop) -> None:
        if all(self._sharing.is_shared(part) for part in loop.children if part is not loop.body):
            header = self._copier.lines(loop.start, loop.header_end, 0)
            self._code.extend(header[:-1])
            self._scope(flow.inside(loop.body), header[-1].text, loop)
        elif loop.condition and self._can_fuse(loop.condition, loop.body):
            with self._code.block():
                self._fuse(loop, loop.condition)
        else:
            self._in_sequence([loop])

    def _can_fuse(self, condition: Expr, body: Stmt) -> bool:
        return self._effects.of(condition).is_pure and self._loads([body]) and self._may_fork(condition)

    def _fuse(self, loop: tree.Loop, condition: Expr) -> None:
        """One loop while every copy goes on, then what remains of each."""
        self._statements(flow.inside(loop.init))
        with self._code.block(f"while ({self._all(condition, holds=True)})", self._at(condition)):
            self._scope(flow.inside(loop.body))
            if loop.step:
                self._expression(loop.step)
        for copy in self._copies:
            step = self._copier.inline(loop.step, copy) if loop.step else ""
            self._code.add("#pragma unroll 1")
            self._piece(flow.inside(loop.body), copy, None, f"for (; {self._copier.inline(condition, copy)}; {step})")

    def _all(self, condition: Expr, *, holds: bool) -> str:
        """Tests a pure condition in every copy."""
        copies = range(1) if self._sharing.is_shared(condition) else self._copies
        tests = (as_bool(condition, self._copier.inline(condition, copy)) for copy in copies)
        return " && ".join(test if holds else f"!{test}" for test in tests)

    def _in_sequence(self, statements: list[Stmt]) -> None:
        for copy in self._copies:
            label = self._label(statements)
            self._piece(statements, copy, label)
            self._place(label)

    def _piece(self, statements: list[Stmt], copy: int, label: str | None, header: str = "") -> None:
        """Statements that one copy runs by itself. Its `return` must not end the others."""
        returns = (node for each in statements for node in each.walk_own() if isinstance(node, tree.Return))
        self._run_alone(statements, copy, dict.fromkeys(returns, f"goto {label};"), header)

    def _run_alone(self, statements: list[Stmt], copy: int, jumps: Mapping[Node, str], header: str) -> None:
        self._sharing.run_per_copy(list(statements))
        edits = {jump.start: (jump.end, replacement) for jump, replacement in jumps.items()}
        with self._code.block(header):
            for statement in statements:
                self._code.extend(self._copier.lines(statement.start, statement.end, copy, edits))
        self._check_size()

    def _label(self, statements: list[Stmt]) -> str | None:
        return self._copier.names.fresh("returned") if any(flow.returns(each) for each in statements) else None

    def _place(self, label: str | None) -> None:
        if label:
            self._code.add(f"{label}:;")

    def _loads(self, statements: list[Stmt]) -> bool:
        return any(self._effects.of(statement).loads for statement in statements)

    def _at(self, node: Node) -> Position:
        return self._effects.source.position(node.start)

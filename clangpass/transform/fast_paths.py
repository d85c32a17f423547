"""The tests that let code be written for the usual case: all copies in bounds, neighbours aligned.

A test of the kernel's inputs is made once, before anything else. Any other joins the condition of the outermost branch
that has a fallback and can already evaluate it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from clangpass.analysis.addresses.runs import Premises, Runs
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Node, Stmt, Variable, unparenthesized
from clangpass.transform.copier import Copier
from clangpass.transform.layout import AXES

_COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
_HARMLESS = (tree.Literal, tree.Name, tree.Builtin, tree.Global, tree.Member, tree.Subscript, tree.Parenthesized)


@dataclass(frozen=True)
class Requirement:
    """An input that must be a multiple of `length`, or aligned for so many elements."""

    input: Expr | str
    """An axis stands for the block's size along it."""
    length: int


@dataclass
class _Branch:
    changing: set[Variable]
    declares_types: bool
    tests: dict[str, None] = field(default_factory=dict)


def as_bool(condition: Expr, text: str) -> str:
    """Converts as `if` does."""
    is_bool = isinstance(condition, tree.Binary) and condition.operator in (*_COMPARISONS, "&&", "||")
    return f"({text})" if is_bool and condition.type.kind is Kind.NUMBER else f"(({text}) ? true : false)"


class FastPaths:
    def __init__(self, copier: Copier) -> None:
        self._copier, self._scope, self._affine, self._layout = copier, copier.scope, copier.affine, copier.layout
        self._effects = copier.facts.effects
        self._branches: list[_Branch] = []
        self._maybe_unset = copier.facts.maybe_unset
        self.requirements: list[Requirement] = []
        self.are_allowed = not (copier.facts.needs_lanes_together or copier.facts.shares_with_block)

    @contextmanager
    def branch(self, statements: list[Stmt]) -> Iterator[dict[str, None]]:
        """Yields the tests that these statements will have asked for by the end."""
        declarations = [node for each in statements for node in each.walk() if isinstance(node, tree.Declaration)]
        branch = _Branch(self.changed_by(statements), not all(each.variables for each in declarations))
        self._branches.append(branch)
        yield branch.tests
        self._branches.pop()

    def changed_by(self, statements: list[Stmt]) -> set[Variable]:
        declared = {node for each in statements for node in each.walk() if isinstance(node, Variable)}
        return declared.union(*(self._effects.of(each).assigned.values() for each in statements))

    def assume(self, test: str, operands: list[Expr]) -> bool:
        """Whether the code being written may count on a test of these expressions."""
        for branch in self._branches if self.are_allowed else ():
            if not branch.declares_types and all(self.is_steady(each, branch.changing) for each in operands):
                branch.tests[test] = None
                return True
        return False

    def is_steady(self, node: Expr, changing: set[Variable]) -> bool:
        """Whether it can be evaluated early, to the same value and with no risk."""
        summary = self._effects.of(node)
        variables = {each.variable for each in node.walk() if isinstance(each, tree.Name)}
        is_fixed = variables.isdisjoint(changing | self._maybe_unset) and all(map(self._scope.is_in_sight, variables))
        return is_fixed and summary.is_pure and not summary.loads and all(map(_is_harmless, node.walk()))

    def require(self, premises: Premises, axis: str, length: int) -> None:
        self.requirements += [Requirement(each or axis, length) for each in premises]

    def usually_agrees(self, condition: Expr) -> bool:
        """Whether it tests ranges of the indices, so that only a few threads' copies can differ."""
        for leaf, _ in _leaves(condition, True, splits_all=True):
            is_comparison = isinstance(leaf, tree.Binary) and leaf.operator in _COMPARISONS
            sides = [self._affine.of(each, self._scope) for each in (tree.operands(leaf) if is_comparison else [leaf])]
            if any(atom.axes and atom.name not in atom.axes for side in sides for atom in side.atoms):
                return False
        return True

    def all_pass(self, condition: Expr, *, holds: bool) -> str:
        """Tests a pure condition in every copy."""
        may_split = self.are_allowed and self._layout.runs != (1, 1) and self.is_steady(condition, set())
        tests = []
        for leaf, sign in _leaves(condition, holds) if may_split else [(condition, holds)]:
            for copy in self._deciding_copies(leaf, holds=sign) if may_split else self._copies_of(leaf):
                tests.append("!" * (not sign) + as_bool(leaf, self._copier.inline(leaf, copy)))
        return " && ".join(tests)

    def _copies_of(self, node: Expr) -> list[int]:
        return [0] if self._copier.sharing.is_shared(node) else list(range(self._copier.count))

    def _deciding_copies(self, test: Expr, *, holds: bool) -> list[int]:
        """Of a run of indices, only the last needs an upper bound, and only the first a lower one."""
        copies = self._copies_of(test)
        if not isinstance(test, tree.Binary) or test.operator[0] not in "<>" or test.operator not in _COMPARISONS:
            return copies
        for index, bound in ((test.left, test.right), (test.right, test.left)):
            is_upper = ((test.operator[0] == "<") == (index is test.left)) == holds
            is_number = self._effects.types.of(bound).kind in (Kind.NUMBER, Kind.ENUM)
            for axis, length in zip(AXES, self._layout.runs, strict=True):
                premises = Runs(axis, length).of_index(index, self._scope) if length > 1 else None
                if premises is not None and not any(premises) and is_number and self._copier.sharing.is_shared(bound):
                    self.require(premises, axis, length)
                    runs = (self._layout.run_from(copy, axis, length) for copy in copies)
                    return [run[-1 if is_upper else 0] for run in runs if run]
        return copies


def _leaves(condition: Expr, holds: bool, *, splits_all: bool = False) -> list[tuple[Expr, bool]]:
    """Tests that must all come out as given."""
    match node := unparenthesized(condition):
        case tree.Unary(operator="!"):
            return _leaves(node.operand, not holds, splits_all=splits_all)
        case tree.Binary(operator="&&" | "||") if splits_all or holds == (node.operator == "&&"):
            return [leaf for each in (node.left, node.right) for leaf in _leaves(each, holds, splits_all=splits_all)]
    return [(node, holds)]


def _is_harmless(node: Node) -> bool:
    match node:
        case tree.Binary(operator="/" | "%" | "<<" | ">>", right=right):
            return isinstance(right, tree.Literal) and bool(right.integer)
        case tree.Subscript():
            return node.type.kind is Kind.ARRAY or node.base.type.kind is Kind.POINTER
    return isinstance(node, (*_HARMLESS, tree.Binary, tree.Unary, tree.Cast, tree.Conditional))

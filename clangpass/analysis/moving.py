"""What may be evaluated earlier than the kernel has it, and what is worth testing in advance."""

from collections.abc import Iterator, Sequence

from clangpass.analysis.facts import Facts
from clangpass.analysis.flow import conjuncts
from clangpass.analysis.varying.copies import Sharing
from clangpass.frontend import tree
from clangpass.frontend.tree import COMPARISONS, Expr, Kind, Node, Stmt, Variable, unparenthesized

_HARMLESS = (tree.Literal, tree.Name, tree.Builtin, tree.Global, tree.Member, tree.Parenthesized)
_MAX_LOOKAHEAD = 128
"""Of statements."""


def changed_by(facts: Facts, statements: Sequence[Stmt]) -> set[Variable]:
    declared = {node for each in statements for node in each.walk() if isinstance(node, Variable)}
    return declared.union(*(facts.effects.of(each).assigned.values() for each in statements))


def declares_types(statements: Sequence[Stmt]) -> bool:
    """Code that is moved above them could not name those."""
    return any(isinstance(node, tree.Declaration) and not node.variables for each in statements for node in each.walk())


def mentions_escaped(facts: Facts, root: Node) -> bool:
    """A pointer may lead to such a variable, which is then an access that no list of loads or stores has."""
    return any(isinstance(each, tree.Name) and each.variable in facts.scope.escaped for each in root.walk())


def bound_to_references(root: Node) -> set[Expr]:
    """These count as loads where a copy might be bound. A variable cannot stand for them."""
    references = (each for each in root.walk() if isinstance(each, Variable) and each.type.kind is Kind.REFERENCE)
    return {value for each in references if each.value for value in (each.value, unparenthesized(each.value))}


def is_steady(facts: Facts, node: Expr, changing: set[Variable]) -> bool:
    """Whether it can be evaluated before `changing` are, to the same value and with no risk."""
    summary = facts.effects.of(node)
    if summary.effects or summary.loads or not all(map(is_harmless, node.walk())):
        return False
    variables = {each.variable for each in node.walk() if isinstance(each, tree.Name)}
    is_fixed = variables.isdisjoint(changing) and variables.isdisjoint(facts.maybe_unset)
    return is_fixed and all(map(facts.scope.is_in_sight, variables))


def has_steady_address(facts: Facts, place: Expr, changing: set[Variable]) -> bool:
    match place := unparenthesized(place):
        case tree.Name():
            return place.variable.type.kind is Kind.REFERENCE and place.variable not in changing
        case tree.Member(base=Expr() as whole, is_arrow=False):
            return has_steady_address(facts, whole, changing)
        case tree.Subscript() if place.base.type.kind is Kind.ARRAY and not isinstance(place.base, tree.Global):
            return has_steady_address(facts, place.base, changing) and is_steady(facts, place.index, changing)
        case tree.Member(base=Expr()) | tree.Subscript() | tree.Unary(operator="*"):
            return all(is_steady(facts, each, changing) for each in tree.operands(place))
    return False


def compiles_for_any_arguments(facts: Facts, node: Expr) -> bool:
    """Of its template. `m << 2` or `Pad<N>::size` may be right only in the branch of an `if constexpr` that has it."""
    for each in (each for each in node.walk() if isinstance(each, Expr)):
        is_constant = isinstance(each, tree.Literal | tree.Global)
        may_name_type = isinstance(each, tree.Cast) or (
            is_constant and facts.kernel.source.tokens(each.start, each.end)[1:]
        )
        if may_name_type or each.type.kind is Kind.GENERIC:
            return False
    return True


def usually_agrees(facts: Facts, condition: Expr) -> bool:
    """Whether it tests ranges of the indices, so that only a few threads' copies can differ."""
    for leaf, _ in conjuncts(condition, splits_all=True):
        is_comparison = isinstance(leaf, tree.Binary) and leaf.operator in COMPARISONS
        sides = [facts.affine.of(each, facts.scope) for each in (tree.operands(leaf) if is_comparison else [leaf])]
        if any(atom.axes and atom not in atom.axes for side in sides for atom in side.atoms):
            return False
    return True


def first_loads(facts: Facts, statements: list[Stmt]) -> list[Expr]:
    """Those that the first is sure to make, and for which a copy of the value can stand."""
    loads = facts.effects.of(statements[0]).movable_loads if _is_simple(facts, statements[0]) else []
    return [each for each in loads if facts.effects.types.of(each).is_scalar]


def first_divisions(facts: Facts, node: Node) -> list[tree.Binary | tree.Assign]:
    """Those of integers that a statement is sure to make, from values that it finds."""
    root = node.variables[0].value if isinstance(node, tree.Declaration) and len(node.variables) == 1 else node
    declared = {each for each in node.walk() if isinstance(each, Variable)}
    found = [
        each
        for each in always_evaluated(node)
        if isinstance(each, tree.Binary | tree.Assign) and each.operator in ("/", "%", "/=", "%=")
        if all(part.type.is_wide_integer for part in tree.operands(each)) and not _mentions(each, declared)
    ]
    return found if found and has_no_effect_but(facts, node, root if isinstance(root, Expr) else None) else []


def always_evaluated(node: Node) -> Iterator[Node]:
    """The parts of an expression or a declaration that no `?:`, `&&` or `||` can skip."""
    yield node
    is_fork = isinstance(node, tree.Conditional) or (isinstance(node, tree.Binary) and node.operator in ("&&", "||"))
    for child in [] if isinstance(node, tree.Literal) else node.children[:1] if is_fork else node.children:
        yield from always_evaluated(child)


def later_loads(facts: Facts, sharing: Sharing, from_here: Sequence[Stmt]) -> list[Expr]:
    """Those after the first statement that could as well happen before it, and that differ between copies."""
    found: list[Expr] = []
    changed: set[Variable] = set()
    for place, statement in enumerate(from_here[:_MAX_LOOKAHEAD]):
        if not _is_simple(facts, statement):
            break
        summary = facts.effects.of(statement)
        changed |= changed_by(facts, [statement]) if isinstance(statement, tree.Declaration) else set()
        if place and summary.loads and not sharing.is_shared(statement):
            loads = (load for part in independent_parts(statement) for load in facts.effects.of(part).movable_loads)
            found += (load for load in loads if all(is_steady(facts, each, changed) for each in tree.operands(load)))
        # A pointer may lead to a variable that has escaped.
        if not summary.only_changes_variables or not all(map(facts.scope.is_in_sight, summary.assigned.values())):
            break
        changed.update(summary.assigned.values())
    return found


def independent_parts(node: Node) -> Sequence[Node]:
    """Those of `float a = x[i], b = y[i];` that do not wait for each other."""
    if isinstance(node, tree.Declaration) and len(node.variables) > 1:
        return [each for each in node.variables if not _mentions(each, set(node.variables))]
    return [node]


def has_no_effect_but(facts: Facts, node: Node, root: Expr | None) -> bool:
    return facts.effects.of(node).effects in ([], [unparenthesized(root) if root else None])


def must_stay_whole(facts: Facts, statement: tree.Declaration) -> bool:
    """`decltype(auto)` looks at how its value is written, and `sizeof` may mention the variable itself."""
    specifiers = facts.kernel.source.text[statement.start : statement.variables[0].name_offset]
    return "decltype" in specifiers or any(_mentions(each, {each}) for each in statement.variables)


def can_be_held(value: Expr) -> bool:
    """Whether `auto` gives a variable that behaves as the expression does."""
    is_implicit = any((child.start, child.end) == (value.start, value.end) for child in value.children)
    return not is_implicit and not any(
        isinstance(node, tree.InitializerList) or (isinstance(node, tree.Member) and node.is_bitfield)
        for node in value.walk()
    )


def _is_simple(facts: Facts, statement: Stmt) -> bool:
    """Whether its loads can be made ahead of it."""
    match statement:
        case tree.Declaration(variables=[first, *others]) if not must_stay_whole(facts, statement):
            return has_no_effect_but(facts, statement, None if others else first.value)
        case tree.ExprStmt():
            return has_no_effect_but(facts, statement, statement.expression)
    return False


def _mentions(node: Node, variables: set[Variable]) -> bool:
    return any(isinstance(each, tree.Name) and each.variable in variables for each in node.walk())


def is_harmless(node: Node) -> bool:
    match node:
        case tree.Binary(operator="/" | "%" | "<<" | ">>", right=right):
            return isinstance(right, tree.Literal) and bool(right.integer)
        case tree.Subscript():
            return node.type.kind is Kind.ARRAY or node.base.type.kind is Kind.POINTER
    return isinstance(node, (*_HARMLESS, tree.Binary, tree.Unary, tree.Cast, tree.Conditional))

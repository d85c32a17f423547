"""Questions about where control goes in a list of statements."""

from collections.abc import Collection

from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Node, Stmt


def returns(node: Node) -> bool:
    return any(isinstance(inner, tree.Return) for inner in node.walk_own())


def loop_jumps(node: Node, *, in_switch: bool = False) -> list[tree.Jump]:
    """The `break`s and `continue`s that belong to a loop around `node`."""
    children = node.children
    match node:
        case tree.Jump(keyword="break" | "continue"):
            return [] if in_switch and node.keyword == "break" else [node]
        case tree.NestedScope():
            return []
        case tree.Loop() | tree.DoLoop():
            children = [part for part in children if part is not node.body]
        case tree.OtherStmt(keyword="loop" | "cxx_for_range"):
            children = children[:-1] if isinstance(children[-1], Stmt) else children
    in_switch = in_switch or (isinstance(node, tree.OtherStmt) and node.keyword == "switch")
    return [jump for child in children for jump in loop_jumps(child, in_switch=in_switch)]


def final_result(body: tree.Block) -> Expr | None:
    last = body.statements[-1] if body.statements else None
    return last.value if isinstance(last, tree.Return) else None


def is_empty(node: Node) -> bool:
    return isinstance(node, tree.OtherStmt) and node.keyword == "null"


def inside(statement: Stmt | None) -> list[Stmt]:
    """A branch's or a loop's statements."""
    if isinstance(statement, tree.Block):
        return statement.statements
    return [statement] if statement else []


def before_return(statements: list[Stmt], exits: Collection[Node] | None = None) -> list[Stmt]:
    """The statements that can run, for a list after which the function ends. A returned value is among them.

    With `exits`, it is these statements that end it, and not `return`.
    """
    for index, each in enumerate(statements):
        if _is_exit(each, exits):
            return statements[: index + (exits is not None and isinstance(each, tree.Return) and bool(each.value))]
    return statements


def _is_exit(statement: Stmt, exits: Collection[Node] | None) -> bool:
    return isinstance(statement, tree.Return) if exits is None else statement in exits


def branches(
    guard: tree.If, rest: list[Stmt], exits: Collection[Node] | None = None
) -> tuple[list[Stmt], list[Stmt]] | None:
    """What runs until the kernel ends if the condition holds, and if not. None if `rest` would be in both.

    if (i >= n) return;  rest        becomes        if (i >= n) {} else { rest }
    """
    ends = [any(_is_exit(each, exits) for each in inside(side)) for side in (guard.then, guard.otherwise)]
    if rest and (not any(ends) or any(isinstance(each, tree.Declaration) for each in guard.children)):
        return None
    then, otherwise = (
        before_return(inside(branch), exits) if has_ended or not rest else [*([branch] if branch else []), *rest]
        for branch, has_ended in zip((guard.then, guard.otherwise), ends, strict=True)
    )
    return then, otherwise


def conjuncts(condition: Expr, *, holds: bool = True, splits_all: bool = False) -> list[tuple[Expr, bool]]:
    """Tests that must all come out as given. With `splits_all`, they are all of its tests instead."""
    match node := tree.unparenthesized(condition):
        case tree.Unary(operator="!"):
            return conjuncts(node.operand, holds=not holds, splits_all=splits_all)
        case tree.Binary(operator="&&" | "||") if splits_all or holds == (node.operator == "&&"):
            sides = (conjuncts(each, holds=holds, splits_all=splits_all) for each in (node.left, node.right))
            return [leaf for side in sides for leaf in side]
    return [(node, holds)]

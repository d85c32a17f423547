"""Finds the variables that have no value on some paths, and so must not be read earlier than the kernel reads them."""

from clangpass.frontend import tree
from clangpass.frontend.tree import Kind, Node, Stmt, Variable, unparenthesized


def maybe_unset(body: Node) -> set[Variable]:
    """Those with no initialiser, unless the next statement of their block that mentions them assigns to them."""
    bare = (node for node in body.walk() if isinstance(node, Variable) and node.value is None)
    unset = {each for each in bare if not (each.is_static or each.is_shared or each.type.kind is Kind.ARRAY)}
    for block in (node for node in body.walk() if unset and isinstance(node, tree.Block)):
        waiting: set[Variable] = set()
        for statement in block.statements:
            if waiting:
                unset -= waiting & _assigned_by(statement)
                waiting -= {node.variable for node in statement.walk() if isinstance(node, tree.Name)}
            if isinstance(statement, tree.Declaration):
                waiting |= unset.intersection(statement.variables)
    return unset


def _assigned_by(statement: Stmt) -> set[Variable]:
    match statement:
        case tree.ExprStmt(expression=tree.Assign(operator="=", target=target)):
            name = unparenthesized(target)
            return {name.variable} if isinstance(name, tree.Name) else set()
        case tree.If(otherwise=Stmt() as otherwise):
            return _assigned_by(statement.then) & _assigned_by(otherwise)
        case tree.Loop(init=Stmt() as init):
            return _assigned_by(init)
        case tree.Block():
            return set().union(*map(_assigned_by, statement.statements[:1]))
    return set()

"""Recognises a loop whose counter takes even steps towards a bound, as in `for (k = first; k < bound; k += step)`."""

from dataclasses import dataclass

from clangpass.analysis.addresses.affine import Affine
from clangpass.analysis.addresses.scope import Scope
from clangpass.frontend import tree
from clangpass.frontend.tree import Expr, Kind, Type, Variable, unparenthesized

_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_NOT_INTEGERS = ("", "FLOAT", "DOUBLE", "LONGDOUBLE", "INT128", "UINT128", "NULLPTR")
_LONGEST_STEP = 2**20


@dataclass(frozen=True, eq=False)
class Counted:
    """Nothing else changes the counter. Whether the bound and the step stay as they are is left open."""

    loop: tree.Loop
    counter: tree.Name
    """As the condition mentions it."""
    operator: str
    """With the counter on its left."""
    bound: Expr
    step: Expr | int
    """Its size, whichever way it goes."""
    first: Expr | None
    """None unless the loop's own start sets it."""

    @property
    def is_rising(self) -> bool:
        return self.operator[0] == "<"

    @property
    def gap(self) -> int:
        """Between the bound and the furthest value."""
        return int(self.operator in "<>")

    def turns(self, affine: Affine, scope: Scope) -> int | None:
        """Where they seem to be a constant number."""
        if self.first is None or not isinstance(self.step, int):
            return None
        distance = affine.of(self.bound, scope) - affine.of(self.first, scope)
        length = distance.constant if self.is_rising else -distance.constant
        return None if distance.atoms else max((length - self.gap) // self.step + 1, 0)


def counted(loop: tree.Loop, scope: Scope) -> Counted | None:
    condition, step = (each and unparenthesized(each) for each in (loop.condition, loop.step))
    if not (isinstance(condition, tree.Binary) and condition.operator in _MIRRORED and isinstance(step, tree.Assign)):
        return None
    variable = scope.effects.of(step).assigned.get(step)
    sides = (
        (unparenthesized(condition.left), condition.operator, condition.right),
        (unparenthesized(condition.right), _MIRRORED[condition.operator], condition.left),
    )
    for counter, operator, bound in sides:
        if not (isinstance(counter, tree.Name) and counter.variable is variable and counter.type.is_wide_integer):
            continue
        parts = (loop.body, condition, step)
        changes = [node for each in parts for node, own in scope.effects.of(each).assigned.items() if own is variable]
        size = _step_size(step, counter.variable, "+" if operator[0] == "<" else "-")
        if changes == [step] and size and scope.is_in_sight(counter.variable) and is_integer(bound.type):
            return Counted(loop, counter, operator, bound, size, _first_value(loop, counter.variable, scope))
    return None


def is_integer(declared: Type) -> bool:
    """A template's type may be any number."""
    return declared.kind is Kind.NUMBER and declared.number not in _NOT_INTEGERS


def _step_size(step: tree.Assign, counter: Variable, sign: str) -> Expr | int | None:
    match step.operator, step.value and unparenthesized(step.value):
        case operator, None if operator == sign * 2:
            return 1
        case operator, Expr() as size if operator == f"{sign}=":
            pass
        case "=", tree.Binary(left=tree.Name() as old, right=size) as sum_ if sum_.operator == sign:
            if old.variable is not counter:
                return None
        case _:
            return None
    if isinstance(size, tree.Literal | tree.Global) and size.integer is not None and is_integer(size.type):
        return size.integer if 0 < size.integer < _LONGEST_STEP else None
    return size if is_integer(size.type) else None


def _first_value(loop: tree.Loop, counter: Variable, scope: Scope) -> Expr | None:
    match loop.init:
        case tree.Declaration(variables=[only]) if only is counter:
            value = only.value
        case tree.ExprStmt(expression=tree.Assign(operator="=", target=tree.Name() as target, value=value)):
            value = value if target.variable is counter else None
        case _:
            return None
    return value if value and is_integer(value.type) and scope.effects.of(value).is_pure else None

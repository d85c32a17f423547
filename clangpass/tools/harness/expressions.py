"""A harness's numbers are formulas over its size and block shape, so that one harness serves at any scale."""

import ast
import functools
import math
import operator
from collections.abc import Callable, Mapping

from clangpass.support.errors import UsageError

Formula = int | float | str
NAMES = ("size", "block_x", "block_y", "block_z", "threads")
_MAX_LENGTH = 200
_MAX_EXPONENT = 64
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {"ceil": math.ceil, "min": min, "max": max}


def evaluate(formula: Formula, names: Mapping[str, int]) -> float:
    if not isinstance(formula, str):
        return formula
    try:
        value = _value(_parse(formula), names)
        float(value)  # an integer may be too large for any type
        return value
    except (SyntaxError, ValueError, TypeError, ArithmeticError) as error:
        cause = "it does not parse" if isinstance(error, SyntaxError) else error
        raise UsageError(f"bad formula {formula[:_MAX_LENGTH]!r}: {cause}") from None


def whole(formula: Formula, names: Mapping[str, int], least: int) -> int:
    value = evaluate(formula, names)
    if not least <= value < 2**31 or value != int(value):
        raise UsageError(f"{formula!r} is {value} at size {names['size']}; expected a whole number, {least} to 2**31-1")
    return int(value)


@functools.cache
def _parse(text: str) -> ast.expr:
    if len(text) > _MAX_LENGTH:
        raise ValueError(f"it is longer than {_MAX_LENGTH} characters")
    return ast.parse(text.strip(), mode="eval").body


def _value(node: ast.expr, names: Mapping[str, int]) -> float:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.Name(name) if name in names:
            return names[name]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand, names))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            first, second = _value(left, names), _value(right, names)
            if isinstance(sign, ast.Pow) and (abs(second) > _MAX_EXPONENT or not 0 <= first <= 2**_MAX_EXPONENT):
                raise ValueError("the power is out of range")
            return _OPERATORS[type(sign)](first, second)
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(_value(each, names) for each in arguments))
    raise ValueError(
        f"'{ast.unparse(node)}' is unknown; use numbers, + - * / // % **, {', '.join([*_FUNCTIONS, *NAMES])}"
    )

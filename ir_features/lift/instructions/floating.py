"""Single and double precision. Approximate instructions give the host's accurate result."""

import math

from ir_features.lift.abi import Rounding
from ir_features.lift.builder import Value, constant, i32, type_suffix
from ir_features.lift.context import Context
from ir_features.lift.instructions.table import lifts

ROUNDINGS = "rn rz rm rp"
_SMALLEST_NORMAL = {"float": 2.0**-126, "double": 2.0**-1022}
_FUNCTIONS = {"sin": "sin", "cos": "cos", "lg2": "log2", "ex2": "exp2", "tanh": "tanh"}


def rounding(c: Context) -> Rounding:
    return Rounding[(c.flag_among(ROUNDINGS) or "rn").upper()]


def flush(c: Context, value: Value, smallest_normal: float = 0.0) -> Value:
    """Under .ftz, a subnormal becomes a zero of its sign."""
    if "ftz" not in c.flags:
        return value
    is_subnormal = c.compare("olt", c.intrinsic("fabs", value), smallest_normal or _SMALLEST_NORMAL[value.type])
    return c.select(is_subnormal, c.intrinsic("copysign", constant(value.type, 0), value), value)


def saturate(c: Context, value: Value) -> Value:
    if "sat" not in c.flags:
        return value
    positive = c.select(c.compare("ogt", value, 0), value, 0)
    return c.select(c.compare("olt", positive, 1), positive, 1)


def compute(c: Context, operation: str, *inputs: Value) -> Value:
    """add, sub, mul, div, fma or sqrt, in the instruction's rounding mode."""
    if (mode := rounding(c)) != Rounding.RN:
        return c.call(inputs[0].type, f"ptx_rounded_{operation}_{type_suffix(inputs[0].type)}", i32(mode), *inputs)
    return c.intrinsic(operation, *inputs) if operation in ("fma", "sqrt") else c.binary(f"f{operation}", *inputs)


def function_of(c: Context, value: Value) -> Value:
    return c.intrinsic(_FUNCTIONS[c.opcode], value)


def extreme_of(c: Context, left: Value, right: Value) -> Value:
    """-0 is below +0, and a NaN loses to a number unless the instruction says .NaN."""
    return c.intrinsic(f"{c.opcode}imum" if "NaN" in c.flags else f"{c.opcode}imumnum", left, right)


def _inputs(c: Context) -> list[Value]:
    return [flush(c, value) for value in c.sources()]


def _finish(c: Context, value: Value) -> None:
    """The host's NaN depends on the order of operands, which a compiler may swap. Trials have one NaN only."""
    if c.unit.for_trials:
        value = c.select(c.compare("ord", value, value), value, math.nan)
    c.result(value)


@lifts("add sub mul div fma mad sqrt", "float", f"{ROUNDINGS} ftz sat approx full")
def arithmetic(c: Context) -> None:
    _finish(c, saturate(c, flush(c, compute(c, "fma" if c.opcode == "mad" else c.opcode, *_inputs(c)))))


@lifts("rcp rsqrt", "float", f"{ROUNDINGS} ftz approx")
def reciprocal(c: Context) -> None:
    (value,) = _inputs(c)
    divisor = compute(c, "sqrt", value) if c.opcode == "rsqrt" else value
    _finish(c, flush(c, compute(c, "div", constant(value.type, 1), divisor)))


@lifts(" ".join(_FUNCTIONS), "float", "approx ftz")
def transcendental(c: Context) -> None:
    _finish(c, flush(c, function_of(c, *_inputs(c))))


@lifts("abs", "float", "ftz")
def absolute(c: Context) -> None:
    c.result(c.intrinsic("fabs", *_inputs(c)))


@lifts("neg", "float", "ftz")
def negate(c: Context) -> None:
    _finish(c, c.value(c.type.llvm, f"fneg {_inputs(c)[0]}"))


@lifts("copysign", "float")
def copy_sign(c: Context) -> None:
    c.result(c.intrinsic("copysign", c.source(2), c.source(1)))


@lifts("min max", "float", "ftz NaN")
def extreme(c: Context) -> None:
    result, *others = _inputs(c)
    for other in others:
        result = extreme_of(c, result, other)
    _finish(c, result)

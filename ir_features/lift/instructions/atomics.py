"""atom and red. No other thread runs between the load and the store, so plain ones serve."""

from ir_features.errors import UnsupportedPtx
from ir_features.lift.abi import Access
from ir_features.lift.builder import THREAD, Value, constant
from ir_features.lift.context import Context, elements
from ir_features.lift.instructions.half import narrow, widen
from ir_features.lift.instructions.memory import ORDERS, SPACES, access, state_space
from ir_features.lift.instructions.table import lifts

_OPERATIONS = "add and or xor min max inc dec exch cas"


@lifts("atom red", "int float half", f"{SPACES} {ORDERS} {_OPERATIONS} noftz L2::cache_hint v2 v4 v8")
def atomic(c: Context) -> None:
    address, *operands = c.operands[1:] if c.opcode == "atom" else c.operands
    operation, size = c.flag_among(_OPERATIONS), c.type.bits // 8
    values = [c.read(element, c.type) for element in elements(operands[0])]
    replacement = c.read(operands[1], c.type) if operation == "cas" else None
    base = access(c, state_space(c), address, size * len(values), Access.ATOMIC)
    for index, value in enumerate(values):
        pointer = c.offset(base, index * size)
        old = c.load(c.type.llvm, pointer)
        if replacement:
            new = c.select(c.compare("eq", old, value), replacement, old)
        elif operation == "add" and c.type.kind != "int" and c.unit.for_trials:
            new = _exact_sum(c, pointer, old, value)
        else:
            new = _update(c, operation, old, value)
        c.store(new, pointer)
        if c.opcode == "atom":
            c.write(elements(c.operands[0])[index], old)


def _exact_sum(c: Context, pointer: Value, old: Value, value: Value) -> Value:
    """The runtime keeps each sum unrounded, so that the order of its terms does not show."""

    def add(lane: int, before: Value, term: Value) -> Value:
        return c.call("double", "ptx_trial_sum", THREAD, c.offset(pointer, 2 * lane), before, term)

    if c.type.kind == "float":
        return c.cast("fptrunc", add(0, c.cast("fpext", old, "double"), c.cast("fpext", value, "double")), old.type)
    pairs = zip(widen(c, old, c.type), widen(c, value, c.type), strict=True)
    return narrow(c, [add(lane, *pair) for lane, pair in enumerate(pairs)], c.type)


def _update(c: Context, operation: str, old: Value, value: Value) -> Value:
    match c.type.kind, operation:
        case _, "exch":
            return value
        case "float", "add":
            return c.binary("fadd", old, value)
        case "half", "add":
            pairs = zip(widen(c, old, c.type), widen(c, value, c.type), strict=True)
            return narrow(c, [c.binary("fadd", *pair) for pair in pairs], c.type)
        case "int", "add" | "and" | "or" | "xor":
            return c.binary(operation, old, value)
        case "int", "min" | "max":
            return c.intrinsic(("s" if c.type.signed else "u") + operation, old, value)
        case "int", "inc":
            return c.select(c.compare("uge", old, value), constant(old.type, 0), c.binary("add", old, 1))
        case "int", "dec":
            wraps = c.binary("or", c.compare("eq", old, 0), c.compare("ugt", old, value))
            return c.select(wraps, value, c.binary("sub", old, 1))
    raise UnsupportedPtx

"""What each instruction that only computes does, as a function of its operands."""

from functools import cache

from clangpass.check.machine.floats import conversion, float_comparison, float_operation
from clangpass.check.machine.integers import COMPARISONS, LOGIC, integer_operation
from clangpass.check.machine.numbers import Operation, format_of, mask_and_sign, scrambled, width_of
from clangpass.check.machine.places import LOCAL, PARAMETERS, SHARED, WINDOW_BITS
from clangpass.check.machine.stops import Unsupported

_PURE = frozenset(
    """abs add bmsk fma fns mad max min prmt set slct sub szext testp vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4
    vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vset vset2 vset4 vshl vshr vsub vsub2 vsub4 suq
    txq""".split()  # noqa: SIM905
)
"""Those of which some forms are not modelled. No compiler writes or folds those by itself."""


@cache
def operation_of(opcode: str, modifiers: tuple[str, ...]) -> Operation:
    mnemonic, name = ".".join((opcode, *modifiers)), modifiers[-1] if modifiers else ""
    match opcode:
        case "selp":
            return lambda a, b, condition: a if condition & 1 else b
        case "cvt":
            return conversion(modifiers)
        case "isspacep":
            window = {"shared": SHARED, "local": LOCAL}.get(name)
            if window:
                return lambda address: address >> WINDOW_BITS == window
            return lambda address: address >> WINDOW_BITS not in (SHARED, LOCAL, PARAMETERS)
        case "setp" if not name.endswith("x2"):
            return _comparison(modifiers)
    found = name and (float_operation if format_of(name) else integer_operation)(opcode, modifiers)
    if found:
        return found
    if opcode not in _PURE:
        raise Unsupported(mnemonic)
    mask, function = (1 << (width_of(name) or 32)) - 1, scrambled(mnemonic, "pred" if opcode == "testp" else name)
    return lambda *operands: function(*(each & mask for each in operands))


def _comparison(modifiers: tuple[str, ...]) -> Operation:
    relation, name = modifiers[0], modifiers[-1]
    compare: Operation
    if floating := format_of(name):
        compare = float_comparison(relation, floating)
    else:
        holds, (mask, sign) = COMPARISONS[relation], mask_and_sign(name)

        def compare(a: int, b: int) -> int:
            return holds(a & mask ^ sign, b & mask ^ sign)

    join = LOGIC.get(modifiers[1])
    return (lambda a, b, c: join(compare(a, b), c)) if join else compare

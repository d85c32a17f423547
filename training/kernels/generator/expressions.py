"""Random arithmetic, from a plain copy to chains of transcendentals."""

from collections.abc import Sequence

from training.kernels.generator.draft import Draft

_CHEAP_FUNCTIONS = ("fabs", "floor", "sqrt", "rsqrt", "exp", "exp")
_COSTLY_FUNCTIONS = ("log", "tanh", "sin", "cos", "erf", "atan")
_RARE_FUNCTIONS = ("normcdf", "erfc", "cbrt", "tan", "asin", "log10", "log1p", "exp2", "cosh", "ceil", "round")
_SHORT = 30  # characters of an expression that people would write twice


def literal(draft: Draft) -> str:
    if not draft.element.is_real:
        return str(draft.pick(1, 2, 3, 7, 16, 31, 100, 255))
    digits = draft.pick("0.5", "2.0", "0.25", "1.0", "0.1")
    if draft.type == "T" and draft.chance(0.5):
        return f"T({digits})"
    # People leave the suffix out, and so compute in double precision unawares.
    return digits + (draft.element.suffix if draft.chance(0.93) else "")


def zero(draft: Draft) -> str:
    return f"0.0{draft.element.suffix}" if draft.element.is_real and draft.chance(0.7) else "0"


def middle(draft: Draft) -> str:
    """A threshold that half of all inputs exceed."""
    return f"0.5{draft.element.suffix}" if draft.element.is_real else "50"


def coefficient(draft: Draft) -> str:
    return draft.scalar() if draft.chance(0.45) else literal(draft)


def combine(draft: Draft, terms: Sequence[str], operations: int = 0) -> str:
    """An expression that uses each term, and about `operations` steps more than that takes."""
    parts = [f"{coefficient(draft)} * {term}" if draft.chance(0.25) else term for term in terms] or [coefficient(draft)]
    for _ in range(operations):
        position = draft.random.randrange(len(parts))
        parts[position] = step(draft, parts[position])
    operators = ("+", "+", "+", "-", "*") if draft.element.is_real else ("+", "+", "+", "-", "*", "^", "|")
    expression = parts[0]
    for part in parts[1:]:
        expression = f"{_grouped(expression) if draft.chance(0.15) else expression} {draft.pick(*operators)} {part}"
    return expression


def few_operations(draft: Draft) -> int:
    return draft.weighted({0: 60, 1: 25, 2: 10, 3: 5})


def step(draft: Draft, value: str) -> str:
    """One more operation on `value`."""
    if draft.chance(0.08):
        return f"{_helper(draft)}({value})"
    return _real_step(draft, value) if draft.element.is_real else _integer_step(draft, value)


def _real_step(draft: Draft, value: str) -> str:
    suffix = draft.element.suffix
    if draft.is_wide and draft.chance(0.35):
        return _rarer_step(draft, _grouped(value))
    kind = draft.weighted({"affine": 30, "limit": 15, "divide": 15, "cheap": 22, "costly": 15, "power": 3})
    if kind == "affine":
        return f"({_grouped(value)} * {literal(draft)} {draft.pick('+', '-')} {literal(draft)})"
    if kind == "limit":
        return f"{draft.pick('fmax', 'fmin')}{suffix}({value}, 0.0{suffix})"
    if kind == "divide":
        one = f"1.0{suffix}"
        return draft.pick(f"{_grouped(value)} / {draft.pick('3.0', '9.0')}{suffix}", f"{one} / ({one} + {value})")
    if kind == "power":
        return f"pow{suffix}({value}, 1.5{suffix})"
    return f"{draft.pick(*(_CHEAP_FUNCTIONS if kind == 'cheap' else _COSTLY_FUNCTIONS))}{suffix}({value})"


def _rarer_step(draft: Draft, value: str) -> str:
    suffix = draft.element.suffix if draft.chance(0.7) else ""
    cast = f"({draft.element.arithmetic})"
    function = draft.pick(*_RARE_FUNCTIONS)
    fast = f"{draft.pick('__expf', '__logf', '__sinf')}({value})" if suffix else f"-{value}"
    steps = {
        f"{function}{suffix}({value})": 25,
        f"pow{suffix}({value}, 2)": 12,
        f"sqrt{suffix}({value} + 1e-6{suffix})": 15,
        f"{draft.pick('atan2', 'fmod', 'hypot', 'copysign')}{suffix}({cast}{value}, {cast}{literal(draft)})": 8,
        f"{cast}({value} {draft.pick('>', '<=', '!=')} 0.5{suffix})": 8,
        f"({value} {draft.pick('<=', '>=', '<')} 0.5{suffix} ? {cast}0 : {cast}{value})": 14 * (len(value) < _SHORT),
        f"{cast}(int)({value} * 100)": 6,
        f"({fast})": 12,
    }
    return draft.weighted(steps)


def _integer_step(draft: Draft, value: str) -> str:
    if draft.chance(0.2):
        cast = f"({draft.element.arithmetic})"
        return f"{draft.pick('min', 'max')}({cast}({value}), {cast}{literal(draft)})"
    operation = draft.pick("* 5", "+ 1", ">> 2", "<< 1", "& 127", "% 10", "/ 3", "^ 85")
    return f"({_grouped(value)} {operation})"


def _helper(draft: Draft) -> str:
    kind, suffix = draft.element.arithmetic, draft.element.suffix
    real_bodies = ("v * v", "v > 0 ? v : 0", f"1 / (1 + exp{suffix}(-v))", f"v * tanh{suffix}(v) + sin{suffix}(v)")
    integer_bodies = ("v * v", "v > 255 ? 255 : v", "(v ^ (v >> 3)) * 9", "v % 13 + v / 7")
    body = draft.pick(*(real_bodies if draft.element.is_real else integer_bodies))
    return draft.helper(kind, f"{kind} v", [f"return {body};"])


def _grouped(expression: str) -> str:
    depth = 0
    for character in expression:
        depth += (character in "([") - (character in ")]")
        if character == " " and depth == 0:
            return f"({expression})"
    return expression


def store(draft: Draft, target: str, terms: Sequence[str], operations: int | None = None) -> list[str]:
    """Statements that compute something of `terms` and store it, in one of the usual ways."""
    operations = few_operations(draft) if operations is None else operations
    lines = []
    if draft.chance(0.2):
        names = [draft.fresh("v") for _ in terms]
        lines = [draft.local(name, term) for name, term in zip(names, terms, strict=True)]
        terms = names
    value = combine(draft, terms, operations)
    form = draft.weighted({"assign": 68, "update": 12, "temporary": 8, "select": 8, "branch": 4})
    if form == "assign":
        return [*lines, f"{target} = {value};"]
    if form == "update":
        return [*lines, f"{target} {draft.pick('+=', '+=', '-=', '*=')} {value};"]
    result, limit = draft.fresh("r"), middle(draft)
    lines.append(draft.local(result, value))
    if form == "temporary":
        return [*lines, f"{target} = {result};"]
    if form == "select":
        return [*lines, f"{target} = {result} > {limit} ? {limit} : {result};"]
    taken, other = f"{target} = {result};", f"{target} = {step(draft, result)};"
    return [*lines, *draft.nest(f"if ({result} > {limit})", [taken]), *draft.nest("else", [other])]

"""Long bodies, as simulations and optimisers have: many arrays and parameters, named steps, and branches on data."""

from collections.abc import Sequence

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import coefficient, combine, middle, step
from training.kernels.generator.frames import cell, frame_1d, frame_2d

_MOST_PARAMETERS = 6


class _Calculation:
    """Named steps. Each takes values that no other step has taken yet, so that the compiler can drop none."""

    def __init__(self, draft: Draft, sources: Sequence[str]) -> None:
        self._draft = draft
        self._parameters = [draft.scalar() for _ in range(draft.random.randint(0, _MOST_PARAMETERS))]
        self._values: list[str] = []
        self._unused: list[str] = []
        self._branching = draft.pick(0.0, 0.0, 0.15, 0.4)
        self.lines: list[str] = []
        for source in sources:
            self._name(source)

    def extend(self, steps: int) -> None:
        draft = self._draft
        for _ in range(steps):
            name = self._name(self._formula(draft.pick(2, 2, 3)))
            if draft.chance(self._branching):
                test = f"{draft.pick(*self._values)} {draft.pick('>', '<', '<=', '>=')} {middle(draft)}"
                if draft.chance(0.3):
                    test += f" {draft.pick('&&', '||')} {draft.pick(*self._values)} != 0"
                self.lines += draft.nest(f"if ({test})", [f"{name} = {step(draft, name)};"])
                if draft.chance(0.5):
                    self.lines += draft.nest("else", [f"{name} -= {draft.pick(*self._values)};"])

    def results(self, count: int) -> list[str]:
        """Expressions that between them use every value."""
        return [self._formula(max(-(-len(self._unused) // left), 1)) for left in range(count, 0, -1)]

    def _formula(self, count: int) -> str:
        draft = self._draft
        terms = [self._unused.pop(0) if self._unused else draft.pick(*self._values) for _ in range(count)]
        if self._parameters and draft.chance(0.4):
            terms[0] = f"{draft.pick(*self._parameters)} * {terms[0]}"
        if draft.chance(0.12):
            terms[-1] = step(draft, terms[-1])
        signs = [draft.pick("+", "+", "-", "*", "*") for _ in terms[1:]]
        return " ".join([terms[0], *(f"{sign} {term}" for sign, term in zip(signs, terms[1:], strict=True))])

    def _name(self, value: str) -> str:
        name = self._draft.fresh("value")
        self.lines.append(f"{self._draft.arithmetic} {name} = {value};")
        self._values.append(name)
        self._unused.append(name)
        return name


def _fields(draft: Draft, count: int, position: str, is_output: bool) -> list[str]:
    """Each in its own array, or all in one: one after the other, or side by side."""
    array = draft.output if is_output else draft.input
    layout = draft.weighted({"arrays": 60 * (count < 13), "planes": 22, "records": 18}) if count > 1 else "arrays"
    if layout == "arrays":
        return [f"{array(draft.length)}[{position}]" for _ in range(count)]
    name = array(count * draft.length)
    if layout == "planes":
        return [f"{name}[{position} + {field} * {draft.size('n', draft.length)}]" for field in range(count)]
    return [f"{name}[{count} * {position} + {field}]" for field in range(count)]


def cell_update(draft: Draft) -> list[str]:
    draft.choose_element({elements.FLOAT: 50, elements.DOUBLE: 35, elements.UNSIGNED: 15})
    inputs, outputs, steps = draft.weighted(
        {(2, 1, 3): 22, (3, 2, 5): 24, (4, 3, 8): 20, (6, 3, 12): 14, (9, 6, 20): 10, (19, 19, 30): 5, (12, 5, 70): 4}
        | {(40, 50, 120): 1}
    )
    targets = _fields(draft, outputs, "i", is_output=True)
    sources = _fields(draft, inputs, "i", is_output=False) + targets[: draft.pick(0, 0, 1, min(outputs, 3))]
    if 0 < (count := draft.pick(0, 0, 0, 2, 9, 24)) < steps:
        constants = draft.input(count)
        sources += [f"{constants}[{each}]" for each in range(count)]
    calculation = _Calculation(draft, sources)
    calculation.extend(steps)
    stores = [f"{target} = {value};" for target, value in zip(targets, calculation.results(outputs), strict=True)]
    return frame_1d(draft, draft.length, [*calculation.lines, *stores])


def field_update_2d(draft: Draft) -> list[str]:
    """Several fields, each with some neighbours, whose coordinates wrap around or stop at the edge."""
    draft.choose_element(elements.REALS)
    draft.use_signed_sizes()
    width, height = draft.size("width", draft.plane[0]), draft.size("height", draft.plane[1])
    wraps, lines = draft.chance(0.5), [draft.local("i", cell(draft, draft.plane), "int")]
    for axis, size in (("x", width), ("y", height)):
        before = f"({axis} + {size} - 1) % {size}" if wraps else f"{axis} > 0 ? {axis} - 1 : {axis}"
        after = f"({axis} + 1) % {size}" if wraps else f"{axis} != {size} - 1 ? {axis} + 1 : {axis}"
        lines += [draft.local(f"{axis}_before", before, "int"), draft.local(f"{axis}_after", after, "int")]
    around = [(f"x_{side}", "y") for side in ("before", "after")] + [("x", f"y_{side}") for side in ("before", "after")]
    sources = []
    for name in (draft.input(draft.area) for _ in range(draft.pick(1, 1, 2, 3))):
        neighbours = draft.random.sample(around, draft.pick(1, 2, 4))
        sources += [f"{name}[i]", *(f"{name}[{cell(draft, draft.plane, *each)}]" for each in neighbours)]
    calculation = _Calculation(draft, sources)
    calculation.extend(draft.pick(1, 3, 6, 10))
    stores = [f"{draft.output(draft.area)}[i] = {value};" for value in calculation.results(draft.pick(1, 1, 2, 4))]
    return frame_2d(draft, draft.plane, [*lines, *calculation.lines, *stores])


def mesh_flux(draft: Draft) -> list[str]:
    """Sums what flows from each neighbour of a cell, which a table names."""
    draft.choose_element(elements.REALS)
    fields, faces = draft.pick(1, 2, 3, 5), draft.pick(2, 3, 4, 6)
    size, table = draft.size("n", draft.length), draft.indices(draft.length * faces, draft.length)
    state = _fields(draft, fields, "@", is_output=False)
    own = [draft.local(f"own{number}", each.replace("@", "i")) for number, each in enumerate(state)]
    sums = [f"flux{number}" for number in range(fields)]
    sources = [f"{each.replace('@', 'other')} - own{number}" for number, each in enumerate(state)]
    sources += [f"{draft.input(draft.length * faces)}[i + face * {size}]" for _ in range(draft.pick(0, 1, 3))]
    calculation = _Calculation(draft, sources)
    calculation.extend(draft.pick(1, 2, 4) * fields)
    body = [*calculation.lines, *(f"{a} += {b};" for a, b in zip(sums, calculation.results(fields), strict=True))]
    if draft.chance(0.6):
        body = [*draft.nest(f"if (other {draft.pick('>= 0', '!= -1')})", body), "else {", "  flux0 -= own0;", "}"]
    body.insert(0, draft.local("other", f"{table}[i + face * {size}]", "int"))
    loop = draft.loop("face", 0, faces if draft.chance(0.5) else draft.setting("faces", faces), body)
    stores = [f"{target} = {name};" for target, name in zip(_fields(draft, fields, "i", True), sums, strict=True)]
    return frame_1d(draft, draft.length, [*own, *(f"{draft.arithmetic} {name} = 0;" for name in sums), *loop, *stores])


def optimiser(draft: Draft) -> list[str]:
    """Updates weights and their running means in place."""
    draft.choose_element({elements.FLOAT: 85, elements.DOUBLE: 15})
    suffix, weight = draft.element.suffix, f"{draft.output(draft.length)}[i]"
    is_cleared = draft.chance(0.3)
    gradient = f"{(draft.output if is_cleared else draft.input)(draft.length)}[i]"
    lines = [draft.local("slope", combine(draft, [gradient, weight][: draft.pick(1, 1, 2)]))]
    change = "slope"
    for is_square in draft.pick((False,), (True,), (False, True), (False, True)):
        mean, decay = f"{draft.output(draft.length)}[i]", draft.scalar()
        lines.append(f"{mean} = {decay} * {mean} + (1 - {decay}) * slope{' * slope' * is_square};")
        if draft.chance(0.35):
            mean = f"{mean} / (1 - pow{suffix}({decay}, {draft.setting('turn', 3)}))"
        change = f"{change} / (sqrt{suffix}({mean}) + {coefficient(draft)})" if is_square else mean
    rate = f"*{draft.input(1)}" if draft.chance(0.25) else draft.scalar()
    lines += [f"{weight} -= {rate} * {change};", *[f"{gradient} = 0;"] * is_cleared]
    return frame_1d(draft, draft.length, lines)

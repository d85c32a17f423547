"""The small kernels of libraries: fills, vectors with offsets and steps, pitched rows, and switches."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import coefficient, combine, literal, middle, step, store, zero
from training.kernels.generator.frames import cell, frame_1d, frame_2d, global_index, shifted


def initialise(draft: Draft) -> list[str]:
    """Stores, and no loads."""
    draft.choose_element(elements.NUMBERS)
    cast = f"({draft.type})"
    if draft.chance(0.25):
        value = draft.pick("x == y ? 1 : 0", f"{cast}(x + y)", zero(draft), f"x <= y ? {cast}x : {cast}0")
        targets = [draft.output(draft.area) for _ in range(draft.pick(1, 1, 2, 3))]
        return frame_2d(draft, draft.plane, [f"{each}[{cell(draft, draft.plane)}] = {value};" for each in targets])
    lines = []
    for _ in range(draft.weighted({1: 60, 2: 14, 3: 10, 5: 8, 9: 5, 14: 3})):
        element = draft.pick(None, None, None, elements.INT)
        fields = draft.weighted({1: 85, 2: 5, 3: 6, 4: 4})
        target = draft.output(draft.length * fields, element)
        kind = draft.weighted({"zero": 40, "given": 25, "index": 15, "ramp": 12, "marker": 8})
        plain = {"zero": zero(draft), "index": "i", "marker": draft.pick("1", "65535", "100000")}.get(kind)
        value = plain or (coefficient(draft) if kind == "given" else f"{cast}i * {coefficient(draft)}")
        positions = [shifted(f"{fields} * i", field) for field in range(fields)] if fields > 1 else ["i"]
        lines += [f"{target}[{position}] = {value};" for position in positions]
    return frame_1d(draft, draft.length, lines)


def offsets_and_steps(draft: Draft) -> list[str]:
    """As in BLAS: the steps are parameters, and mostly 1."""
    draft.choose_element(elements.REALS)
    has_offsets, has_steps = draft.pick((True, True), (False, True), (False, True), (True, False))

    def element(is_output: bool) -> str:
        stride, offset = draft.weighted({1: 88, 2: 8, 4: 4}), draft.weighted({0: 70, 32: 22, 1: 8})
        name = (draft.output if is_output else draft.input)(draft.length * stride + offset)
        position = f"i * {draft.setting('step', stride)}" if has_steps else "i"
        return f"{name}[{draft.setting('offset', offset)} + {position}]" if has_offsets else f"{name}[{position}]"

    terms = [element(False) for _ in range(draft.weighted({0: 15, 1: 55, 2: 25, 3: 5}))]
    return frame_1d(draft, draft.length, store(draft, element(True), terms))


def pitched(draft: Draft) -> list[str]:
    """Each matrix has its own distance between rows, in elements or in bytes."""
    draft.choose_element(elements.WORDS)
    lines, is_in_bytes = [], draft.chance(0.4)

    def element(is_output: bool) -> str:
        pitch = draft.plane[0] + draft.pick(0, 0, 32)
        name = (draft.output if is_output else draft.input)(pitch * draft.plane[1])
        given = draft.size(draft.fresh("pitch"), pitch * draft.element.size if is_in_bytes else pitch)
        if not is_in_bytes:
            return f"{name}[x + y * {given}]"
        if draft.chance(0.4):
            return f"{name}[y * ({given} / sizeof({draft.type})) + x]"
        row = draft.fresh("row")
        lines.append(f"{draft.type}* {row} = ({draft.type}*)((char*){name} + (size_t)y * {given});")
        return f"{row}[x]"

    terms, target = [element(False) for _ in range(draft.pick(1, 1, 2, 3))], element(True)
    return frame_2d(draft, draft.plane, [*lines, *store(draft, target, terms)])


def modes(draft: Draft) -> list[str]:
    """Parameters, or a thread's own data, choose among several formulas."""
    draft.choose_element(elements.WORDS)
    inputs = [f"{draft.input(draft.length)}[i]" for _ in range(draft.pick(1, 2, 2, 3, 5))]
    targets = [f"{draft.output(draft.length)}[i]" for _ in range(draft.pick(1, 1, 2))]

    def formula() -> list[str]:
        used = draft.random.sample(inputs, draft.random.randint(1, min(len(inputs), 3)))
        return [f"{target} = {combine(draft, used, draft.pick(0, 0, 1))};" for target in targets]

    form, lines = draft.weighted({"flags": 35, "chain": 25, "switch": 15, "ranges": 25}), []
    count = draft.weighted({2: 45, 3: 30, 5: 17, 9: 8})
    if form == "flags":
        lines = [f"{draft.arithmetic} value = {inputs[0]};"]
        for term in [*inputs[1:], coefficient(draft)]:
            test = draft.pick("", "", "!") + draft.setting("use", draft.chance(0.6))
            lines += draft.nest(f"if ({test})", [f"value {draft.pick('+=', '*=')} {term};"])
        return frame_1d(draft, draft.length, [*lines, *(f"{each} = {step(draft, 'value')};" for each in targets)])
    if form == "ranges":
        limits = (100 * (part + 1) // (count + 1) for part in range(count))
        ends = [f"0.{each:02}{draft.element.suffix}" if draft.element.is_real else each for each in limits]
        tests = [f"{inputs[0]} {draft.pick('<', '<=')} {end}" for end in ends]
    else:
        mode = draft.setting("mode", draft.random.randrange(count))
        tests = [f"{mode} == {number}" for number in range(count)]
    if form == "switch":
        cases = [line for number in range(count) for line in (f"case {number}:", *formula(), "break;")]
        lines = [f"switch ({mode}) {{", *cases, "default:", f"{targets[0]} = {zero(draft)};", "}"]
    else:
        for number, test in enumerate(tests):
            lines += draft.nest(f"{'else ' * bool(number)}if ({test})", formula())
        lines += draft.nest("else", formula()) if draft.chance(0.6) else []
    return frame_1d(draft, draft.length, lines)


def library_call(draft: Draft) -> list[str]:
    """One function of each element, or its derivative."""
    draft.choose_element(elements.REALS)
    source, target = f"{draft.input(draft.length)}[i]", f"{draft.output(draft.length)}[i]"
    if draft.chance(0.35):
        slope = f"({source} {draft.pick('>', '<=', '!=')} {middle(draft)} ? {literal(draft)} : {literal(draft)})"
        return frame_1d(draft, draft.length, [f"{target} = {draft.input(draft.length)}[i] * {slope};"])
    return frame_1d(draft, draft.length, [f"{target} = {step(draft, source)};"])


def compare_exchange(draft: Draft) -> list[str]:
    """A step of a sorting network. The lower thread of a pair does its work."""
    draft.choose_element(elements.WORDS)
    draft.threads, draft.block = (draft.length, 1), (256, 1)
    distance = draft.pick(1, 8, 64, 512)
    arrays = [draft.output(draft.length) for _ in range(draft.pick(1, 1, 2))]
    swaps = []
    for name in arrays:
        held = draft.fresh("held")
        swaps += [f"{draft.type} {held} = {name}[i];", f"{name}[i] = {name}[partner];", f"{name}[partner] = {held};"]
    direction = f"(i & {draft.setting('span', 2 * distance)})"
    tests = [(f"{direction} == 0", ">"), (f"{direction} != 0", "<")]
    orders = [f"({test} && {arrays[0]}[i] {sign} {arrays[0]}[partner])" for test, sign in tests]
    if draft.chance(0.5):
        body = draft.nest(f"if ({' || '.join(orders)})", swaps)
    else:
        body = [line for order in orders for line in draft.nest(f"if {order}", swaps)]
    partner = draft.local("partner", f"i ^ {draft.setting('distance', distance)}", "unsigned int")
    return [draft.local("i", global_index(draft, "x"), "unsigned int"), partner, *draft.nest("if (partner > i)", body)]

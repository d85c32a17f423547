"""Kernels in which each thread reads and writes its own elements."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import coefficient, combine, few_operations, middle, store
from training.kernels.generator.frames import cell, frame_1d, frame_2d


def _elementwise(draft: Draft, length: int, position: str) -> list[str]:
    inputs = draft.weighted({0: 7, 1: 38, 2: 35, 3: 11, 4: 5, 6: 3, 9: 1})
    terms = [f"{draft.input(length)}[{position}]" for _ in range(inputs)]
    lines = []
    for number in range(draft.weighted({1: 80, 2: 12, 3: 6, 5: 2})):
        target = f"{draft.output(length)}[{position}]"
        used = draft.random.sample(terms, draft.random.randint(1, inputs)) if number and inputs else terms
        if draft.chance(0.18):
            used = [*used[1:], target] if len(terms) > 1 and number else [*used, target]
        lines += store(draft, target, used)
    return lines


def elementwise(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS)
    return frame_1d(draft, draft.length, _elementwise(draft, draft.length, "i"))


def elementwise_2d(draft: Draft) -> list[str]:
    draft.choose_element(elements.NUMBERS)
    area = draft.area
    if draft.chance(0.4):
        return frame_2d(draft, draft.plane, _elementwise(draft, area, cell(draft, draft.plane)))
    return frame_2d(
        draft, draft.plane, [draft.local("i", cell(draft, draft.plane), "int"), *_elementwise(draft, area, "i")]
    )


def linear_combination(draft: Draft) -> list[str]:
    """Level-1 BLAS and its kin: one statement, and hardly any arithmetic."""
    draft.choose_element(elements.WORDS)
    target = f"{draft.output(draft.length)}[i]"
    terms = [f"{draft.input(draft.length)}[i]" for _ in range(draft.weighted({1: 50, 2: 40, 3: 10}))]
    if draft.chance(0.3):
        terms.insert(draft.random.randint(0, len(terms)), target)
    lines = []
    if draft.chance(0.25):
        lines.append(draft.local("factor", coefficient(draft)))
        terms[-1] = f"factor * {terms[-1]}"
    return [*lines, *frame_1d(draft, draft.length, [f"{target} = {combine(draft, terms)};"])]


def conversion(draft: Draft) -> list[str]:
    draft.choose_element(elements.REALS)
    other = draft.pick(elements.BYTE, elements.BYTE, elements.SHORT, elements.INT, elements.FLOAT, elements.DOUBLE)
    if draft.chance(0.6):
        cast = draft.pick(f"({draft.type})", f"static_cast<{draft.type}>")
        terms = [f"{cast}({draft.input(draft.length, other)}[i])" for _ in range(draft.pick(1, 1, 2))]
        return frame_1d(draft, draft.length, store(draft, f"{draft.output(draft.length)}[i]", terms))
    value = combine(draft, [f"{draft.input(draft.length)}[i]"], few_operations(draft))
    return frame_1d(draft, draft.length, [f"{draft.output(draft.length, other)}[i] = ({other.name})({value});"])


def half_precision(draft: Draft) -> list[str]:
    draft.choose_element({elements.HALF: 1})
    terms = [f"{draft.input(draft.length)}[i]" for _ in range(draft.pick(1, 2, 2, 3))]
    if len(terms) == 1 or draft.chance(0.5):
        value = f"__float2half({combine(draft, [f'__half2float({term})' for term in terms], few_operations(draft))})"
    else:
        function = draft.pick("__hadd", "__hmul", "__hsub") if len(terms) == 2 else "__hfma"
        value = f"{function}({', '.join(terms)})"
    return frame_1d(draft, draft.length, [f"{draft.output(draft.length)}[i] = {value};"])


def records(draft: Draft) -> list[str]:
    """Vector types and small structures."""
    draft.choose_element({elements.FLOAT: 70, elements.DOUBLE: 12, elements.INT: 8, elements.BYTE: 10})
    if draft.chance(0.7):
        fields = list("xyzw"[: 2 if draft.element == elements.DOUBLE else draft.pick(2, 3, 4, 4)])
        record = f"{'uchar' if draft.element == elements.BYTE else draft.element.name}{len(fields)}"
    else:
        record, fields = "Item", [f"field{number}" for number in range(draft.pick(2, 3, 4, 6))]
        draft.declarations.append(f"struct Item {{ {draft.element.name} {', '.join(fields)}; }};")
    sources = [f"{draft.records(record, len(fields), draft.length, False)}[i]" for _ in range(draft.pick(1, 1, 2))]
    lines = []
    if draft.chance(0.65):
        names = [draft.fresh("item") for _ in sources]
        lines = [draft.local(name, source, record) for name, source in zip(names, sources, strict=True)]
        sources = names
    if draft.chance(0.3):
        terms = [f"{source}.{field}" for source in sources for field in fields]
        return frame_1d(draft, draft.length, [*lines, *store(draft, f"{draft.output(draft.length)}[i]", terms)])
    target = f"{draft.records(record, len(fields), draft.length, True)}[i]"
    formula = combine(draft, [f"{source}.@" for source in sources], draft.pick(0, 0, 0, 1))
    if draft.chance(0.5):
        assignments = [f"result.{field} = {formula.replace('@', field)};" for field in fields]
        return frame_1d(draft, draft.length, [*lines, f"{record} result;", *assignments, f"{target} = result;"])
    operator = draft.pick("=", "+=")
    assignments = [f"{target}.{field} {operator} {formula.replace('@', field)};" for field in fields]
    return frame_1d(draft, draft.length, [*lines, *assignments])


def masked(draft: Draft) -> list[str]:
    """Work that only some threads do, as their data says."""
    draft.choose_element(elements.NUMBERS)
    if draft.chance(0.5):
        flags = draft.input(draft.length, draft.pick(elements.INT, elements.BYTE))
        condition = f"{flags}[i] {draft.pick('& 1', '> 50', '!= 0', '== 1')}"
    else:
        condition = f"{draft.input(draft.length)}[i] {draft.pick('>', '<')} {middle(draft)}"
    lines = draft.nest(f"if ({condition})", _elementwise(draft, draft.length, "i"))
    if draft.chance(0.3):
        lines += draft.nest("else", store(draft, f"{draft.output(draft.length)}[i]", []))
    return frame_1d(draft, draft.length, lines)

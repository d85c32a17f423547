"""Image processing as it is usually written: conversions, clamped coordinates, and loops over channels."""

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import combine, zero
from training.kernels.generator.frames import cell, frame_1d, frame_2d, shifted

_PIXELS = {elements.BYTE: 45, elements.FLOAT: 40, elements.INT: 10, elements.SHORT: 5}


def _sides(draft: Draft) -> tuple[str, str]:
    draft.use_signed_sizes()
    return draft.size("width", draft.plane[0]), draft.size("height", draft.plane[1])


def _clamped(draft: Draft, name: str, value: str, size: str) -> list[str]:
    if draft.chance(0.55):
        return [draft.local(name, f"min(max((int)({value}), 0), {size} - 1)", "int")]
    return [f"int {name} = {value};", f"if ({name} < 0) {name} = 0;", f"if ({name} >= {size}) {name} = {size} - 1;"]


def colours(draft: Draft) -> list[str]:
    """Weighted sums of three channels, which are planes, neighbours or the fields of a vector."""
    draft.choose_element({elements.BYTE: 70, elements.INT: 15, elements.FLOAT: 15})
    is_2d, layout = draft.chance(0.5), draft.pick("planes", "neighbours", "vector")
    length, outputs = draft.area if is_2d else draft.length, draft.pick(1, 3)
    record = f"{'uchar' if draft.element == elements.BYTE else draft.element.name}4"
    if layout == "planes":
        sources = [f"{draft.input(length)}[i]" for _ in range(3)]
    elif layout == "neighbours":
        sources = [f"{name}[{shifted('i * 3', each)}]" for name in [draft.input(3 * length)] for each in range(3)]
    else:
        sources = [f"{name}[i].{each}" for name in [draft.records(record, 4, length, False)] for each in "xyz"]
    lines = [
        draft.local(name, source, draft.type) for name, source in zip(("red", "green", "blue"), sources, strict=True)
    ]
    suffix, results = draft.pick("f", "f", ""), [draft.fresh("mixed") for _ in range(outputs)]
    for result in results:
        mixed = " + ".join(f"0.{draft.random.randint(10, 45)}{suffix} * {name}" for name in ("red", "green", "blue"))
        lines.append(f"{draft.pick('int', 'float')} {result} = {mixed};")
        lines += [f"if ({result} > 255) {result} = 255;"] * draft.pick(0, 0, 1)
    values = [f"({draft.type}){result}" for result in results]
    if outputs == 3 and layout == "vector":
        lines.append(f"{draft.records(record, 4, length, True)}[i] = make_{record}({', '.join(values)}, 255);")
    elif outputs == 3 and layout == "neighbours":
        target = draft.output(3 * length)
        lines += [f"{target}[{shifted('i * 3', each)}] = {value};" for each, value in enumerate(values)]
    else:
        lines += [f"{draft.output(length)}[i] = {value};" for value in values]
    if is_2d:
        return frame_2d(draft, draft.plane, [draft.local("i", cell(draft, draft.plane), "int"), *lines])
    return frame_1d(draft, length, lines)


def resample(draft: Draft) -> list[str]:
    """Scales, turns or displaces a picture, from the nearest pixel or from four."""
    draft.choose_element(_PIXELS)
    (width, height), kind = _sides(draft), draft.pick("scale", "turn", "flow")
    lines = [draft.local("i", cell(draft, draft.plane), "int")]
    if kind == "scale":
        part = draft.setting("percent", draft.pick(50, 75, 100))
        places = [f"({axis} + 0.5f) * {part} / 100.0f" for axis in "xy"]
    elif kind == "turn":
        lines.append(draft.local("angle", f"{draft.setting('degrees', draft.pick(2, 10))} * 0.01745f", "float"))
        lines += [
            draft.local("dx", f"(int)x - {width} / 2", "float"),
            draft.local("dy", f"(int)y - {height} / 2", "float"),
        ]
        places = [
            f"dx * cosf(angle) - dy * sinf(angle) + {width} / 2",
            f"dx * sinf(angle) + dy * cosf(angle) + {height} / 2",
        ]
    else:
        places = [f"{axis} + {draft.input(draft.area, elements.FLOAT)}[i]" for axis in "xy"]
    lines += [draft.local(name, place, "float") for name, place in zip(("fx", "fy"), places, strict=True)]
    lines += [*_clamped(draft, "x0", "floorf(fx)", width), *_clamped(draft, "y0", "floorf(fy)", height)]
    source = draft.input(draft.area)
    value = f"{source}[y0 * {width} + x0]"
    if draft.chance(0.65):
        lines += [*_clamped(draft, "x1", "x0 + 1", width), *_clamped(draft, "y1", "y0 + 1", height)]
        lines += [draft.local(f"w{axis}", f"f{axis} - floorf(f{axis})", "float") for axis in "xy"]
        for name, row in (("upper", "y0"), ("lower", "y1")):
            blend = f"(1 - wx) * {source}[{row} * {width} + x0] + wx * {source}[{row} * {width} + x1]"
            lines.append(draft.local(name, blend, "float"))
        value = f"({draft.type})(upper + wy * (lower - upper))"
    return frame_2d(draft, draft.plane, [*lines, f"{draft.output(draft.area)}[i] = {value};"])


def window(draft: Draft) -> list[str]:
    """A filter that tests or clamps every neighbour's coordinates. Some keep the neighbours in a local array."""
    draft.choose_element(_PIXELS)
    (width, height), plane = _sides(draft), draft.plane
    channels = draft.pick(1, 1, 3)
    source, target = draft.input(draft.area * channels), draft.output(draft.area * channels)
    radius, kind = draft.size("radius", 1), draft.weighted({"mean": 40, "weighted": 25, "most": 15, "rank": 20})

    def pixel(column: str, row: str) -> str:
        return f"({row} * {width} + {column}) * 3 + channel" if channels > 1 else f"{row} * {width} + {column}"

    value = f"{source}[{pixel('u', 'v')}]"
    start, ending = [f"{draft.arithmetic} result = {zero(draft)};", "int count = 0;"], []
    if kind == "mean":
        work, ending = [f"result += {value};", "count++;"], ["result /= count;"]
    elif kind == "weighted":
        work = [f"result += {value} * {draft.input(9)}[(dv + {radius}) * (2 * {radius} + 1) + du + {radius}];"]
    elif kind == "most":
        work = [f"if ({value} > result) result = {value};"]
    else:
        start.append(f"{draft.type} seen[{draft.pick(9, 25)}];")
        work, ending = [f"seen[count++] = {value};"], ["result = seen[count / 2] + seen[0] - seen[count - 1];"]
    if draft.chance(0.45):
        body = [*_clamped(draft, "u", "x + du", width), *_clamped(draft, "v", "y + dv", height), *work]
    else:
        body = [draft.local("u", "x + du", "int"), draft.local("v", "y + dv", "int")]
        body += draft.nest(f"if (v > -1 && v < {height} && u > -1 && u < {width})", work)
    for name in ("du", "dv"):
        body = draft.nest(f"for (int {name} = -{radius}; {name} <= {radius}; ++{name})", body)
    lines = [*start, *body, *ending, f"{target}[{pixel('x', 'y')}] = result;"]
    return frame_2d(
        draft, plane, draft.loop("channel", 0, draft.setting("channels", 3), lines) if channels > 1 else lines
    )


def differences(draft: Draft) -> list[str]:
    """Gradients and divergences, with a case for each edge."""
    draft.choose_element(elements.REALS)
    (width, height), channels = _sides(draft), draft.pick(1, 1, 2, 3)
    count = draft.setting("channels", channels) if channels > 1 else ""
    source, lines = draft.input(draft.area * channels), [draft.local("i", cell(draft, draft.plane), "int")]

    def at(name: str, position: str) -> str:
        return f"{name}[({position}) * {count} + channel]" if count else f"{name}[{position}]"

    def for_channels(statement: str) -> list[str]:
        return draft.loop("channel", 0, count, [statement]) if count else [statement]

    for axis, size, step in draft.random.sample([("x", width, "1"), ("y", height, width)], draft.pick(1, 2)):
        target = at(draft.output(draft.area * channels), "i")
        before, here, after = (at(source, each) for each in (f"i - {step}", "i", f"i + {step}"))
        cases = {f"if ({axis} == {size} - 1)": draft.pick(zero(draft), f"{here} - {before}")}
        if draft.chance(0.5):
            cases |= {f"else if ({axis} == 0)": f"{after} - {here}", "else": combine(draft, [after, before])}
        else:
            cases["else"] = f"{after} - {here}"
        lines += [
            line for head, value in cases.items() for line in (f"{head} {{", *for_channels(f"{target} = {value};"), "}")
        ]
    return frame_2d(draft, draft.plane, lines)

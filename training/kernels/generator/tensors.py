"""The layers of neural networks, and volumes: indices of three and four dimensions."""

from dataclasses import dataclass

from training.kernels.generator import elements
from training.kernels.generator.draft import Draft
from training.kernels.generator.expressions import combine, store, zero
from training.kernels.generator.frames import frame_1d, frame_2d, global_index

# Width, height and channels. Each has 1,024 elements, so that the batch grows with the problem.
_SHAPES = ((32, 16, 2), (16, 16, 4), (64, 8, 2), (32, 8, 4), (8, 8, 16))
_FLOATS = {elements.FLOAT: 85, elements.DOUBLE: 15}


@dataclass(frozen=True)
class _Tensor:
    """Its sizes as the kernel spells them, and the statements that split `i` into `column`, `row`, `plane`, `item`."""

    shape: tuple[int, int, int]
    width: str
    height: str
    channels: str
    coordinates: list[str]

    @classmethod
    def of(cls, draft: Draft) -> "_Tensor":
        draft.use_signed_sizes()
        shape = draft.pick(*_SHAPES)
        sizes = [draft.size(name, size) for name, size in zip(("columns", "rows", "planes"), shape, strict=True)]
        axes = list(zip(("column", "row", "plane"), sizes, strict=True))
        if draft.chance(0.5):
            lines = ["int rest = i;"]
            for name, size in axes:
                lines += [
                    draft.local(name, f"rest % {size}", "int"),
                    draft.pick(f"rest /= {size};", f"rest = rest / {size};"),
                ]
            lines.append(draft.local("item", "rest", "int"))
        else:
            quotients = [" / ".join(["i", *sizes[:count]]) for count in range(4)]
            lines = [
                draft.local(name, f"({each}) % {size}", "int")
                for (name, size), each in zip(axes, quotients, strict=False)
            ]
            lines.append(draft.local("item", quotients[3], "int"))
        return cls(shape, sizes[0], sizes[1], sizes[2], lines)

    def at(
        self, draft: Draft, column: str, row: str, plane: str = "plane", sides: tuple[str, str] | None = None
    ) -> str:
        width, height = sides or (self.width, self.height)
        if draft.chance(0.5):
            return f"{column} + {width} * ({row} + {height} * ({plane} + {self.channels} * item))"
        return f"((item * {self.channels} + {plane}) * {height} + {row}) * {width} + {column}"


def per_channel(draft: Draft) -> list[str]:
    """Biases, scales and normalisation."""
    draft.choose_element(_FLOATS)
    spatial, channels = draft.pick((256, 4), (64, 16), (1, 64), (512, 2))
    area, count = draft.size("spatial", spatial), draft.size("channels", channels)
    lines = [draft.local("channel", f"(i / {area}) % {count}", "int")]
    target, position = draft.output(draft.length), "i"
    if draft.chance(0.4):
        lines += [draft.local("place", f"i % {area}", "int"), draft.local("item", f"i / {area} / {count}", "int")]
        position = f"(item * {count} + channel) * {area} + place"
    source = f"{target if draft.chance(0.5) else draft.input(draft.length)}[{position}]"
    terms = [f"{draft.input(channels)}[channel]" for _ in range(draft.pick(1, 1, 2, 2, 4))]
    if len(terms) > 1 and draft.chance(0.7):
        root = f"sqrt{draft.element.suffix}({terms[1]} + 1e-5f)"
        source, terms = f"({source} - {terms[0]}) / {root}", terms[2:]
    return frame_1d(draft, draft.length, [*lines, f"{target}[{position}] = {combine(draft, [source, *terms])};"])


def rearrange(draft: Draft) -> list[str]:
    """Permutes, crops, pads, flips, enlarges or joins."""
    draft.choose_element(elements.NUMBERS if draft.chance(0.3) else _FLOATS)
    tensor = _Tensor.of(draft)
    (columns, rows, _), width, height = tensor.shape, tensor.width, tensor.height
    kind = draft.pick("permute", "crop", "pad", "flip", "enlarge", "join")
    length, test, lines = draft.length, "", list(tensor.coordinates)
    if kind == "permute":
        position = f"((item * {height} + row) * {width} + column) * {tensor.channels} + plane"
    elif kind == "crop":
        length, margin = 4 * length, draft.setting("margin", draft.pick(0, 1, 4))
        sides = draft.size("full_columns", 2 * columns), draft.size("full_rows", 2 * rows)
        position = tensor.at(draft, f"column + {margin}", f"row + {margin}", sides=sides)
    elif kind == "pad":
        left, top = draft.setting("left", 1), draft.setting("top", 1)
        lines += [draft.local("u", f"column - {left}", "int"), draft.local("v", f"row - {top}", "int")]
        sides = draft.size("inner_columns", columns - 2), draft.size("inner_rows", rows - 2)
        position, test = (
            tensor.at(draft, "u", "v", sides=sides),
            f"u >= 0 && u < {sides[0]} && v >= 0 && v < {sides[1]}",
        )
    elif kind == "flip":
        position = tensor.at(draft, f"({width} - 1 - column)", draft.pick("row", f"({height} - row - 1)"))
    elif kind == "enlarge":
        factor = draft.setting("factor", 2)
        sides = f"({width} / {factor})", f"({height} / {factor})"
        position = tensor.at(draft, f"column / {factor}", f"row / {factor}", sides=sides)
    else:
        length, first = 2 * length, draft.setting("first_plane", draft.pick(0, 1))
        position = f"((item * 2 * {tensor.channels} + plane + {first}) * {height} + row) * {width} + column"
    lines.append(draft.local("other", position, "int"))
    if kind in ("permute", "crop", "flip", "join") and draft.chance(0.4):
        body = store(draft, f"{draft.output(length)}[other]", [f"{draft.input(draft.length)}[i]"], 0)
        return frame_1d(draft, draft.length, [*lines, *body])
    target = f"{draft.output(draft.length)}[i]"
    body = store(draft, target, [f"{draft.input(length)}[other]"], 0)
    if test:
        body = [*draft.nest(f"if ({test})", body), *draft.nest("else", [f"{target} = {zero(draft)};"])]
    return frame_1d(draft, draft.length, [*lines, *body])


def _input_sides(draft: Draft, tensor: _Tensor, stride: int) -> tuple[str, str]:
    return draft.size("in_columns", stride * tensor.shape[0]), draft.size("in_rows", stride * tensor.shape[1])


def _over_window(draft: Draft, tensor: _Tensor, side: str, stride: int, body: list[str]) -> list[str]:
    """Loops in which `body` sees the input's column `u` and row `v`, their steps `du` and `dv`, and `inside`."""
    step, pad = draft.setting("hop", stride), draft.setting("pad", draft.pick(0, 1))
    width, height = _input_sides(draft, tensor, stride)
    lines = [
        draft.local("v", f"row * {step} + dv - {pad}", "int"),
        draft.local("u", f"column * {step} + du - {pad}", "int"),
        draft.local("inside", f"v >= 0 && v < {height} && u >= 0 && u < {width}", draft.pick("bool", "int")),
    ]
    return draft.loop("dv", 0, side, draft.loop("du", 0, side, [*lines, *body]))


def pooling(draft: Draft) -> list[str]:
    draft.choose_element(_FLOATS)
    tensor, stride = _Tensor.of(draft), draft.pick(1, 2, 2)
    side, source = draft.size("side", draft.pick(2, 3)), draft.input(draft.length * stride**2)
    body = [draft.local("from", tensor.at(draft, "u", "v", sides=_input_sides(draft, tensor, stride)), "int")]
    ending = [f"{draft.output(draft.length)}[i] = result;"]
    if draft.chance(0.4):
        body += draft.nest("if (inside)", [f"result += {source}[from];", "found++;"])
        ending.insert(0, "result /= found;")
    else:
        body.append(draft.local("value", f"inside ? {source}[from] : -1"))
        if draft.chance(0.5):
            body += ["found = value > result ? from : found;", "result = value > result ? value : result;"]
        else:
            body += draft.nest("if (value > result)", ["result = value;", "found = from;"])
        ending += [f"{draft.output(draft.length, elements.INT)}[i] = found;"] * draft.pick(0, 1)
    start = [*tensor.coordinates, f"{draft.arithmetic} result = {zero(draft)};", "int found = 0;"]
    return frame_1d(draft, draft.length, [*start, *_over_window(draft, tensor, side, stride, body), *ending])


def convolution_layer(draft: Draft) -> list[str]:
    draft.choose_element(_FLOATS)
    tensor, side = _Tensor.of(draft), draft.size("side", 3)
    channels, depth = tensor.shape[2], draft.size("depth", 2)
    position = tensor.at(draft, "u", "v", "k", _input_sides(draft, tensor, 1))
    weight = f"{draft.input(channels * 18)}[((plane * {depth} + k) * {side} + dv) * {side} + du]"
    product = f"sum += {draft.input(draft.length)}[{position}] * {weight};"
    body = draft.nest("if (inside)", [product]) if draft.chance(0.6) else ["if (!inside) continue;", product]
    loops = draft.loop("k", 0, depth, _over_window(draft, tensor, side, 1, body))
    bias = [f"{draft.input(channels)}[plane]"] if draft.chance(0.5) else []
    ending = store(draft, f"{draft.output(draft.short_length)}[i]", ["sum", *bias])
    return frame_1d(draft, draft.short_length, [*tensor.coordinates, f"{draft.arithmetic} sum = 0;", *loops, *ending])


def unfold(draft: Draft) -> list[str]:
    """Copies each element's window into the rows of a matrix."""
    draft.choose_element(_FLOATS)
    tensor, length = _Tensor.of(draft), draft.pick(2, 3)
    side, size = draft.size("side", length), draft.size("n", draft.length)
    value = (
        f"inside ? {draft.input(draft.length)}[{tensor.at(draft, 'u', 'v', sides=_input_sides(draft, tensor, 1))}] : 0"
    )
    target, start = draft.output(draft.length * length**2), []
    if draft.chance(0.5):
        start, body = [f"{draft.type}* next = {target} + i;"], [f"*next = {value};", f"next += {size};"]
    else:
        body = [f"{target}[(dv * {side} + du) * {size} + i] = {value};"]
    return frame_1d(draft, draft.length, [*tensor.coordinates, *start, *_over_window(draft, tensor, side, 1, body)])


def volume(draft: Draft) -> list[str]:
    """Reads the third axis. Launches have one layer, which stands for each: nothing coarsens along z."""
    draft.choose_element(elements.WORDS)
    draft.use_signed_sizes()
    if draft.chance(0.35):
        return _batch_of_vectors(draft)
    width, height = draft.size("width", draft.plane[0]), draft.size("height", draft.plane[1])
    is_batch, reach = draft.chance(0.4), draft.pick(0, 0, 1)
    layer = draft.local("z", "blockIdx.z" if is_batch else global_index(draft, "z"), "int")
    place = draft.pick(f"(z * {height} + y) * {width} + x", f"x + y * {width} + z * {width} * {height}")
    lines = [draft.local("i", place, draft.pick("int", "int", "size_t"))]
    terms = [f"{draft.input(draft.area)}[i]" for _ in range(draft.pick(0, 1, 1, 2, 3))]
    terms += [f"{draft.input(1)}[z]"] * draft.pick(0, 0, 1)
    if reach:
        source = draft.input(3 * draft.area)
        lines.append(draft.local("centre", f"i + {width} * {height}", "int"))
        steps = draft.random.sample(["1", width, f"{width} * {height}"], draft.pick(1, 2, 3))
        terms += [f"{source}[centre {sign} {each}]" for each in steps for sign in "+-"]
    body = [*lines, *store(draft, f"{draft.output(draft.area)}[i]", terms)]
    guarded = body if is_batch else draft.nest(f"if (z < {draft.setting('layers', 1)})", body)
    return [layer, *frame_2d(draft, draft.plane, guarded)]


def _batch_of_vectors(draft: Draft) -> list[str]:
    layer = draft.pick("blockIdx.z", f"({global_index(draft, 'z')})", "(blockIdx.y + gridDim.y * blockIdx.z)")
    offset = draft.local("offset", f"{layer} * {draft.size('n', draft.length)}", "unsigned int")
    terms = [f"{draft.input(draft.length)}[i + offset]" for _ in range(draft.pick(1, 1, 2, 3))]
    return [offset, *frame_1d(draft, draft.length, store(draft, f"{draft.output(draft.length)}[i + offset]", terms))]

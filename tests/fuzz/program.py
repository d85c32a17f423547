"""Writes cases as one CUDA program. Each kernel pins its own variant, so one run tries all the twins."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tests.fuzz import formulas, library, spellings
from tests.fuzz.arrays.body import parameters as array_parameters
from tests.fuzz.arrays.views import layout_of
from tests.fuzz.cases import Case, Launch

_HARNESS = Path(__file__).with_name("harness.h")
_NUMBERS = ("a.gain", "a.bias", "a.rate")
_ARGUMENTS = ("a.in", "a.out", "a.other", "a.sums", "a.limit", "a.pair", "a.reals", *_NUMBERS)
_LAST_PARAMETERS = "unsigned* other, unsigned* sums, unsigned limit, Pair pair, const float* reals, "
_LAST_PARAMETERS += formulas.PARAMETERS


def program(cases: Sequence[Case]) -> str:
    kernels = "\n\n".join(_kernel(case, f"kernel{number}") for number, case in enumerate(cases))
    rows = "".join(f"    {_row(case, f'kernel{number}')},\n" for number, case in enumerate(cases))
    main = f"""int main(int count, char** words) {{
  const Case cases[] = {{\n{rows}  }};
  return run_cases(cases, {len(cases)}, count > 1 ? words[1] : "0", count > 2 ? atoi(words[2]) : 0);
}}"""
    return "\n".join(
        [_HARNESS.read_text(), spellings.DECLARATIONS, *library.needed_by(kernels), "", kernels, "", main, ""]
    )


def _kernel(case: Case, name: str) -> str:
    features = case.features
    helpers: list[str] = []
    body = case.body.render(helpers)
    template, element = ("template <class T>\n", "T") if "template" in features else ("", "unsigned")
    largest = max(math.prod(launch.block) for launch in case.launches)
    bounds = f"__launch_bounds__({largest}{', 2' * (case.seed % 2)}) " * ("launch-bounds" in features)
    parameters = [
        f"const {element}* {'__restrict__ ' * ('restrict' in features)}in",
        f"{element} own[]" if "moves-own" in features else f"{element}* out",
        _LAST_PARAMETERS,
    ]
    if case.signature:
        generic = case.signature.views[0].element if "template" in features else None
        parameters = [array_parameters(case.signature, restricts="restrict" in features, generic=generic)]
    if spellings.THEME in features:
        body = spellings.modern(case.seed, case.lines.parameters if case.lines else ", ".join(parameters), body)
    body = body.replace("{", f'{{\nstatic_assert(true, "clangpass: {case.variant}");', 1)
    if case.lines:
        inner = f"{case.lines.declarations()}\n__global__ void {name}({case.lines.parameters}) {body}"
        return f"// Seed {case.seed}: lines\n" + _indented(
            f"namespace space_{name} {{\n{inner}\n}}\n{_line_launcher(name)}"
        )
    parts = [*helpers, f"{template}__global__ void {bounds}{name}({', '.join(parameters)}) {body}"]
    if "overload" in features:
        parts.insert(0, f'__global__ void {name}(float* out) {{ static_assert(true, "clangpass: off"); *out = 1; }}')
    if "namespace" in features:
        parts = [f"namespace space_{name} {{ namespace {{", *parts, "} }"]
    text = "\n".join(parts).replace("KERNEL", name)
    launcher = _array_launcher(case, name) if case.signature else _launcher(case, name, text)
    return f"// Seed {case.seed}: {', '.join(features)}\n" + _indented(f"{text}\n{launcher}")


def _launcher(case: Case, name: str, kernel_text: str) -> str:
    features = case.features
    kernel = f"space_{name}::" * ("namespace" in features) + name + "<unsigned>" * ("template" in features)
    shared = "8 * block.x * block.y * block.z" if re.search("extern __shared__|dynamic_slots", kernel_text) else "0"
    lines = [f"{kernel}<<<grid, block, {shared}>>>({', '.join(_ARGUMENTS)});"]
    if "launch-api" in features:
        lines = [
            f"void (*kernel)(const unsigned*, unsigned*, {_LAST_PARAMETERS}) = {kernel};",
            f"void* arguments[] = {{{', '.join(f'&{each}' for each in _ARGUMENTS)}}};",
            f"check(cudaLaunchKernel((const void*)kernel, grid, block, arguments, {shared}));",
        ]
    return "\n".join([f"void launch_{name}(dim3 grid, dim3 block, Arguments& a) {{", *lines, "}"])


def _array_launcher(case: Case, name: str) -> str:
    assert case.signature
    views, size_type = case.signature.views, case.signature.size_type
    kernel = name + f"<{views[0].element.name}>" * ("template" in case.features)
    values = [f"({view.element.name}*)a.views[{number}]" for number, view in enumerate(views)]
    values += [*(f"({size_type})a.sizes[{number}]" for number in range(4)), "a.sizes[4]", *_NUMBERS]
    lines = [f"{kernel}<<<grid, block>>>({', '.join(values)});"]
    if "launch-api" in case.features:
        lines = [f"auto value{number} = {each};" for number, each in enumerate(values)]
        lines.append(f"void* arguments[] = {{{', '.join(f'&value{number}' for number in range(len(values)))}}};")
        lines.append(f"check(cudaLaunchKernel((const void*){kernel}, grid, block, arguments));")
    return "\n".join([f"void launch_{name}(dim3 grid, dim3 block, Arguments& a) {{", *lines, "}"])


def _line_launcher(name: str) -> str:
    values = [*(f"(Element*)a.views[{number}]" for number in range(3)), "(Number*)a.views[3]"]
    values += [*(f"a.sizes[{number}]" for number in range(5)), *_NUMBERS]
    lines = [f"using namespace space_{name};", f"{name}<<<grid, block>>>({', '.join(values)});"]
    return "\n".join([f"void launch_{name}(dim3 grid, dim3 block, Arguments& a) {{", *lines, "}"])


def _shapes(case: Case, launch: Launch) -> str:
    fields = [f"dim3{launch.grid}", f"dim3{launch.block}"]
    if case.signature and launch.sizing:
        x, y = (launch.grid[axis] * launch.block[axis] for axis in (0, 1))
        layout = layout_of(case.signature, launch.sizing, (y, x) if "swapped-axes" in case.features else (x, y))
        fields += [_braced(layout.buffer_bytes), _braced(map(_braced, layout.addresses)), _braced(layout.sizes)]
        fields.append(_braced(layout.real_bytes))
    if case.lines and launch.placement:
        buffers, views, *rest = launch.placement.fields(case.lines, launch.threads)
        fields += [_braced(buffers), _braced(map(_braced, views)), *map(_braced, rest)]
    return _braced(fields)


def _braced(fields: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, fields)) + "}"


def _row(case: Case, name: str) -> str:
    shapes = ", ".join(_shapes(case, launch) for launch in case.launches)
    return f"{{launch_{name}, {str('alias' in case.features).lower()}, {{{shapes}}}, {len(case.launches)}}}"


def _indented(text: str) -> str:
    lines, depth = [], 0
    for line in text.splitlines():
        lines.append("  " * (depth - line.startswith("}")) + line)
        depth += line.count("{") - line.count("}")
    return "\n".join(lines)

"""Writes the hook's tables for a kernel."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from clangpass.records.arguments import Argument
from clangpass.records.chart import Chart
from clangpass.records.form import Needs
from clangpass.records.limits import Limits
from clangpass.records.mapping import Mapping
from clangpass.records.variant import GENERATOR_VERSION, Variant
from clangpass.stubs.chart import chart_fields, operand_fields
from clangpass.stubs.hooked import Hooked, c_row, c_string
from predictor.tiling import LANES

if TYPE_CHECKING:
    from clangpass.records.profile import Entry
    from clangpass.records.subject import KernelId


@dataclass(frozen=True)
class Dispatch:
    """How to launch one compiled kernel."""

    name: str
    twins: dict[Variant, str]
    """Their PTX entries."""
    needs: dict[Variant, Needs]
    chart: Chart
    is_forced: bool
    harmless_local_bytes: dict[Variant, int]
    single_axes: int
    why_no_twin: str
    parameter_count: int
    profiled: "Sequence[Entry]" = ()
    """The first that matches a launch decides it."""
    tuned_as: "KernelId | None" = None
    limits: Limits = frozenset()
    arguments: Sequence[Argument] = ()
    """What the formulas, limits and multiples number."""


def hooked(number: int, entry: str, dispatch: Dispatch) -> Hooked:
    twins = tuple(dispatch.twins.values())
    return Hooked(entry, twins, dispatch.parameter_count, bool(dispatch.tuned_as), tables(number, dispatch))


def tables(number: int, dispatch: Dispatch) -> str:
    variants = list(dispatch.twins)
    lines: list[str] = []

    def array(kind: str, name: str, rows: list[str]) -> str:
        """Defines it, and returns its address and length."""
        if not rows:
            return "nullptr, 0"
        lines.append(f"const {kind} {name}[] = {{{', '.join(rows)}}};")
        return f"{name}, {len(rows)}"

    twins = []
    for index, variant in enumerate(variants):
        needs = dispatch.needs[variant]
        wanted = [c_row(*dispatch.arguments[place][:2], of) for place, of in sorted(needs.multiples)]
        multiples = array("Multiple", f"multiples_{number}_{index}", wanted)
        mapping = Mapping.of(variant, dispatch.twins[variant])
        factors = (*(each.factor for each in mapping.axes), LANES.index(mapping.lane) if variant.remaps else -1)
        conditions = needs.even_split, needs.whole_warps, dispatch.harmless_local_bytes[variant]
        twins.append(c_row(c_string(str(variant)), *factors, *conditions, multiples))
    if variants:
        lines.append(f"TwinState states_{number}[{len(variants)}];")
    fields = (
        c_string(dispatch.name),
        c_string(dispatch.why_no_twin),
        dispatch.is_forced,
        dispatch.single_axes,
        array("Limit", f"limits_{number}", _limits(dispatch)),
        f"states_{number}" if variants else "nullptr",
        array("Twin", f"twins_{number}", twins),
        chart_fields(dispatch.chart, variants, dispatch.arguments, str(number), array),
        array("Measured", f"measured_{number}", [_measured(each, variants) for each in dispatch.profiled if variants]),
        _tuned_as(dispatch.tuned_as, variants) if dispatch.tuned_as else "nullptr",
    )
    lines.append(f"Kernel kernel_{number} = {c_row(*fields, 0, 0)};")
    return "\n".join(["namespace { namespace clangpass_hook {", *lines, "} }"])


def _limits(dispatch: Dispatch) -> list[str]:
    rows = []
    for group in sorted(map(sorted, dispatch.limits)):
        for limit in group:
            summands = [c_row(operand_fields(operand, dispatch.arguments), *rest) for operand, *rest in limit.summands]
            rows.append(c_row(limit.constant, limit is group[-1], len(summands), c_row(*summands)))
    return rows


def _measured(entry: "Entry", variants: list[Variant]) -> str:
    shape, gpu = entry.subject.shape, entry.subject.gpu
    keys = f"shape_key{(*shape.grid, *shape.block, shape.shared)}", f"gpu_key{(gpu.sm, gpu.sm_count, gpu.bus_bits)}"
    return c_row(*keys, variants.index(entry.twin) if entry.twin else -1)


def _tuned_as(kernel: "KernelId", variants: list[Variant]) -> str:
    fields = {"kernel": asdict(kernel), "generator": GENERATOR_VERSION, "twins": list(map(str, variants))}
    return c_string(json.dumps(fields, separators=(",", ":"))[1:-1])

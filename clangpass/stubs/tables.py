"""Writes the hook's tables for a kernel."""

from dataclasses import dataclass

from clangpass.analysis.ptx_cooperation import Needs
from clangpass.decide.decision import Rule
from clangpass.variant import Variant


@dataclass(frozen=True)
class Dispatch:
    """How to launch one compiled kernel."""

    name: str
    twins: dict[Variant, str]
    """Their PTX entries."""
    needs: dict[Variant, Needs]
    rules: list[Rule]
    is_forced: bool
    min_row: int
    single_axes: int
    why_no_twin: str
    parameter_count: int


def table_name(number: int) -> str:
    return f"clangpass_hook::kernel_{number}"


def twin_handle(number: int, twin: int) -> str:
    return f"&clangpass_hook::states_{number}[{twin}]"


def tables(number: int, dispatch: Dispatch) -> str:
    variants = list(dispatch.twins)
    lines = []
    twins, rules = "nullptr, nullptr, 0", "nullptr, 0"
    if variants:
        rows = ", ".join(_twin(each, dispatch.needs[each]) for each in variants)
        lines += [f"const Twin twins_{number}[] = {{{rows}}};", f"TwinState states_{number}[{len(variants)}];"]
        twins = f"twins_{number}, states_{number}, {len(variants)}"
    if variants and dispatch.rules:
        rows = ", ".join(_rule(rule, variants) for rule in dispatch.rules)
        lines.append(f"const Rule rules_{number}[] = {{{rows}}};")
        rules = f"rules_{number}, {len(dispatch.rules)}"
    fields = (
        _string(dispatch.name),
        _string(dispatch.why_no_twin),
        dispatch.is_forced,
        dispatch.min_row,
        dispatch.single_axes,
        twins,
        rules,
        0,
    )
    lines.append(f"Kernel kernel_{number} = {_row(*fields)};")
    return "\n".join(["namespace { namespace clangpass_hook {", *lines, "} }"])


def _twin(variant: Variant, needs: Needs) -> str:
    return _row(_string(str(variant)), *variant.thread, *variant.block, needs.even_split, needs.whole_warps)


def _rule(rule: Rule, variants: list[Variant]) -> str:
    twin = variants.index(rule.variant) if rule.variant else -1
    return _row(rule.sm, rule.is_flat, rule.max_width, rule.max_threads, rule.min_waves, twin)


def _row(*fields: object) -> str:
    return "{" + ", ".join(str(each).lower() if isinstance(each, bool) else str(each) for each in fields) + "}"


def _string(text: str) -> str:
    data = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'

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
        multiples = array("Multiple", f"multiples_{number}_{index}", [_row(*each) for each in sorted(needs.multiples)])
        factors = (*variant.thread, *variant.block)
        twins.append(_row(_string(str(variant)), *factors, needs.even_split, needs.whole_warps, multiples))
    targets = []
    for sm in dict.fromkeys(rule.sm for rule in dispatch.rules if variants):
        rules = [rule for rule in dispatch.rules if rule.sm == sm]
        rows = array("Rule", f"rules_{number}_{sm}", [_rule(rule, variants) for rule in rules])
        targets.append(_row(sm, rows, len({rule.variant for rule in rules} - {None}) == 1))
    if variants:
        lines.append(f"TwinState states_{number}[{len(variants)}];")
    fields = (
        _string(dispatch.name),
        _string(dispatch.why_no_twin),
        dispatch.is_forced,
        dispatch.min_row,
        dispatch.single_axes,
        f"states_{number}" if variants else "nullptr",
        array("Twin", f"twins_{number}", twins),
        array("Target", f"targets_{number}", targets),
    )
    lines.append(f"Kernel kernel_{number} = {_row(*fields, 0, 0)};")
    return "\n".join(["namespace { namespace clangpass_hook {", *lines, "} }"])


def _rule(rule: Rule, variants: list[Variant]) -> str:
    twin = variants.index(rule.variant) if rule.variant else -1
    return _row(rule.is_flat, rule.max_width, rule.max_threads, rule.min_waves, twin)


def _row(*fields: object) -> str:
    return "{" + ", ".join(str(each).lower() if isinstance(each, bool) else str(each) for each in fields) + "}"


def _string(text: str) -> str:
    data = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'

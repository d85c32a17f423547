"""The totals that end an analysis of several files."""

from collections import Counter

from clangpass.records.decision import Decision
from clangpass.records.refusals import CAUSES

_REFUSALS_SHOWN = 8


def summary(decisions: list[Decision], files: int, failures: int) -> str:
    """A kernel with no code has had no check in PTX, so it counts neither way."""
    built = [each for each in decisions if each.is_instantiated]
    rows = [
        ("legal for thread coarsening", sum("thread" in each.legal for each in built)),
        ("legal for block coarsening", sum("block" in each.legal for each in built)),
        ("legal for either", sum(bool(each.legal) for each in built)),
        ("interleaved", sum(any(strategy in each.interleaved for strategy in each.legal) for each in built)),
        ("coarsened", sum(bool(each.variants) for each in built)),
    ]
    lines = [f"Files: {files}, of which {failures} could not be analysed", f"Kernels: {len(built)}"]
    lines += [f"{count:7}  {label} ({count / len(built):.0%})" for label, count in rows if built]
    if len(decisions) > len(built):
        lines.append(f"{len(decisions) - len(built):7}  more are not instantiated")
    codes = Counter(code for each in built for code in sorted({refusal.code for refusal in each.refusals.values()}))
    if codes:
        lines.append("Commonest refusals:")
        lines += [f"{count:7}  {CAUSES[code]} [{code}]" for code, count in codes.most_common(_REFUSALS_SHOWN)]
    return "\n".join(lines)

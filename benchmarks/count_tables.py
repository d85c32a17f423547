"""The emulator's counts, for people."""

from collections.abc import Iterator

from benchmarks.counts import COUNTS
from benchmarks.runner.results import ORIGINAL, Record
from benchmarks.runner.tables import missing_variants

_COLUMNS = (*COUNTS, "registers")
_HEADINGS = [key.replace("_", " ") for key in _COLUMNS]


def tables(report: Record) -> Iterator[str]:
    yield f"Emulator counts per logical thread, for {report['gpu']['architecture']}, at small sizes."
    yield "Nothing was timed, and a lower count does not show that a variant is faster."
    for kernel in report["kernels"]:
        yield from _kernel_table(kernel)
    yield "\nOriginal -> what the default build runs at the full size, and original -> each expert's twin:\n"
    yield from _summary(report["kernels"])
    wasteful = [kernel["name"] for kernel in report["kernels"] if _touches_more_sectors(kernel)]
    yield f"\nDefault builds that touch more sectors than the original: {', '.join(wasteful) or 'none'}"
    if unknown := [kernel["name"] for kernel in report["kernels"] if not _counts_of(kernel, _pick(kernel))]:
        yield f"Not known, since what they run was not counted: {', '.join(unknown)}"


def _kernel_table(kernel: Record) -> Iterator[str]:
    yield f"\n{kernel['name']}: {kernel['logical_threads']} logical threads"
    yield _row("variant", _HEADINGS, "output")
    yield from map(_variant_row, kernel["variants"])
    yield from missing_variants(kernel)
    yield f"  the default build picks {kernel['model_choice']}"
    if kernel["full_size_pick"]:
        yield f"  at the full size it runs {kernel['full_size_pick']}"


def _variant_row(variant: Record) -> str:
    counts = variant["counts"]
    cells = [*(f"{counts[key]:.3f}" for key in COUNTS), str(counts["registers"])] if counts else ["-"] * len(_COLUMNS)
    is_as_named = variant["role"] in ("original", "expert", "library") or variant["name"] == variant["ran"]
    return _row(variant["name"], cells, variant["output"] + ("" if is_as_named else f", ran {variant['ran']}"))


def _row(name: str, cells: list[str], output: str) -> str:
    return f"  {name:<22}{''.join(f'{cell:>14}' for cell in cells)}  {output}"


def _summary(kernels: list[Record]) -> list[str]:
    """In Markdown, as docs/development/benchmarks.md shows it."""
    rows = [["Kernel", "Variant", *map(str.capitalize, _HEADINGS)]]
    for kernel in kernels:
        original, pick = _counts_of(kernel, "original"), _pick(kernel)
        cells = _changes(original, _counts_of(kernel, pick)) if pick != "original" else _values(original)
        if _touches_more_sectors(kernel):
            cells[_COLUMNS.index("sectors")] += " MORE"
        rows.append([kernel["name"], pick, *cells])
        experts = (variant for variant in kernel["variants"] if variant["role"] == "expert")
        rows += (["", expert["name"], *_changes(original, expert["counts"])] for expert in experts)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]


def _pick(kernel: Record) -> str:
    pick: str = kernel["full_size_pick"] or "unknown"
    return "original" if pick.startswith(ORIGINAL) else pick


def _counts_of(kernel: Record, name: str) -> Record | None:
    return next((variant["counts"] for variant in kernel["variants"] if variant["name"] == name), None)


def _touches_more_sectors(kernel: Record) -> bool:
    original, picked = _counts_of(kernel, "original"), _counts_of(kernel, _pick(kernel))
    return bool(original and picked and picked["sectors"] > original["sectors"])


def _values(counts: Record | None) -> list[str]:
    if not counts:
        return ["-"] * len(_COLUMNS)
    return [f"{counts[key]:.{'0f' if counts[key] >= 100 else '3g'}}" for key in _COLUMNS]


def _changes(before: Record | None, after: Record | None) -> list[str]:
    return [old if old == new else f"{old} -> {new}" for old, new in zip(_values(before), _values(after), strict=True)]

"""Writes a kernel's chart for the hook: a letter for each launch, and the formulas that find the launch."""

from collections.abc import Callable, Sequence
from itertools import groupby

from clangpass.records.arguments import Argument
from clangpass.records.chart import Chart
from clangpass.records.formula import DIMENSIONS, Formula
from clangpass.records.variant import Variant
from clangpass.stubs.hooked import c_row
from predictor.gpus import COMMON

DefineArray = Callable[[str, str, list[str]], str]
"""From a type, a name and rows. It returns the array's address and length."""

# These mirror runtime_hook/tables.h.
_FIRST_TWIN, _NO_GAIN, _TOO_SMALL = "A", "-", "<"


def chart_fields(
    chart: Chart, variants: Sequence[Variant], arguments: Sequence[Argument], name: str, array: DefineArray
) -> str:
    targets = []
    for sm, picks in sorted(chart.by_architecture.items()) if variants else ():
        is_usual = any(each.sm == sm for each in COMMON)
        letters = (f'"{_letters(each, variants, chart.wave_levels)}"' for each in (picks.first, picks.second))
        targets.append(c_row(sm, is_usual, *letters))
    formulas = (
        c_row(array("Term", f"{kind}_{name}", _terms(formula, arguments) if targets else []))
        for kind, formula in (("turns", chart.turns), ("bytes", chart.bytes))
    )
    return c_row(array("Target", f"targets_{name}", targets), chart.block_classes, *formulas)


def _letters(picks: Sequence[Variant | None], variants: Sequence[Variant], wave_levels: int) -> str:
    """An original that gives way to a twin at more waves is told apart, for the log."""
    letters: dict[Variant | None, str] = {
        variant: chr(ord(_FIRST_TWIN) + index) for index, variant in enumerate(variants)
    }
    text = "".join(letters.get(pick, _NO_GAIN) * len(list(alike)) for pick, alike in groupby(picks))
    rows = (text[start : start + wave_levels] for start in range(0, len(text), wave_levels))
    written = "".join(
        row.lstrip(_NO_GAIN).rjust(wave_levels, _TOO_SMALL) if row.strip(_NO_GAIN) else row for row in rows
    )
    return written.replace("\\", "\\\\")


def operand_fields(operand: int, arguments: Sequence[Argument]) -> str:
    """The hook's `Operand`."""
    return c_row(*(arguments[operand - len(DIMENSIONS)] if operand >= len(DIMENSIONS) else (operand, 0, 0)))


def _terms(formula: Formula, arguments: Sequence[Argument]) -> list[str]:
    def factor(operand: int, power: int) -> str:
        return c_row(operand_fields(operand, arguments), power < 0)

    terms = []
    for powers, coefficient in formula.terms:
        factors = [factor(operand, power) for operand, power in powers for _ in range(abs(power))]
        sizes = f"{abs(coefficient.numerator)}ull", coefficient.denominator
        terms.append(c_row(*sizes, coefficient < 0, len(factors), c_row(*factors)))
    return terms

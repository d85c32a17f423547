"""The report of the thesis's main experiment (section 5.3): the funnel, the best factors, and the three tasks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from clangpass.records.variant import FACTORS, STRATEGIES
from training.showing import markdown_table, shown
from training.store.funnel import Stage, funnel
from training.store.kernels import read_kernels
from training.store.opening import open_corpus
from training.studies.thesis.distributions import distributions, draw, tabulate
from training.studies.thesis.forms import FORMS, GENERATOR
from training.studies.thesis.tasks import TASKS, Attempt, Protocol
from training.studies.thesis.times import Times, best_times, in_corpus, in_results
from training.studies.thesis.work_folder import Store

# The thesis's kernels at each of FACTORS: its Tables 5.4 and 5.5.
BEST_FACTORS = {"thread": (153, 55, 517, 490, 528), "block": (41, 20, 30, 68, 1369)}
_STAGES = {"kernels seen": "20,251", "with code": "17,331", "distinct": "7,529"}
_TIMED, _1D, _2D = 3477, 2112, 1365


def results_file(work: Path, form: str) -> Path:
    return work / f"{form}.jsonl"


def report(database: Path, forms: Sequence[str], protocol: Protocol, store: Store) -> Iterator[str]:
    with open_corpus(database) as corpus:
        stages = funnel(corpus, [])
        tokens = {kernel.hash: tuple(kernel.tokens) for kernel in read_kernels(corpus)}
        # The corpus's own times are those of the generator.
        stored = in_corpus(corpus)
    yield "## The funnel\n"
    yield markdown_table(["Stage", "Count", "The thesis", "Lost"], [*map(_row, [*stages.files, *stages.kernels])])
    for name in forms:
        yield f"## {FORMS[name].title}\n"
        timed = [*in_results(results_file(store.folder, name)), *(stored if name == GENERATOR else ())]
        if times := best_times(timed, FORMS[name], tokens):
            yield from _labels(name, times, store.folder)
            yield from _tasks(times, protocol, store.about(name))
        else:
            yield "No kernel has been timed in this form.\n"


def _row(stage: Stage) -> list[str]:
    lost = ", ".join(f"{loss.count:,} {loss.code}" for loss in stage.losses)
    return [stage.name, f"{stage.count:,}", _STAGES.get(stage.name, ""), lost]


def _labels(name: str, times: Times, work: Path) -> Iterator[str]:
    origin = shown(f"{times.kind} on {times.gpu}")
    figure = "speedup" if times.is_measured else "estimate"
    yield f"Times are **{origin}**.{'' if times.is_measured else ' No figure below is a speedup.'}\n"
    best = {
        each: np.bincount(times.along_x[each].complete().values.argmax(1), minlength=len(FACTORS))
        for each in STRATEGIES
    }
    stages = [
        ("timed", times.kernels_1d + times.kernels_2d, _TIMED),
        ("2D or 3D", times.kernels_2d, _2D),
        ("1D", times.kernels_1d, _1D),
        *((f"1D, with every {each} factor", best[each].sum(), sum(BEST_FACTORS[each])) for each in STRATEGIES),
    ]
    yield markdown_table(["Stage", "Kernels", "The thesis"], [[a, f"{b:,}", f"{c:,}"] for a, b, c in stages])
    yield "### Kernels by their best factor (Tables 5.4 and 5.5)\n"
    rows = [row for each in STRATEGIES for row in ([each, *best[each]], [f"{each}, the thesis", *BEST_FACTORS[each]])]
    yield markdown_table(["Factor", *map(str, FACTORS)], rows)
    yield f"### The distribution of {figure}s\n"
    for group, found in distributions(times, FORMS[name]).items():
        path = work / f"{name}-{group}.png"
        draw(found, f"{FORMS[name].title}: {group}\n{origin}", figure, path)
        yield tabulate(group, found)
        yield shown(f"Box plots: {path}") + "\n"


def _tasks(times: Times, protocol: Protocol, store: Store) -> Iterator[str]:
    for task in TASKS:
        yield f"### {task.title}\n"
        speedups = times.along_x[task.strategy].complete()
        yield from Attempt(task, speedups, protocol, store.about(task.title.lower())).report(times.is_measured)

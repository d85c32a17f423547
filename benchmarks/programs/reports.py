"""A program's report as a file and as text, and a table of several."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.counts import COUNTS
from benchmarks.programs.estimates import ORIGINAL, KernelReport
from clangpass.support.errors import UsageError
from clangpass.support.files import write_atomically
from training.decoding import decoded

CAVEAT = "Every time is an estimate by the cost model. None was measured."


@dataclass
class ProgramReport:
    name: str
    gpu: str
    kernels: list[KernelReport]
    ending: str
    idle_libraries: list[str]
    expert_ns: float = 0
    """For a kernel of the benchmark: the best expert's twin, if it has one."""

    def save(self, path: Path) -> None:
        fields = {"times": "estimated", "program": self}
        write_atomically(path, json.dumps(fields, default=vars, indent=1).encode())

    @classmethod
    def load(cls, path: Path) -> "ProgramReport":
        try:
            return decoded(cls, json.loads(path.read_bytes())["program"])
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{path} is no report that --json wrote") from None

    def text(self) -> str:
        lines = [f"{self.name}, as on the {self.gpu}. {CAVEAT}"]
        lines += [line for each in self.kernels for line in _kernel_lines(each)]
        lines += [f"  expert  {self.expert_ns / 1000:,.1f} us"] * bool(self.expert_ns)
        lines += [f"Calls of {' and '.join(self.idle_libraries)} did nothing."] * bool(self.idle_libraries)
        lines += [f"It stopped early {self.ending}"] * bool(self.ending)
        return "\n".join(lines)


def table(groups: Mapping[str, Sequence[KernelReport]]) -> str:
    head = "Program | Launches | Ran a twin | Default, estimated | Best, estimated | Saving taken | Slowed by over 3%"
    rows = [*groups.items(), ("**All**", [each for kernels in groups.values() for each in kernels])]
    return "\n".join([f"| {head} |", "|---|" + "---:|" * head.count("|"), *(_row(*each) for each in rows), "", CAVEAT])


def _row(name: str, kernels: Sequence[KernelReport]) -> str:
    original, ran, best, taken = (
        sum(getattr(each, f"{key}_ns") for each in kernels) for key in ("original", "ran", "best", "taken")
    )
    launches = sum(sum(each.ran.values()) for each in kernels)
    twins = launches - sum(each.ran.get(ORIGINAL, 0) for each in kernels)
    speedups = (f"{original / each:.2f}x" if each else "" for each in (ran, best))
    share = f"{taken / (original - best):.0%}" if original - best > 1e-9 * original else ""
    cells = name, f"{launches:,}", f"{twins:,}", *speedups, share, f"{sum(each.slowed for each in kernels):,}"
    return f"| {' | '.join(cells)} |"


def _kernel_lines(kernel: KernelReport) -> list[str]:
    def shares(launches: Mapping[str, int]) -> str:
        return ", ".join(
            f"{variant} in {count:,}" for variant, count in sorted(launches.items(), key=lambda item: -item[1])
        )

    def time(ns: float) -> str:
        return f"{ns / 1000:,.1f} us ({kernel.original_ns / ns:.2f}x)"

    before, after = kernel.original_counts, kernel.ran_counts
    counts = (
        f"{key.replace('_', ' ')} {before[key]:.3g}"
        + f" (x{after[key] / before[key]:.2f})" * (after[key] != before[key])
        for key in COUNTS
        if before[key]
    )
    return [
        f"{kernel.name}: launches {sum(kernel.ran.values()):,}, original {kernel.original_ns / 1000:,.1f} us",
        f"  ran     {time(kernel.ran_ns)}: {shares(kernel.ran)}",
        f"  why     {'; '.join(kernel.reasons) or 'its launches do not pass the hook'}",
        f"  best    {time(kernel.best_ns)}: {shares(kernel.best)}",
        f"  counts  {', '.join(counts)}",
        *(f"  doubt   {each}" for each in kernel.doubts),
    ]

"""What was observed of each variant, and when that amounts to a speedup.

A run writes times.json or counts.json, with these keys:

- `format`, and `kind`: `measured` on a GPU, `rehearsal` for the emulator's times, `counts`, or `checks` after
  `--check-only`.
- `command`, `gpu`, `build`: the command; the GPU, its L2 size, driver and runtime; compilers, targets and flags.
- `kernels`: each has `name`, `bytes`, `streamed_bytes`, `model_choice`, `full_size_pick` (with counts), `refused` and
  `failed` (from variant to reason), and `variants`.
- `launch`: null, or a record like a kernel's, with `cost` in place of `ratio`.

`Result.record` gives a variant's keys; a run on the emulator has `counts` in place of the times. `spread` is the
interquartile range over the median. `output` is `identical` (all NaNs count as one), `rounding` (allowed only to an
expert's twin or a library), or `DIFFERS`.
"""

from dataclasses import dataclass, field
from statistics import median
from typing import Any

from benchmarks.runner.manifest import WRAPPED, Entry
from training.measure.timer.rounds import spread

FORMAT = 2
ORIGINAL, DIFFERS = "the original", "DIFFERS"

Record = dict[str, Any]


@dataclass
class Result:
    entry: Entry
    output: str = "-"
    outcomes: list[str] = field(default_factory=list)
    """What the hook said that it ran, in any launch."""
    launches_per_sample: int = 0
    samples: list[float] = field(default_factory=list)

    @property
    def ran(self) -> str:
        if self.entry.role not in WRAPPED:
            return ORIGINAL if self.entry.role == "original" else self.entry.name
        if len(self.outcomes) > 1:
            return "different code in different launches"
        return self.outcomes[0] if self.outcomes else f"{ORIGINAL}: the launch did not pass the hook"

    @property
    def is_valid(self) -> bool:
        is_as_named = self.entry.role not in ("forced", "loop") or self.ran == self.entry.name
        return is_as_named and self.output != DIFFERS and len(self.outcomes) < 2

    def record(self, original: "Result", *, is_launch: bool) -> Record:
        ratio = median(original.samples) / median(self.samples) if self.samples and self.is_valid else None
        if ratio and not is_launch and self.entry.role == "default" and self.ran.startswith(ORIGINAL):
            ratio = min(ratio, 1)  # it can lose by the hook's cost, but any gain is noise
        return {
            "name": self.entry.name,
            "role": self.entry.role,
            "ran": self.ran,
            "output": self.output,
            "valid": self.is_valid,
            "median_us": median(self.samples) if self.samples else None,
            "spread": spread(self.samples) if self.samples else None,
            **({"cost": ratio and 1 / ratio} if is_launch else {"ratio": ratio}),
            "launches_per_sample": self.launches_per_sample,
            "samples_us": self.samples,
        }


def exit_status(kernels: list[Record]) -> int:
    if any(variant["output"] == DIFFERS for kernel in kernels for variant in kernel["variants"]):
        return 1
    return 2 if any(kernel["failed"] for kernel in kernels) else 0

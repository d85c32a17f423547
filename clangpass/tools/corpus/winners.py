"""Each kernel's best variant, on one GPU and by one kind of time. Neither GPUs nor kinds are ever pooled."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from sqlite3 import Connection

from clangpass.records.profile import ORIGINAL

LEAST_GAIN = 1.02
LEAST_NOISES = 2

_PAIRS = f"""
    SELECT kernel_id, twin.launch_id, twin.variant, generator_version,
           original.nanoseconds / twin.nanoseconds AS speedup,
           coalesce(twin.noise, 0) AS noise, coalesce(original.noise, 0) AS original_noise
    FROM samples AS twin JOIN samples AS original USING (launch_id, gpu_id, run_id, kind)
    JOIN launches ON launches.id = twin.launch_id JOIN runs ON runs.id = twin.run_id
    WHERE (twin.gpu_id, twin.kind) = (?, ?) AND original.variant = '{ORIGINAL}' AND twin.variant != '{ORIGINAL}'
    ORDER BY kernel_id
"""
_FAILED = "SELECT kernel_id, variant, generator_version FROM failures JOIN runs ON id = run_id WHERE gpu_id = ?"


@dataclass(frozen=True)
class Timings:
    gpu_id: int
    gpu: str
    kind: str
    samples: int
    winners: dict[int, str]
    """By kernel, for those that have a twin and its original in one run."""

    @property
    def title(self) -> str:
        return f"{self.kind} on {self.gpu}"


def timings(corpus: Connection) -> list[Timings]:
    """The measured ones first."""
    query = "SELECT gpu_id, gpu, sm_count, kind, count(*) FROM samples JOIN gpus ON id = gpu_id GROUP BY gpu_id, kind"
    groups = corpus.execute(f"{query} ORDER BY kind DESC, gpu, sm_count").fetchall()
    return [
        Timings(gpu_id, f"{name} ({sm_count} SMs)", kind, count, _winners(corpus, gpu_id, kind))
        for gpu_id, name, sm_count, kind, count in groups
    ]


def _winners(corpus: Connection, gpu_id: int, kind: str) -> dict[int, str]:
    """By the geometric mean over launches. A twin that was not timed, or is within noise, counts as the original."""
    failed = set(map(tuple, corpus.execute(_FAILED, (gpu_id,))))
    winners = {}
    for kernel, group in groupby(corpus.execute(_PAIRS, (gpu_id, kind)), key=lambda row: row["kernel_id"]):
        rows = list(group)
        newest = max(row["generator_version"] for row in rows)
        gains: dict[tuple[str, int], list[float]] = defaultdict(list)
        for row in (each for each in rows if each["generator_version"] == newest):
            gain, noise = math.log(row["speedup"]), math.hypot(row["noise"], row["original_noise"])
            counts = abs(gain) > LEAST_NOISES * noise and (kernel, row["variant"], newest) not in failed
            gains[row["variant"], row["launch_id"]].append(gain * counts)
        launches = len({launch for _, launch in gains})
        means: dict[str, float] = defaultdict(float)
        for (variant, _), runs in sorted(gains.items()):
            means[variant] += sum(runs) / len(runs) / launches
        best = max(means, key=means.__getitem__)
        winners[kernel] = best if means[best] >= math.log(LEAST_GAIN) else ORIGINAL
    return winners

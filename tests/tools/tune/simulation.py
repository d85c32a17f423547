"""A seeded stand-in for the hook's rota and a noisy, drifting GPU, for testing the statistics by the hundred."""

import math
from random import Random

from clangpass.records.subject import GpuId, KernelId, Shape, Subject
from clangpass.tools.tune.comparing import trial_of
from clangpass.tools.tune.times import Sample, Series
from clangpass.tools.tune.verdict import judge

TWINS = {0: "thread:2", 1: "thread:4", 2: "block:2", 3: "block:4"}
SUBJECT = Subject(
    KernelId("k", "k.cu", "k(float*)", "0"),
    GpuId("clangpass emulator with a scripted clock", 90, 132, 5120),
    Shape((256, 1, 1), (4096, 1, 1), 0),
)


def one_run(seed, run, work, gain, subject=SUBJECT):
    """`work` has each launch's size, and `gain` maps that to the speedup of `block:2`."""
    noise = Random(f"{seed}/{run}")
    series = Series(subject, 1, f"{seed}-{run}", str(seed), run, TWINS, "2026-01-01")
    rate, phase = noise.lognormvariate(0, 0.1), noise.uniform(0, 7)
    for launch, size in enumerate(work):
        if launch % 5 == 0:
            order = Random(f"{seed}/{run // 5}/{launch}").sample(["original", *TWINS.values()], 5)
        variant = order[(launch + run) % 5]
        drift = 1 + 0.002 * launch + 0.1 * math.sin(phase + launch / 40)
        time = 1e5 * size * rate * drift * noise.lognormvariate(0, 0.02) * (3 if noise.random() < 0.01 else 1)
        series.samples.append(Sample(launch, variant, round(time / (gain(size) if variant == "block:2" else 1)), 4096))
    return series


def tune(seed, work, gain, most_runs=60):
    """As a session does: a look after each run. Returns the verdict and the number of runs."""
    runs = []
    while len(runs) < most_runs:
        runs.append(one_run(seed, len(runs), work, gain))
        if (verdict := judge([trial_of("t", runs)])).is_settled:
            break
    return verdict, len(runs)


def workloads(seed):
    random = Random(seed)
    return {
        "steady": [1] * 200,
        "short": [1] * 20,
        "varying": [random.lognormvariate(0, 1) for _ in range(100)],
        "periodic": [(1, 1, 8, 1, 3)[each % 5] for each in range(100)],
        "shrinking": [1 - each / 101 for each in range(100)],
    }

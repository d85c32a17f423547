"""Checks and times one kernel's twins."""

import math
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from training.kernels.sample import ORIGINAL
from training.measure.generated.plan import Launch, Plan, candidates_for
from training.measure.generated.process import Checked, Timer
from training.measure.generated.results import KernelTimes, LaunchTimes, digest

_ROUNDS = 3
_SAMPLE_MICROSECONDS = 120
_MOST_REPEATS = 16  # a round of 26 contenders must fit the GPU's queue of launches
_HOPELESS = 1.6  # a twin that takes this many times as long in the first round is not timed again

# A long kernel is timed at its smaller launches only.
_LONGEST_MICROSECONDS = 1200
_FEWEST_LAUNCHES = 2
_SECONDS_PER_KERNEL = 0.5


def time_kernel(timer: Timer, library: Path, position: int, plan: Plan) -> KernelTimes:
    candidates = candidates_for(plan.kernel.is_2d)
    timer.load(library, len(candidates) + 1)
    result = KernelTimes(plan.kernel.name, digest(plan.kernel.text))
    started = time.monotonic()
    for launch in plan.launches:
        if len(result.launches) >= _FEWEST_LAUNCHES and _is_too_long(result, launch, started):
            break
        ran = _check(timer, position, launch, candidates)
        if not result.launches:
            started = time.monotonic()  # loading the twins does not count
        for name, checked in ran.items():
            result.resources[name] = (checked.registers, checked.local_bytes)
        result.differing = sorted({*result.differing, *_differing(ran)})
        result.launches.append(_time(timer, launch, [name for name in ran if name != ORIGINAL], candidates))
    return result


def differing_twins(timer: Timer, library: Path, position: int, plan: Plan, launches: int) -> list[str]:
    """Those whose outputs are not the original's, at any of the first `launches`."""
    candidates = candidates_for(plan.kernel.is_2d)
    timer.load(library, len(candidates) + 1)
    checks = (_check(timer, position, launch, candidates) for launch in plan.launches[:launches])
    return sorted({name for ran in checks for name in _differing(ran)})


def _is_too_long(result: KernelTimes, launch: Launch, started: float) -> bool:
    last = result.launches[-1]
    growth = math.prod(launch.grid + launch.block) / math.prod(last.grid + last.block)
    is_slow = growth > 1.5 and last.original_ns * growth > 1000 * _LONGEST_MICROSECONDS
    return is_slow or time.monotonic() - started > _SECONDS_PER_KERNEL


def _check(timer: Timer, position: int, launch: Launch, candidates: Sequence[str]) -> dict[str, Checked]:
    """The original, and each twin that really ran: the hook falls back where one needs too many registers."""
    timer.prepare(position, launch)
    shapes = {name: shape for name in candidates if (shape := launch.coarsened(name))}
    original, *twins = timer.check([len(candidates), *map(candidates.index, shapes)])
    ran = {name: twin for name, twin in zip(shapes, twins, strict=True) if twin.shape == shapes[name]}
    return {ORIGINAL: original, **ran}


def _differing(ran: dict[str, Checked]) -> list[str]:
    return [name for name, checked in ran.items() if checked.checksum != ran[ORIGINAL].checksum]


def _time(timer: Timer, launch: Launch, twins: Sequence[str], candidates: Sequence[str]) -> LaunchTimes:
    """The original runs twice in each round, half a round apart. The gap between the two shows the noise."""
    half = len(twins) // 2
    order = [ORIGINAL, *twins[:half], "again", *twins[half:]]
    picks = {name: candidates.index(name) if name in twins else len(candidates) for name in order}
    (estimate,) = timer.time([picks[ORIGINAL]], 1)
    repeats = min(math.ceil(_SAMPLE_MICROSECONDS / max(estimate, 1)), _MOST_REPEATS)
    samples: dict[str, list[float]] = {name: [] for name in order}
    for _ in range(_ROUNDS):
        for name, sample in zip(order, timer.time([picks[name] for name in order], repeats), strict=True):
            samples[name].append(sample)
        order = [name for name in order if name not in twins or samples[name][0] < _HOPELESS * samples[ORIGINAL][0]]
        # Another order in each round, so that drifting clocks favour none.
        order = order[len(order) // _ROUNDS :] + order[: len(order) // _ROUNDS]
    ns = {name: max(1, round(1000 * median(each))) for name, each in samples.items()}
    return LaunchTimes(launch.grid, launch.block, ns.pop(ORIGINAL), ns.pop("again"), ns)

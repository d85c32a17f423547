"""What a file of results holds, in a few lines."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from training.measure.campaign.records import ORIGINAL, KernelTimes, Verdict
from training.measure.campaign.results import Results

_ALARMS = {
    Verdict.FUSED: "OTHER ROUNDING in",
    Verdict.WRONG: "WRONG OUTPUT from",
    Verdict.FAULT: "A FAULT in",
    Verdict.HANG: "A HANG in",
}


def summary(results: Results) -> str:
    lines: list[str] = []
    for gpu, kind in dict.fromkeys(
        (results.runs[run].gpu, results.runs[run].kind) for run, _ in results.kernels.values()
    ):
        latest = {each.hash: each for run, each in results.kernels.values() if results.runs[run].gpu == gpu}
        head = f"Measured on {gpu}" if kind == "measured" else f"A rehearsal on {gpu}, whose times mean nothing"
        lines += _lines(head, list(latest.values()))
    return "\n".join(lines) or "No kernel has been timed."


def alarms(kernel: KernelTimes) -> Iterator[str]:
    for verdict, words in _ALARMS.items():
        if variants := [variant for variant, each in kernel.alarms.items() if each is verdict]:
            yield f"kernel {kernel.hash}: {words} {' '.join(variants)}"


def _lines(head: str, kernels: list[KernelTimes]) -> Iterator[str]:
    launches = [launch for kernel in kernels for launch in kernel.launches]
    twins = [time for launch in launches for name, time in launch.times.items() if name != ORIGINAL]
    timed = sum(any(len(launch.times) > 1 for launch in kernel.launches) for kernel in kernels)
    yield f"{head}: {timed} of {len(kernels)} kernels timed, {len(launches)} launches, {len(twins)} times of twins."
    if twins:
        yield f"  The median uncertainty of a time is {median(each.noise for each in twins):.2%}."
    for title, counts in (
        (
            "Twins whose outputs were not identical",
            Counter(each for kernel in kernels for each in kernel.verdicts.values()),
        ),
        ("Kernels that lost launches", Counter(each for kernel in kernels for each in set(kernel.losses))),
    ):
        if counts:
            yield f"  {title}: {', '.join(f'{count} {code}' for code, count in counts.most_common())}."
    yield from (f"  {line}" for kernel in kernels for line in alarms(kernel))

"""A run's records, for people: a table for each benchmark, and the summary."""

from collections.abc import Iterator
from itertools import groupby
from statistics import geometric_mean

from benchmarks.runner.manifest import WRAPPED
from benchmarks.runner.results import DIFFERS, ORIGINAL, Record
from predictor.gpus import is_emulator

_MEBIBYTE = 2**20
_RATIO, _SHARE = "{:.2f}x", "{:.0%}"
_SPEEDUPS = {"loop": "loop", "default": "default", "best": "forced"} | {r: r for r in ("expert", "library", "copy")}
_SHARES = {
    "def/copy": ("default", "copy"),
    "best/copy": ("forced", "copy"),
    "def/exp": ("default", "expert"),
    "best/exp": ("forced", "expert"),
}


def machine_line(gpu: Record) -> str:
    if is_emulator(gpu["name"]):
        return "REHEARSAL on the emulator, not a GPU: these times and ratios mean nothing."
    figures = f"{gpu['architecture']}, {gpu['l2_bytes'] / _MEBIBYTE:.0f} MiB of L2"
    return f"Run on {gpu['name']} ({figures}), with a driver for CUDA {gpu['driver_cuda']}."


def launch_table(launch: Record) -> Iterator[str]:
    row = "  {:<22} {:>11} {:>7} {:>8}  {}".format
    yield "\nlaunch: a loop of empty launches, by the host's clock"
    yield row("build", "us a launch", "spread", "cost", "ran")
    for each in launch["variants"]:
        yield row(each["name"], *_times(each, "{:.3f}"), _cell("{:.3f}x", each["cost"]), each["ran"])
    yield from missing_variants(launch)


def kernel_table(kernel: Record, gpu: Record) -> Iterator[str]:
    row = "  {:<22} {:>11} {:>7} {:>8}  {:<9}  {}".format
    fit = ", which fits in the L2 cache" * (0 < kernel["bytes"] <= gpu["l2_bytes"])
    yield f"\n{kernel['name']}: {kernel['bytes'] / _MEBIBYTE:.1f} MiB{fit}"
    yield row("variant", "median us", "spread", "ratio" if is_emulator(gpu["name"]) else "speedup", "output", "ran")
    for each in kernel["variants"]:
        yield row(each["name"], *_times(each, "{:.1f}"), _cell(_RATIO, each["ratio"]), each["output"], each["ran"])
    yield from missing_variants(kernel)


def missing_variants(kernel: Record) -> Iterator[str]:
    for reason, group in groupby(kernel["refused"], key=kernel["refused"].get):
        yield f"  refused, as {reason}: {' '.join(group)}"
    yield from (f"  FAILED {name}: {cause}" for name, cause in kernel["failed"].items())


def summary(kernels: list[Record]) -> Iterator[str]:
    """A row for each kernel, and geometric means. One wrong output of ours leaves no means."""

    def row(name: str, plain: str, cells: list[str], rest: str = "") -> str:
        return f"{name:<18} {plain:>9}{''.join(f' {cell:>9}' for cell in cells)}{rest}"

    forms, figures = [_RATIO] * len(_SPEEDUPS) + [_SHARE] * len(_SHARES), list(map(_figures, kernels))
    yield "\nRates over plain nvcc's. Then the default's and the best variant's, over the copy's and the expert's."
    yield row("kernel", "plain us", [*_SPEEDUPS, *_SHARES], f"  {'default ran':<21} best variant")
    for kernel, own in zip(kernels, figures, strict=True):
        plain = _times(kernel["variants"][0], "{:.1f}")[0] if kernel["variants"] else "-"
        yield row(kernel["name"], plain, list(map(_cell, forms, own)), _choices(kernel))
    columns = [list(filter(None, each)) for each in zip(*figures, strict=True)]
    is_wrong = any(each["role"] in WRAPPED and each["output"] == DIFFERS for k in kernels for each in k["variants"])
    means = (geometric_mean(each) if each and not is_wrong else None for each in columns)
    yield row("geometric mean", "", list(map(_cell, forms, means)))
    yield row(f"of kernels ({len(kernels)})", "", [str(len(each)) for each in columns])


def _figures(kernel: Record) -> list[float | None]:
    best = {role: _fastest(kernel, role).get("ratio") for role in _SPEEDUPS.values()}
    shares = (ours / limit if (ours := best[a]) and (limit := best[b]) else None for a, b in _SHARES.values())
    # A kernel for which every such variant is refused runs its original, and so counts as 1.
    refused = {"loop" if name.endswith(",loop") else "forced" for name in kernel["refused"] if not kernel["failed"]}
    refused -= {each["role"] for each in kernel["variants"]}
    return [*(1 if role in refused else ratio for role, ratio in best.items()), *shares]


def _fastest(kernel: Record, role: str) -> Record:
    timed: list[Record] = [each for each in kernel["variants"] if each["role"] == role and each["ratio"]]
    return max(timed, key=lambda each: each["ratio"], default={})


def _choices(kernel: Record) -> str:
    ran, best = _fastest(kernel, "default").get("ran", "-"), _fastest(kernel, "forced").get("name", "-")
    marks = "  DIFFERS" * any(each["output"] == DIFFERS for each in kernel["variants"])
    return f"  {ORIGINAL if ran.startswith(ORIGINAL) else ran:<21} {best}{marks}{'  FAILED' * bool(kernel['failed'])}"


def _times(variant: Record, form: str) -> tuple[str, str]:
    return _cell(form, variant["median_us"]), _cell("{:.1%}", variant["spread"])


def _cell(form: str, value: float | None) -> str:
    return "-" if value is None else form.format(value)

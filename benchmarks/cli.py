"""Builds the benchmark, then times it on a GPU or counts it on the emulator."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks import counts
from benchmarks.build import LAUNCH_SOURCE, build_folder
from benchmarks.compiler import KERNELS
from benchmarks.count_tables import tables
from benchmarks.gpu import NoGpu, gpu_architecture
from benchmarks.runner.manifest import PROGRAM
from benchmarks.runner.results import Record, exit_status
from benchmarks.variants import LAUNCH_VARIANT, usual_variants
from clangpass.records.variant import Variant
from clangpass.support.arguments import positive
from clangpass.support.errors import UsageError
from clangpass.support.files import write_atomically
from predictor.gpus import GPUS
from training.errors import run_command

EMULATED_ARCHITECTURE = "sm_90"


def main(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    return run_command("benchmarks", lambda: _run(options, arguments), failure=2, resumes=False)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("kernels", nargs="*", metavar="KERNEL", help=f"a .cu file, or one of {', '.join(_shipped())} (default: those)")
    add("--variant", action="append", help="may be repeated (default: the candidates, and the loop form)")
    add(
        "--arch",
        action="append",
        metavar="ARCH",
        choices=list(dict.fromkeys(f"sm_{gpu.sm}" for gpu in GPUS)),
        help=f"may be repeated; counts are for the first (default: the GPU's, or else {EMULATED_ARCHITECTURE})",
    )
    add("--folder", type=Path, default=Path("build/bench"), help="for the build and its results (default: %(default)s)")
    add("--repeats", type=positive, default=15, help="timed samples of each variant (default: %(default)s)")
    add("--time-limit", type=positive, metavar="SECONDS", help="start no kernel after timing for so long")
    cores = min(len(os.sched_getaffinity(0)), 16)
    add("--jobs", type=positive, default=cores, help="compiles at a time (default: %(default)s)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--build-only", action="store_true", help="only build the folder, to run it on another machine")
    mode.add_argument("--counts", action="store_true", help="count on the emulator even where there is a GPU")
    return parser


def _run(options: argparse.Namespace, arguments: list[str]) -> int:
    named = _variants(options.variant or [])
    variants = {
        source: [LAUNCH_VARIANT] if source == LAUNCH_SOURCE else named or usual_variants(source)
        for source in _sources(options.kernels)
    }
    gpu = None if options.counts else _find_gpu(is_quiet=options.build_only)
    architectures = list(dict.fromkeys(options.arch or [gpu or EMULATED_ARCHITECTURE]))
    folder = options.folder.absolute()
    for_counts = not gpu and not options.build_only
    is_whole = build_folder(folder, variants, architectures, jobs=options.jobs, for_counts=for_counts)
    if options.build_only:
        print(f"Built {folder} for {', '.join(architectures)}. Copy it to a machine with a GPU, and run ./{PROGRAM}.")
        return 0 if is_whole else 2
    if gpu:
        limit = ["--time-limit", str(options.time_limit)] if options.time_limit else []
        return subprocess.run([folder / PROGRAM, "--repeats", str(options.repeats), *limit], check=False).returncode
    report: Record = counts.count(folder, architectures[0]) | {"command": ["python", "-m", "benchmarks", *arguments]}
    path = folder / "counts.json"
    write_atomically(path, f"{json.dumps(report, indent=1)}\n".encode())
    print(*tables(report), f"\nWrote {path}", sep="\n")
    return exit_status(report["kernels"])


def _find_gpu(*, is_quiet: bool) -> str | None:
    try:
        return gpu_architecture()
    except NoGpu as error:
        if not is_quiet:
            print(f"No usable GPU ({error}), so the emulator will count instead.", file=sys.stderr)
        return None


def _shipped() -> dict[str, Path]:
    return {source.stem: source for source in (LAUNCH_SOURCE, *sorted(KERNELS.glob("*.cu")))}


def _sources(names: list[str]) -> list[Path]:
    shipped = _shipped()
    sources: dict[str, Path] = {}
    for name in names or shipped:
        source = shipped.get(name, Path(name).absolute())
        if source.suffix != ".cu" or not source.is_file():
            raise UsageError(f"'{name}' is neither a .cu file nor one of {', '.join(shipped)}")
        if sources.setdefault(source.stem, source) != source:
            raise UsageError(f"two kernels are named {source.stem}")
    return list(sources.values())


def _variants(texts: list[str]) -> list[Variant]:
    variants = list(dict.fromkeys(map(Variant.parse, texts)))
    if idle := next((variant for variant in variants if not variant.needed), None):
        raise UsageError(f"the variant {idle} has no factor above 1")
    return variants

"""Builds a folder that runs by itself: the timer and its runner, the CUDA runtime, and each kernel's libraries.

A kernel becomes three libraries: plain, default, and one with a twin for every legal variant. The hook reads
CLANGPASS_PICK once, so the timer loads a private copy of the third for each twin. In a folder built for counts, the
default build has a per-thread default stream, so that its full-size launch can be captured without running.
"""

import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.compiler import OPTIMISATION, Compiler, versions
from benchmarks.runner.manifest import LAUNCH, MANIFEST, PROGRAM, Benchmark, Entry, Role, write_manifest
from clangpass.records.refusals import Refusal
from clangpass.records.variant import Variant
from clangpass.settings.environment import MAX_FORCED
from clangpass.support.errors import UsageError
from clangpass.support.files import write_atomically
from ir_features.emulator.toolkit import find_toolkit
from predictor.candidates import CANDIDATES_VERSION
from training.measure.timer.standalone import program_members, zipped

LAUNCH_SOURCE = Path(__file__).with_name(f"{LAUNCH}.cu")

_RIVALS: tuple[Role, ...] = ("expert", "library")
_SLOWEST_FIRST = ("forced", "library", "default", "original", "expert")


@dataclass(frozen=True)
class _Step:
    source: Path
    role: Role
    name: str
    build: Callable[[], Benchmark]

    def run(self) -> Benchmark:
        """A step that fails costs only its own libraries."""
        try:
            return self.build()
        except UsageError as error:
            sys.stderr.write(f"benchmarks: error: {self.source.stem}: {error}\n")
            return Benchmark(failed={self.name: "its build failed"})


def build_folder(
    folder: Path,
    variants: Mapping[Path, Sequence[Variant]],
    architectures: Sequence[str],
    *,
    jobs: int,
    for_counts: bool,
) -> bool:
    """Whether everything was built. `variants` has an item for each source."""
    runtime = find_toolkit().runtime
    folder.mkdir(parents=True, exist_ok=True)
    # A build that ends halfway must not leave a folder that seems to work.
    (folder / MANIFEST).unlink(missing_ok=True)
    compiler = Compiler(tuple(architectures), shutil.copyfile(runtime, folder / runtime.name), for_counts)
    steps = [step for source in variants for step in _steps(compiler, source, variants[source], folder)]
    pool = ThreadPoolExecutor(jobs)
    try:
        timer = pool.submit(compiler.build_timer, folder / PROGRAM)
        facts = pool.submit(versions)
        runs = {step: pool.submit(step.run) for step in sorted(steps, key=lambda s: _SLOWEST_FIRST.index(s.role))}
        write_atomically(folder / f"{PROGRAM}.pyz", zipped(program_members("benchmarks.runner.cli")))
        timer.result()
        benchmarks = {
            source.stem: sum((runs[step].result() for step in steps if step.source == source), Benchmark())
            for source in variants
        }
    finally:
        pool.shutdown(cancel_futures=True)
    settings = {
        "architectures": " ".join(architectures),
        "flags": " ".join(OPTIMISATION),
        "candidates_version": str(CANDIDATES_VERSION),
        "default_build_stream": "per-thread" if for_counts else "legacy",
    }
    write_manifest(folder, facts.result() | settings, benchmarks)
    return not any(each.failed for each in benchmarks.values())


def _steps(compiler: Compiler, source: Path, variants: Sequence[Variant], folder: Path) -> list[_Step]:
    """In the order of the report."""

    def one_library(role: Role, name: str, build: Callable[[Path, Path], None], file: Path) -> _Step:
        def run() -> Benchmark:
            entry = Entry(role, name, f"{source.stem}.{name}.so")
            build(file, folder / entry.library)
            return Benchmark([entry])

        return _Step(source, role, name, run)

    return [
        one_library("original", "original", compiler.build_original, source),
        one_library("default", "default", compiler.build_default, source),
        _Step(source, "forced", "forced", partial(_build_twins, compiler, source, variants, folder)),
        *(
            one_library(role, role + file.stem.removeprefix(source.stem), compiler.build_original, file)
            for role in _RIVALS
            for file in sorted((source.parent / role).glob("*.*.cu"))
            if file.stem.rpartition(".")[0] == source.stem
        ),
    ]


def _build_twins(compiler: Compiler, source: Path, variants: Sequence[Variant], folder: Path) -> Benchmark:
    sys.stderr.write(f"building {source.stem}\n")
    decision = compiler.analyze(source)
    built = Benchmark(model_choice=_model_choice(decision))
    if source == LAUNCH_SOURCE and not decision["variants"]:
        built.failed["default"] = "it has no twin, so its launches do not show what the hook costs"
    built.refused = {str(variant): reason for variant in variants if (reason := _refusal(variant, decision))}
    legal = [str(variant) for variant in variants if str(variant) not in built.refused]
    for start in range(0, len(legal), MAX_FORCED):
        wanted, library = legal[start : start + MAX_FORCED], f"{source.stem}.forced{start or ''}.so"
        twins, cause = compiler.build_forced(source, folder / library, wanted)
        for pick, twin in enumerate(twins):
            built.entries.append(Entry("loop" if twin.endswith(",loop") else "forced", twin, library, pick))
        built.refused |= {each: cause or "the build made no such twin" for each in wanted if each not in twins}
    return built


def _refusal(variant: Variant, decision: dict[str, Any]) -> str | None:
    codes = [decision["refusals"][strategy] for strategy in variant.needed if strategy not in decision["legal"]]
    return str(Refusal(codes[0])) if codes else None


def _model_choice(decision: dict[str, Any]) -> str:
    if not decision["variants"]:
        return f"the original: {decision['reason']}"
    picks = ", ".join(f"{variant or 'the original'} on {target}" for target, variant in decision["targets"].items())
    return f"{picks}, for a typical large launch (from {decision['labels']} labels)"

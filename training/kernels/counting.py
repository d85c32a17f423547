"""Builds generated kernels and their twins with the wrapper, and counts on the emulator what each does."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clangpass.analysis.facts import Facts
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.analysis.workload.estimate import Workload, workload_of
from clangpass.decide.kernel_text import text_of
from clangpass.frontend.kernels import find_kernels
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Kernel
from ir_features.emulator import run_program
from ir_features.emulator.twins import variant_in
from ir_features.ptx import Module, parse_module
from training.errors import TrainingError
from training.kernels.compiler import compile_file, environment
from training.kernels.generator.families import enlarged
from training.kernels.generator.kernel import GeneratedKernel
from training.kernels.generator.program import HARNESS, Launch, program_source
from training.kernels.work import SECTOR_BYTES, Counts, Reach, Work

ARCHITECTURE = "sm_90"

_FLAGS = (f"-arch={ARCHITECTURE}", f"-I{HARNESS.parent}")
_SCALE_2D = 4


class KernelFailed(TrainingError):
    def __init__(self, message: str, position: int) -> None:
        super().__init__(message)
        self.position = position


def at_counting_size(kernel: GeneratedKernel) -> GeneratedKernel:
    """A twin's edges run in sequence, and on a small plane they would weigh more than in any real launch."""
    return enlarged(kernel, _SCALE_2D) if kernel.is_2d else kernel


def workloads_of(kernels: Sequence[GeneratedKernel]) -> list[Workload]:
    return [workload_of(Facts(each, IndexReads())) for each in _read(kernels)]


def texts_of(kernels: Sequence[GeneratedKernel]) -> list[str]:
    """What a build shows the model."""
    return [text_of(read) if read.respelling else each.text for each, read in zip(kernels, _read(kernels), strict=True)]


def _read(kernels: Sequence[GeneratedKernel]) -> list[Kernel]:
    with tempfile.TemporaryDirectory(prefix="clangpass-train-") as folder:
        source, preprocessed = Path(folder, "kernels.cu"), Path(folder, "kernels.ii")
        source.write_text(program_source(kernels))
        compile_file(source, preprocessed, [*_FLAGS, "-E"], {"CLANGPASS_DISABLE": "1"})
        read = find_kernels(Source.read(preprocessed), "c++17", lambda _: True)
        found = {each.name: each for each in read if isinstance(each, Kernel)}
        return [found[each.name] for each in kernels]


@dataclass(frozen=True)
class Program:
    """A built file of kernels, with the twins in `variants` wherever they are legal."""

    kernels: Sequence[GeneratedKernel]
    variants: Sequence[str]
    source: Path

    @classmethod
    def build(cls, kernels: Sequence[GeneratedKernel], variants: Sequence[str], folder: Path) -> "Program":
        program = cls(kernels, variants, folder / "kernels.cu")
        program.source.write_text(program_source(kernels))
        settings = {"CLANGPASS_FORCE": ";".join(variants), "CLANGPASS_EMULATE": "1", "CLANGPASS_STRICT": "1"}
        settings |= {} if variants else {"CLANGPASS_DISABLE": "1"}
        compile_file(program.source, program.executable, [*_FLAGS, "-O1"], settings)
        return program

    @property
    def executable(self) -> Path:
        return self.source.with_suffix("")

    def full_launches(self) -> list[Launch]:
        return [Launch(position, kernel.threads, kernel.block) for position, kernel in enumerate(self.kernels)]

    def originals(self) -> tuple[Module, list[str]]:
        """Their PTX, and each one's entry."""
        ptx = self.source.with_suffix(".ptx")
        compile_file(self.source, ptx, [*_FLAGS, "-ptx"], {"CLANGPASS_DISABLE": "1"})
        module = parse_module(ptx.read_text())
        return module, [next(entry for entry in module.functions if kernel.name in entry) for kernel in self.kernels]

    def count(self, launches: Sequence[Launch], variant: str | None) -> dict[Launch, tuple[Counts, Reach]]:
        """The counts of `variant`, or of the originals. A launch is left out where the wrapper refused the twin."""
        _, records = self._run(launches, variant, order="forward", count=True)
        return {
            launch: (self._counts(launch, record), Reach.by_threads(record))
            for launch, record in zip(launches, records, strict=True)
            if variant_in(record["kernel"]) == variant
        }

    def _counts(self, launch: Launch, record: dict[str, Any]) -> Counts:
        sizes = [each.bytes for each in self.kernels[launch.position].arrays if each.contents == "unordered"]
        sectors = max(sum(sizes) / SECTOR_BYTES, 1)
        return Counts(Work.from_launch(record, launch.threads[0] * launch.threads[1], sectors), record["registers"])

    def checksums(self, variant: str | None, order: str = "forward") -> list[str]:
        """What each kernel left in its arguments."""
        return self._run(self.full_launches(), variant, order, count=False)[0]

    def _run(
        self, launches: Sequence[Launch], variant: str | None, order: str, count: bool
    ) -> tuple[list[str], list[dict[str, Any]]]:
        settings = {"CLANGPASS_PICK": str(self.variants.index(variant))} if variant else {"CLANGPASS_DISABLE": "1"}
        run = run_program(
            [str(self.executable), *(launch.argument for launch in launches)],
            order=order,
            gpu=ARCHITECTURE,
            count=count,
            sample=count and self.kernels[0].is_2d,
            capture_output=True,
            env=environment(settings),
        )
        checksums = run.stdout.split()
        doubts = [(index, each["doubt"]) for index, each in enumerate(run.launches) if each.get("doubt")]
        if doubts or run.returncode != 0:
            ending = run.fault or run.stderr.strip() or f"exit status {run.returncode}"
            index, cause = doubts[0] if doubts else (min(len(checksums), len(launches) - 1), ending)
            position = launches[index].position
            definition = self.kernels[position].definition
            raise KernelFailed(f"{variant or 'the original'} of this kernel failed: {cause}\n{definition}", position)
        return checksums, run.launches

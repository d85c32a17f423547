"""Builds generated kernels and their twins with the wrapper, and counts on the emulator what each does."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clangpass.decide.launches import SECTOR_BYTES
from clangpass.variant import Variant
from ir_features.emulator import run_program
from ir_features.ptx import Module, parse_module
from training.compiler import compile_file, environment
from training.errors import TrainingError
from training.generator.kernel import GeneratedKernel
from training.generator.program import HARNESS, Launch, program_source
from training.work import Counts, Work

ARCHITECTURE = "sm_90"

_FLAGS = (f"-arch={ARCHITECTURE}", f"-I{HARNESS.parent}")
_TWIN_MARK = "_clangpass_"


@dataclass(frozen=True)
class Program:
    """A built file of kernels, with the twins in `variants` wherever they are legal."""

    kernels: Sequence[GeneratedKernel]
    variants: Sequence[str]
    source: Path

    @classmethod
    def build(
        cls, kernels: Sequence[GeneratedKernel], variants: Sequence[str], folder: Path, flags: Sequence[str] = ()
    ) -> "Program":
        program = cls(kernels, variants, folder / "kernels.cu")
        program.source.write_text(program_source(kernels))
        settings = {"CLANGPASS_FORCE": ";".join(variants), "CLANGPASS_EMULATE": "1", "CLANGPASS_STRICT": "1"}
        settings |= {} if variants else {"CLANGPASS_DISABLE": "1"}
        compile_file(program.source, program.executable, [*_FLAGS, "-O1", *flags], settings)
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

    def count(self, launches: Sequence[Launch], variant: str | None) -> dict[Launch, Counts]:
        """The counts of `variant`, or of the originals. A launch is left out where the wrapper refused the twin."""
        _, records = self._run(launches, variant, order="forward", count=True)
        mark = _TWIN_MARK + (Variant.parse(variant).identifier if variant else "")
        return {
            launch: self._counts(launch, record)
            for launch, record in zip(launches, records, strict=True)
            if not variant or re.search(rf"{mark}[A-Z]", record["kernel"])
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
            capture_output=True,
            env=environment(settings),
        )
        checksums = run.stdout.split()
        if run.returncode != 0:
            kernel = self.kernels[launches[min(len(checksums), len(launches) - 1)].position]
            cause = run.fault or run.stderr.strip() or f"exit status {run.returncode}"
            raise TrainingError(f"{variant or 'the original'} of this kernel failed: {cause}\n{kernel.definition}")
        return checksums, run.launches

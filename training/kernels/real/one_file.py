"""Turns one real file's kernels into samples. It loads the user's code, so it belongs in a process of its own."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from clangpass.analysis.facts import Facts
from clangpass.analysis.lasting_work import loop_in_helper
from clangpass.analysis.legality import source_refusals
from clangpass.analysis.varying.index_reads import IndexReads
from clangpass.analysis.workload.estimate import workload_of
from clangpass.check.rules.arithmetic_loops import arithmetic_loop
from clangpass.decide.kernel_text import text_of
from clangpass.frontend.directive import directive_of
from clangpass.frontend.kernels import find_kernels
from clangpass.frontend.tree import Kernel
from clangpass.pipeline.images import Image
from clangpass.records.variant import GENERATOR_VERSION, Variant
from clangpass.settings.environment import Settings
from clangpass.support.errors import UsageError
from clangpass.tools.compiles import Compile
from clangpass.tools.harness.placement import element_layouts
from clangpass.tools.harness.side_file import Override, side_file_of
from clangpass.tools.harness.signatures import Declarations
from clangpass.tools.verify.building import Library, build_with
from ir_features.emulator.bench import Bench, device_code
from ir_features.emulator.twins import variant_in
from ir_features.errors import UnsupportedPtx
from ir_features.static import kernel_features
from predictor.query import REGISTERS
from predictor.tokens import tokenize
from training.kernels.counting import ARCHITECTURE
from training.kernels.launches.lazy import LazyInputs
from training.kernels.launches.side_files import given_harness
from training.kernels.launches.timing import timing_harness
from training.kernels.probing import VECTOR_BYTES
from training.kernels.reading.hashes import file_hash
from training.kernels.reading.loaded import for_each_kernel
from training.kernels.reading.losses import INTERRUPTED, Lost
from training.kernels.reading.source_file import lost_build, overrides_of, preprocess
from training.kernels.real.patches import PatchCounter
from training.kernels.sample import ORIGINAL, PROBES_1D, PROBES_2D, Counted, Sample

SECONDS_PER_FILE = 1800
SECONDS_PER_KERNEL = 120
_THREAD_ROW = re.compile(r"\.\s*y\b|thread_rank")
"""Without it no kernel has 2D blocks, and the file builds in half the time."""


@dataclass(frozen=True)
class _Written:
    kernel: Kernel
    text: str

    def name(self, *distinctions: object) -> str:
        """The same in every file that has this kernel."""
        digest = hashlib.sha256(repr((tokenize(self.text), distinctions)).encode()).hexdigest()
        return f"{self.kernel.name}#{digest[:12]}"


class SourceFile:
    def __init__(self, job: Compile, scratch: Path) -> None:
        self._job, self._scratch = job, scratch
        self._source, self._standard = preprocess(job, scratch)
        inputs = self._source.text, file_hash(str(side_file_of(Path(job.source)))), GENERATOR_VERSION
        self.digest = hashlib.sha256(repr(inputs).encode()).hexdigest()

    def sample(self) -> tuple[list[Sample], dict[str, str]]:
        """The samples, and a reason for each kernel that has none."""
        wanted, left_out = [], {}
        for kernel in find_kernels(self._source, self._standard):
            if not isinstance(kernel, Kernel):
                place = f"{kernel.name} at {kernel.position.file}:{kernel.position.line}"
                left_out[place] = kernel.code
                continue
            written = _Written(kernel, text_of(kernel))
            if code := _obstacle(kernel):
                left_out[written.name()] = code
            else:
                wanted.append(written)
        if not wanted:
            return [], left_out
        probes = PROBES_2D if any(_THREAD_ROW.search(each.text) for each in wanted) else PROBES_1D
        samples, lost = _Build(*self._build(probes), wanted).sample()
        return samples, left_out | lost

    def _build(self, probes: tuple[str, ...]) -> tuple[Library, list[Override]]:
        overrides = overrides_of(self._job, {})
        try:
            return build_with(
                self._job, Settings(tuple(map(Variant.parse, probes))), overrides, self._scratch
            ), overrides
        except UsageError as error:
            raise lost_build(error, {}) from None


def _obstacle(kernel: Kernel) -> str | None:
    """What keeps a build from asking the model, or the kernel from having a probe of each strategy."""
    if directive_of(kernel):
        return "directive"
    refusal = (
        next(iter(source_refusals(kernel).values()), None)
        or Facts(kernel, IndexReads()).lane_exchange
        or loop_in_helper(kernel)
    )
    return refusal.code if refusal else None


class _Build:
    def __init__(self, library: Library, overrides: list[Override], wanted: list[_Written]) -> None:
        self._library, self._overrides, self._wanted = library, overrides, wanted
        self._image = Image(next(library.path.parent.glob("*.cpp1.ii")))
        self._code, self._gpu = device_code(library.path, ARCHITECTURE)
        self._entries = {entry.name: each for each in wanted for entry in self._image.originals(each.kernel)}
        self._declarations = Declarations(library.preprocessed, library.standard, list(self._entries))

    def sample(self) -> tuple[list[Sample], dict[str, str]]:
        samples = []
        compiled = {id(each) for each in self._entries.values()}
        left_out = {each.name(): "not-instantiated" for each in self._wanted if id(each) not in compiled}
        outcomes = for_each_kernel(self._library.path, self._gpu, self._entries, self._sample, SECONDS_PER_KERNEL)
        for (entry, written), outcome in zip(self._entries.items(), outcomes, strict=True):
            if isinstance(outcome, Sample):
                samples.append(outcome)
            elif outcome.code == INTERRUPTED:
                raise outcome
            else:
                left_out[written.name(entry if written.kernel.template else "")] = outcome.code
        return samples, left_out

    def _sample(self, bench: Bench, entry: str) -> Sample:
        written, function, program = self._entries[entry], self._image.module.functions[entry], self._code.program
        workload = workload_of(Facts(written.kernel, IndexReads()))
        if workload.has_unknown_loops and (refusal := arithmetic_loop(function)):
            raise Lost(refusal.code, "")
        built = (twin for twin, original in self._code.originals.items() if original == entry)
        twins = {variant_in(twin) or "": twin for twin in built if bench.handle(twin)}
        if not twins.keys() >= set(PROBES_1D):
            raise Lost(self._refusal(written.kernel), "")
        try:
            features = kernel_features(self._image.module, entry)
        except UnsupportedPtx as error:
            raise Lost("no-features", str(error)) from None
        signature = self._declarations.signature(program, entry)
        harness = timing_harness(bench, program, signature, given_harness(self._overrides, signature, program))
        if harness.loss:
            raise Lost(harness.loss.value, harness.message)
        launch, counts, reach = PatchCounter(bench, signature, twins).count([each.launch for each in harness.launches])
        features[REGISTERS] = next(iter(counts.values()))[ORIGINAL].registers
        sizes = (int.from_bytes(each[:8], "little") for each in LazyInputs(bench, signature).arguments(launch))
        widest = max((slot.size for each in element_layouts(signature).values() for slot in each.slots), default=4)
        return Sample(
            name=written.name(features),
            family=os.path.basename(written.kernel.position.file),
            source=written.text,
            is_2d=launch.block[1] > 1,
            features=features,
            traits=workload.traits,
            counted=Counted(max(workload.turns.at([*launch.grid, *launch.block, *sizes]), 1), counts, reach),
            shorter=None,
            longest_run=max(VECTOR_BYTES // widest, 1),
        )

    def _refusal(self, kernel: Kernel) -> str:
        own = (each for each in self._library.decisions if each.name == kernel.qualified_name)
        return next((each.obstacle.code for each in own if each.obstacle), "twin-failed")

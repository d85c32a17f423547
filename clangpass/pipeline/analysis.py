"""One source's way through the two stages, or past them where the cache has their results.

Each result's key is made of the very bytes that its stage reads: the preprocessed text, then the PTX and cubins. So
flags, headers and the toolchain count by what they do. Nothing heavy is imported until a result is missing.
Then the stage runs, and its `Memo` spares it the costly work for kernels that have not changed.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from clangpass.frontend.source import Source
from clangpass.pipeline.closures import Closure, closures_in
from clangpass.pipeline.files import cubins_of, ptx_of
from clangpass.pipeline.remembering import Memo, recall, remember
from clangpass.pipeline.results import Planned, Settled, with_insertions
from clangpass.records.decision import KernelKey
from clangpass.records.outcome import Outcome
from clangpass.records.targets import Targets
from clangpass.settings.environment import Settings
from clangpass.settings.steering import steering_key
from clangpass.support.cache.keys import content_key, key_of
from clangpass.support.errors import UsageError
from clangpass.support.switches import is_set
from predictor.gpus import GPUS

if TYPE_CHECKING:
    from clangpass.pipeline.plan import DevicePass, Job


@dataclass
class _Pass:
    file: Path
    content: bytes
    architecture: int
    targets: Targets
    key: str
    compile_plain: Callable[[], str]
    planned: Planned = field(default_factory=Planned)
    analysed: "DevicePass | None" = None


class Analysis:
    def __init__(
        self,
        source: str,
        settings: Settings,
        standard: str,
        failed: frozenset[KernelKey],
        outcome: Outcome,
        progress: Callable[[str], object],
    ) -> None:
        self._source, self._standard, self._failed = source, standard, failed
        self._outcome, self._progress = outcome, progress
        self.settings = settings.for_source(source)
        self._context = self._context_key()
        self._passes: list[_Pass] = []

    def add_twins(self, file: Path, architecture: int, targets: Targets, compile_plain: Callable[[bytes], str]) -> bool:
        """Edits one architecture's preprocessed file, and says whether it did.

        `compile_plain` gives the PTX of the text as it was.
        """
        named = {gpu.sm: gpu for name in reversed(self.settings.gpus) for gpu in GPUS if gpu.name == name}
        if named:
            targets = targets._replace(gpus=tuple(named[sm] for sm in sorted(named)), named=len(named))
        content = file.read_bytes()
        key = key_of(self._context, architecture, [gpu.name for gpu in targets.gpus], targets[1:], content)
        self._passes.append(
            current := _Pass(file, content, architecture, targets, key, partial(compile_plain, content))
        )
        planned = current.planned = recall(key, Planned) or self._plan(current)
        if planned.insertions:
            file.write_bytes(with_insertions(content.decode("latin-1"), planned.insertions).encode("latin-1"))
        self._outcome.edited.update(planned.edited)
        self._outcome.split_lines.update(planned.split_lines)
        return bool(planned.insertions)

    def settle(self, host_file: Path | None = None) -> Settled | None:
        """After the device compiler. None where the source has no kernels of its own. Only nvcc has a `host_file`."""
        # With `--threads`, the architectures arrive in any order.
        passes = sorted(self._passes, key=lambda each: each.file.name.split(".")[-3])
        if not any(each.planned.has_kernels for each in passes):
            self._outcome.lookups.append("no kernels")
            return None
        compiled = [content_key(str(file)) for each in passes for file in (ptx_of(each.file), *cubins_of(each.file))]
        closures = closures_in(host_file) if host_file else ()
        key = key_of([each.key for each in passes], compiled, closures)
        known = recall(key, Settled)
        self._outcome.lookups.append("hit" if known and not any(each.analysed for each in passes) else "miss")
        settled = known or self._settle(passes, closures, key)
        faults = [f"{each.subject}: {fault}" for each in settled.decisions for fault in each.faults]
        if faults and is_set("CLANGPASS_STRICT") and not self.settings.probes:
            raise UsageError(faults[0])
        self._outcome.decisions += settled.decisions
        self._outcome.listings += settled.listings
        if self.settings.verbosity == "remarks":
            self._outcome.remarks += [each for each in settled.decisions if each.is_instantiated]
        return settled

    @cached_property
    def _job(self) -> "Job":
        from clangpass.pipeline.plan import Job

        return Job(self.settings, self._standard, self._failed, self._source, self._progress, Memo(self._source))

    def _plan(self, current: _Pass) -> Planned:
        source, planned = Source.of(current.content, current.architecture), Planned()
        if source.kernel_marks:
            from clangpass.pipeline.stages import run_plan

            current.analysed, planned = run_plan(self._job, source, current.file, current.targets)
        if self._is_current():
            remember(current.key, planned)
        return planned

    def _settle(self, passes: list[_Pass], closures: tuple[Closure, ...], key: str) -> Settled:
        from clangpass.pipeline.plan import DevicePass
        from clangpass.pipeline.stages import run_settle

        for each in passes:
            if not each.analysed and self._plan(each).insertions != each.planned.insertions:
                raise RuntimeError("the cached twins differ from those of a new analysis")
        analysed = [each.analysed or DevicePass(each.file, each.targets, []) for each in passes]
        settled = run_settle(self._job, analysed, [each.compile_plain for each in passes], closures)
        if self._is_current():
            remember(key, settled)
            self._job.memo.save()
        return settled

    def _is_current(self) -> bool:
        """The model or profile may have been replaced meanwhile."""
        return self._context_key() == self._context

    def _context_key(self) -> str:
        """Patterns of paths, and messages about a profile, depend on where the build runs."""
        is_placed = self.settings.selection.folder or self.settings.profile_file
        place = (os.getcwd(), self._source) if is_placed else None
        return key_of(steering_key(self.settings), self._standard, sorted(self._failed), place)

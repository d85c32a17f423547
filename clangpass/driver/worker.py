"""Serves the shim's calls. It is a process of its own, so that a crash or hang in libclang cannot end the build."""

import os
import re
import signal
import traceback
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from clangpass.decide.decision import KernelKey
from clangpass.driver.command_line import CommandLine
from clangpass.driver.outcome import Edited, Outcome
from clangpass.driver.shim import Call, Shim
from clangpass.errors import UsageError
from clangpass.pipeline.files import stem_of
from clangpass.pipeline.plan import DevicePass, Job, add_twins
from clangpass.pipeline.settle import settle
from clangpass.settings import Settings
from clangpass.stubs.edit import hook_launches
from clangpass.transform.splice import Addition, listing
from predictor.errors import ModelError
from predictor.gpus import COMMON, Gpu, gpu_for

SECONDS_PER_CALL = 300


class Worker:
    def __init__(self, command: CommandLine, settings: Settings, failed: frozenset[KernelKey]) -> None:
        self._command = command
        self._job = Job(settings, command.standard, failed, tuple(command.sources))
        self._passes: dict[str, list[DevicePass]] = defaultdict(list)
        self._outcome = Outcome()

    def serve(self, shim: Shim, folder: Path) -> None:
        outcome = self._outcome
        self._warm_up()
        for call in shim.calls():
            signal.alarm(SECONDS_PER_CALL)
            try:
                if call.is_host_compile:
                    self._before_host_compile(call.file)
                else:
                    self._after_preprocessing(call)
            except (UsageError, ModelError) as error:
                outcome.error = str(error)
            except Exception as error:
                outcome.error, outcome.traceback = f"{type(error).__name__}: {error}", traceback.format_exc()
            outcome.save(folder)
            call.answer(is_done=outcome.error is None)
            signal.alarm(0)

    def _warm_up(self) -> None:
        """Loads the model while nvcc is busy with the host's file. Any error comes up again when it is needed."""
        with suppress(OSError, ModelError, ImportError):
            has_kernels = any(b"__global__" in Path(name).read_bytes() for name in self._command.sources)
            if has_kernels and not self._job.settings.forced:
                _ = self._job.advisor

    def _after_preprocessing(self, call: Call) -> None:
        device_pass = add_twins(self._job, call.file, call.target, self._gpus(call.architectures))
        self._passes[stem_of(call.file)].append(device_pass)
        self._outcome.split_lines.update(device_pass.split_lines)
        for plan in device_pass.plans:
            if plan.addition:
                self._outcome.edited.update(_edited(plan.decision.key, plan.addition))

    def _before_host_compile(self, host_file: Path) -> None:
        # With `--threads`, the architectures arrive in any order.
        passes = sorted(
            self._passes.pop(stem_of(host_file), []), key=lambda each: each.preprocessed.name.split(".")[-3]
        )
        if not any(each.plans for each in passes):
            return
        decisions, dispatches = settle(self._job, passes)
        additions = [plan.addition for each in passes for plan in each.plans if plan.addition]
        twin_names = {twin.name for addition in additions for twin in addition.twins}
        hook_launches(host_file, _stub_of(host_file), twin_names, dispatches, self._job.settings.times_folder)
        self._outcome.decisions += decisions
        if self._job.settings.probes:
            self._outcome.listings.append(listing(_in_use(passes[0])))

    def _gpus(self, compiled: list[int]) -> tuple[Gpu, ...]:
        targets = self._command.targets
        if not targets:
            return COMMON
        matches = [re.fullmatch(r"(?:sm|compute)_([0-9]+)[a-z]?", name) for name in targets]
        numbers = {int(match[1]) for match in matches if match} | (set() if all(matches) else set(compiled))
        return tuple(gpu for number in sorted(numbers) if (gpu := gpu_for(number)))


def _edited(key: KernelKey, addition: Addition) -> Iterator[Edited]:
    """The lines under which the kernel's twins and its clones are compiled."""
    kernel, names = addition.kernel, tuple(twin.name for twin in addition.twins)
    spans = [[kernel.source.position(offset) for offset in (kernel.start, kernel.body.end)]]
    spans += ([line.position for line in clone.lines if line.position] for clone in addition.all_clones)
    for positions in spans:
        lines = [each.line for each in positions]
        yield Edited(key, os.path.normpath(positions[0].file), min(lines), max(lines), names)


def _stub_of(host_file: Path) -> Path:
    names = re.findall(rb'^#include "(.*\.cudafe1\.stub\.c)"', host_file.read_bytes(), re.MULTILINE)
    return host_file.parent / os.fsdecode(names[-1])


def _in_use(device_pass: DevicePass) -> list[Addition]:
    additions = []
    for plan in device_pass.plans:
        shown = plan.decision.variants if plan.decision.is_instantiated else plan.wanted
        if plan.addition and shown:
            twins = [twin for twin in plan.addition.twins if twin.variant in shown]
            additions.append(replace(plan.addition, twins=twins))
    return additions

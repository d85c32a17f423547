"""Serves the shim's calls."""

import re
from pathlib import Path

from clangpass.driver.command_line import CommandLine
from clangpass.driver.shim import Call, Shim
from clangpass.driver.watch import Watch
from clangpass.pipeline.analysis import Analysis
from clangpass.pipeline.files import stem_of
from clangpass.stubs.edit import hook_launches
from predictor.gpus import COMMON, Gpu, gpu_for


class Worker:
    def __init__(self, command: CommandLine, watch: Watch) -> None:
        self._command, self._watch = command, watch
        self._analyses: dict[str, Analysis] = {}

    def serve(self, shim: Shim) -> None:
        for call in shim.calls():
            with self._watch.step():
                if call.is_host_compile:
                    self._before_host_compile(call)
                else:
                    self._after_preprocessing(call)
            call.answer(is_done=self._watch.outcome.error is None)

    def _after_preprocessing(self, call: Call) -> None:
        if (stem := stem_of(call.file)) not in self._analyses:
            sources = self._command.sources
            source = next((each for each in sources if Path(each).stem == stem), sources[0])
            self._analyses[stem] = self._watch.analysis(source, self._command.standard)
        self._analyses[stem].add_twins(call.file, call.target, self._gpus(call.architectures))

    def _before_host_compile(self, call: Call) -> None:
        analysis = self._analyses.pop(stem_of(call.file), None)
        if analysis and (settled := analysis.settle()):
            times_folder = analysis.settings.times_folder
            hook_launches(call.file, call.command, settled.twin_names, settled.hooked, times_folder)

    def _gpus(self, compiled: list[int]) -> tuple[Gpu, ...]:
        targets = self._command.targets
        if not targets:
            return COMMON
        matches = [re.fullmatch(r"(?:sm|compute)_([0-9]+)[a-z]?", name) for name in targets]
        numbers = {int(match[1]) for match in matches if match} | (set() if all(matches) else set(compiled))
        return tuple(gpu for number in sorted(numbers) if (gpu := gpu_for(number)))

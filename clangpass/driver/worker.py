"""Serves the shim's calls."""

import os
from functools import partial
from pathlib import Path

from clangpass.driver.plain_device import plain_ptx
from clangpass.driver.shim import Call, Shim
from clangpass.driver.watch import Watch
from clangpass.pipeline.analysis import Analysis
from clangpass.pipeline.files import stem_of
from clangpass.records.targets import Targets
from clangpass.stubs.edit import hook_launches
from clangpass.support.command_line import CommandLine
from clangpass.support.toolkit import which


class Worker:
    def __init__(self, nvcc: str, command: CommandLine, watch: Watch) -> None:
        self._nvcc, self._command, self._watch = nvcc, command, watch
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
        compile_plain = partial(plain_ptx, self._nvcc, self._command, call.file)
        self._analyses[stem].add_twins(call.file, call.target, self._targets(call.architectures), compile_plain)

    def _before_host_compile(self, call: Call) -> None:
        analysis = self._analyses.pop(stem_of(call.file), None)
        if analysis and (settled := analysis.settle(call.file)):
            times_folder = analysis.settings.times_folder
            hook_launches(call.file, call.command, settled.twin_names, settled.hooked, times_folder)

    def _targets(self, compiled: list[int]) -> Targets:
        ptxas = which(os.path.join(os.path.dirname(self._nvcc), "ptxas")) or which("ptxas")
        assembler = (ptxas, *self._command.assembler_options) if ptxas else ()
        return Targets.of(self._command.embedded(compiled))._replace(assembler=assembler)

"""Runs clang's own jobs, with twins in the device's text and the hook in the host's object.

preprocess -> twins -> device compile -> ptxas -> fatbinary -> host compile, of the user's source -> hook -> link
"""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from clangpass.check.rules.numbered_symbols import has_numbered_symbol
from clangpass.driver.ancestors import is_recorded
from clangpass.driver.attempt import Attempt, output_in, run_plain, scratch
from clangpass.driver.clang.command import ClangCommand
from clangpass.driver.clang.jobs import Job, read_jobs
from clangpass.driver.clang.pragmas import expand_pragmas
from clangpass.driver.watch import Watch
from clangpass.pipeline.analysis import Analysis
from clangpass.records.decision import KernelKey
from clangpass.records.targets import Targets
from clangpass.settings.environment import Settings
from clangpass.stubs import for_clang
from clangpass.support import processes
from clangpass.support.errors import UsageError
from clangpass.support.toolkit import environment_for

_EDITS = "CCC_OVERRIDE_OPTIONS"
_FINISHED = 0
_FAILED = 3


class _JobFailed(Exception):
    pass


def run_jobs(clang: str, command: ClangCommand, settings: Settings, failed: frozenset[KernelKey]) -> Attempt:
    with scratch() as folder:
        environment = {**environment_for(clang), "TMPDIR": str(folder)}
        listed = _list_jobs(clang, command, environment)
        jobs, diagnostics = read_jobs(listed.stderr)
        if listed.returncode or b"error: " in diagnostics or not any(job.is_host_compile for job in jobs):
            return run_plain(clang, command)
        (folder / "stdout").write_bytes(listed.stdout)
        (folder / "stderr").write_bytes(diagnostics)
        watch = Watch(folder, settings, failed)
        runner = watch.fork(lambda: _Runner(clang, command, folder, environment, watch).run(jobs))
        status = os.waitpid(runner, 0)[1]
        processes.kill_descendants()
        code = os.waitstatus_to_exitcode(status)
        outcome = watch.result(None if code in (_FINISHED, _FAILED) else status)
        return Attempt(int(code != _FINISHED), *output_in(folder), outcome)


def _list_jobs(clang: str, command: ClangCommand, environment: dict[str, str]) -> subprocess.CompletedProcess[bytes]:
    """A recorded command stays the user's: clang takes edits of it from a variable, in silence after a `#`."""
    words = [clang, "-###", *command.words]
    if is_recorded() and _EDITS not in environment:
        words, environment = [clang, *command.words], {**environment, _EDITS: "# ^-###"}
    return subprocess.run(words, capture_output=True, env=environment, check=False)


class _Runner:
    def __init__(self, clang: str, command: ClangCommand, folder: Path, environment: dict[str, str], watch: Watch):
        self._clang, self._command, self._folder = clang, command, folder
        self._environment, self._watch = environment, watch
        self._analyses: dict[str, Analysis] = {}
        self._stems: dict[str, str] = {}
        """By a PTX file, how the pipeline knows it."""

    def run(self, jobs: list[Job]) -> int:
        try:
            for number, job in enumerate(jobs):
                if job.is_device_compile:
                    self._compile_device(job, number, [each for each in jobs if each.is_device_compile])
                else:
                    self._call(job.words)
                if stem := next((self._stems[word] for word in job.words if word in self._stems), None):
                    self._publish(job, stem)
                if job.is_host_compile:
                    self._hook(job)
        except _JobFailed:
            return _FAILED
        return _FINISHED

    def _compile_device(self, job: Job, number: int, all_of_kind: list[Job]) -> None:
        stem = self._stems[job.output] = f"{self._folder}/job{number}.compute_{job.value('-target-cpu')[3:]}"
        preprocessed = Path(f"{stem}.cpp1.ii")
        said = self._ask(job.preprocessing(str(preprocessed)))
        has_twins = False
        with self._watch.step():
            if job.source not in self._analyses:
                self._analyses[job.source] = self._watch.analysis(job.source, self._command.standard)
            is_faithful = expand_pragmas(preprocessed, job, lambda words: self._run(words).returncode == 0)
            is_default = not any("gpu-arch" in each or "offload-arch" in each for each in self._command.names)
            # Whether it embeds PTX depends on clang's version, and a decision too many does no harm.
            targets = Targets.of([] if is_default else [f"compute_{_architecture(each)}" for each in all_of_kind])
            analysis, architecture = self._analyses[job.source], _architecture(job)
            has_twins = (
                analysis.add_twins(preprocessed, architecture, targets, lambda _: self._plain_ptx(job)) and is_faithful
            )
        self._stop_at_error()
        if has_twins:
            said += self._ask(job.reading(str(preprocessed)))
        if not has_twins or has_numbered_symbol(Path(job.output).read_bytes()):
            self._call(job.words)
        elif said:
            # Diagnostics of preprocessed text have no macros, and repeat for each twin.
            self._call([f"{stem}.plain" if word == job.output else word for word in job.words])

    def _plain_ptx(self, job: Job) -> str:
        plain = Path(f"{self._stems[job.output]}.plain")
        if not plain.exists():
            self._ask([str(plain) if word == job.output else word for word in job.words])
        return plain.read_text(encoding="latin-1")

    def _publish(self, job: Job, stem: str) -> None:
        """Under nvcc's names, where the pipeline looks."""
        if job.is_device_compile or "--gpu-name" in job.words:
            shutil.copyfile(job.output, f"{stem}.{'ptx' if job.is_device_compile else 'cubin'}")

    def _hook(self, job: Job) -> None:
        with self._watch.step():
            analysis = self._analyses.pop(job.source)
            if settled := analysis.settle():
                is_per_thread = "-fgpu-default-stream=per-thread" in job.words
                stand_ins = for_clang.stand_ins_for(Path(job.output).read_bytes(), is_per_thread=is_per_thread)
                source, hook, joined = (str(self._folder / name) for name in ("hook.cpp", "hook.o", "joined.o"))
                code = for_clang.hook_source(
                    settled.hooked, stand_ins, analysis.settings.times_folder, is_per_thread=is_per_thread
                )
                Path(source).write_bytes(code.encode("latin-1"))
                target, objcopy = f"--target={job.value('-triple')}", self._tool("objcopy", job)
                self._must(job.for_hook(source, hook))
                redirections = for_clang.redirections(stand_ins, is_per_thread=is_per_thread)
                self._must([objcopy, *redirections, job.output, f"{joined}.in"])
                self._must([self._clang, target, "-r", "-nostdlib", "-no-pie", f"{joined}.in", hook, "-o", joined])
                self._must([objcopy, *for_clang.LOCALISATIONS, joined, job.output])
        self._stop_at_error()

    def _tool(self, name: str, job: Job) -> str:
        words = [self._clang, f"--target={job.value('-triple')}", f"-print-prog-name={name}"]
        return os.fsdecode(self._run(words).stdout).strip()

    def _stop_at_error(self) -> None:
        if self._watch.outcome.error:
            raise _JobFailed

    def _run(self, words: Sequence[str]) -> subprocess.CompletedProcess[bytes]:
        job = processes.start_tied(words, self._environment, subprocess.PIPE, subprocess.PIPE)
        stdout, stderr = job.communicate()
        return subprocess.CompletedProcess(words, job.returncode, stdout, stderr)

    def _call(self, words: Sequence[str]) -> None:
        """What it says is for the user."""
        self._pass_on(self._run(words))

    def _ask(self, words: Sequence[str]) -> bytes:
        """What it says matters only if it fails."""
        done = self._run(words)
        if done.returncode:
            self._pass_on(done)
        return done.stderr

    def _must(self, words: Sequence[str]) -> None:
        if (done := self._run(words)).returncode:
            raise UsageError(f"cannot add the hook: {os.fsdecode(done.stderr).strip()}")

    def _pass_on(self, done: subprocess.CompletedProcess[bytes]) -> None:
        for name, output in (("stdout", done.stdout), ("stderr", done.stderr)):
            with open(self._folder / name, "ab") as file:
                file.write(output)
        if done.returncode:
            raise _JobFailed


def _architecture(job: Job) -> int:
    return int(re.sub("[^0-9]", "", job.value("-target-cpu")))

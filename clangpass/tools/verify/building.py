"""Builds a file as a shared library, through the wrapper's own pipeline, with the twins to verify forced.

`main` is not run, but the constructors of global objects are.
"""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clangpass.driver.attempt import run_plain
from clangpass.driver.emulation import for_emulator
from clangpass.frontend.libclang import Cursor, kind_of, type_kind_of
from clangpass.records.decision import Decision
from clangpass.records.variant import Variant
from clangpass.settings.environment import MAX_FORCED, Settings
from clangpass.support.command_line import CommandLine, split_arguments, without
from clangpass.support.nvcc_options import Role
from clangpass.support.toolkit import find_nvcc
from clangpass.tools.compiles import Compile, rehearse, settings_only
from clangpass.tools.harness.side_file import Override
from clangpass.tools.harness.signatures import ANONYMOUS, Declarations
from ir_features.errors import CannotEmulate

ONE_OF_EACH_STRATEGY = (Variant(thread=(4, 1)), Variant(block=(4, 1)))
_REPLACED = ("--library", "--linker-options", "--optimize")
_LIBRARY_FLAGS = ("-lineinfo", "-w", "-Xcompiler=-fPIC", "-cudart=shared")
_OUR_LINE = re.compile(r"instances\.cu\((\d+)\)|line (\d+) of .*instances\.cu")
_INSTANTIATION = re.compile(r'instantiation of "void (?:<unnamed>::)*([\w:]+)')  # nvcc does not always give its line
_TEMPLATE_GUESSES = (("float", "128"), ("int", "16"), ("float", "1"))


@dataclass(frozen=True)
class Library:
    path: Path
    preprocessed: Path
    standard: str
    forced: tuple[Variant, ...]
    everywhere: tuple[Variant, ...]
    """Those to verify in every kernel. The other forced ones are there for the kernels whose own build has them."""
    decisions: list[Decision]
    own_decisions: list[Decision]
    """Those of the user's own build, unless variants were named."""
    unoptimised: Callable[[], Path]
    """Builds the originals once more, with every load that their source has. nvcc may drop one that a twin keeps."""
    instances: tuple[str, ...] = ()
    """Of templates, added to the file's own."""


def build_library(job: Compile, variants: tuple[Variant, ...], overrides: list[Override], scratch: Path) -> Library:
    own = [] if variants else rehearse(job, Settings.from_environment()).decisions
    made = (variant for decision in own for variant in (*decision.variants, *decision.dropped))
    forced = variants or tuple(dict.fromkeys([*ONE_OF_EACH_STRATEGY, *made]))[:MAX_FORCED]
    library = build_with(job, Settings(forced), overrides, scratch)
    return replace(library, everywhere=variants or ONE_OF_EACH_STRATEGY, own_decisions=own)


def build_probed(job: Compile, overrides: list[Override], scratch: Path, *, links: bool) -> Library:
    """With no twins but those that show what is legal."""
    return build_with(job, Settings((Variant(),), probes=True), overrides, scratch, links=links)


def build_with(
    job: Compile, settings: Settings, overrides: list[Override], scratch: Path, *, links: bool = True
) -> Library:
    """Templates that the file does not instantiate get guessed arguments. Unless it `links`, it makes an object."""
    builder = _Builder(job, scratch)
    instances = [each.name for each in overrides if "<" in each.name]
    library = builder.library(settings, instances, links=links)
    if missing := [each.name.replace(ANONYMOUS, "") for each in library.decisions if not each.is_instantiated]:
        declarations = Declarations(library.preprocessed, library.standard, [])
        templates = {name: found[0] for name in missing if (found := declarations.named(name, "FUNCTION_TEMPLATE"))}
        if guessed := builder.instances_that_compile(templates):
            library = builder.library(settings, [*instances, *guessed], links=links)
    return library


class _Builder:
    def __init__(self, job: Compile, scratch: Path) -> None:
        self._job, self._scratch, self._nvcc = job, scratch, find_nvcc()
        self._flags = list(settings_only(job.flags))

    def library(self, settings: Settings, instances: list[str], *, links: bool) -> Library:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        kept = (each for each in split_arguments(self._flags) if not each.option or each.option.long not in _REPLACED)
        flags = [word for each in kept for word in each.words]
        source = with_instances(self._job, instances, folder)
        flags = list(settings_only(without(for_emulator(self._job.command(flags, source)), Role.RUNTIME)))
        flags += [*_LIBRARY_FLAGS, "-shared" if links else "-c"]
        path = folder / ("k.so" if links else "k.o")
        command = self._job.command([*flags, "--keep", f"--keep-dir={folder}", "-o", str(path)], source)
        decisions = self._job.build(command, settings).decisions
        preprocessed = next(folder.glob("*.cpp4.ii"))
        unoptimised = partial(self._unoptimised, self._job.command(flags, source), folder / "unoptimised.so")
        forced = settings.forced
        return Library(path, preprocessed, command.standard, forced, forced, decisions, [], unoptimised, (*instances,))

    def _unoptimised(self, command: CommandLine, path: Path) -> Path:
        with contextlib.chdir(self._job.folder):
            if not path.exists() and run_plain(self._nvcc, CommandLine([*command.words, "-G", "-o", str(path)])).status:
                raise CannotEmulate("the file does not build with -G")
        return path

    def instances_that_compile(self, templates: dict[str, Cursor]) -> list[str]:
        """For templates that the file does not instantiate. An error that names one of ours rules that one out."""
        found: list[str] = []
        for guess in _TEMPLATE_GUESSES:
            trying = {name: f"{name}<{', '.join(_arguments(cursor, *guess))}>" for name, cursor in templates.items()}
            while trying and (errors := self._errors(list(trying.values()))):
                lines = {int(first or second) for first, second in _OUR_LINE.findall(errors)}
                blamed = _INSTANTIATION.findall(errors)
                numbered = enumerate(trying.items(), 2)
                kept = {name: text for line, (name, text) in numbered if line not in lines and name not in blamed}
                trying = kept if len(kept) < len(trying) else {}
            found += trying.values()
            templates = {name: cursor for name, cursor in templates.items() if name not in trying}
        return found

    def _errors(self, instances: list[str]) -> str:
        source = with_instances(self._job, instances, self._scratch)
        command = self._job.command([*self._flags, "-w", "-c", "-o", str(self._scratch / "own.o")], source)
        with contextlib.chdir(self._job.folder):
            attempt = run_plain(self._nvcc, command)
        return attempt.stderr.decode(errors="replace") or "failed" if attempt.status else ""


def with_instances(job: Compile, instances: list[str], folder: Path) -> str | None:
    """A source in `folder` that includes the job's, and instantiates those templates. None if there are none."""
    if not instances:
        return None
    lines = [f'#include "{Path(job.folder, job.source).absolute()}"']
    lines += [f"void* clangpass_instance_{index} = (void*)&{each};" for index, each in enumerate(instances)]
    (folder / "instances.cu").write_bytes(os.fsencode("\n".join([*lines, ""])))
    return str(folder / "instances.cu")


def _arguments(template: Cursor, type_name: str, number: str) -> Iterator[str]:
    for parameter in template.get_children():
        if kind_of(parameter) == "TEMPLATE_TYPE_PARAMETER":
            yield type_name
        elif kind_of(parameter) == "TEMPLATE_NON_TYPE_PARAMETER":
            canonical = parameter.type.get_canonical()
            kind = type_kind_of(canonical)
            yield "true" if kind == "BOOL" else f"({canonical.spelling})0" if kind == "ENUM" else number

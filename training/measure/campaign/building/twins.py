"""Makes the PTX of a file's kernels and their twins, by the wrapper's own steps but with no host compile."""

import os
import re
import signal
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clangpass.driver.attempt import run_plain
from clangpass.frontend.source import Source
from clangpass.frontend.tree import Kernel
from clangpass.pipeline.plan import DevicePass, Job, KernelPlan, plan_twins
from clangpass.pipeline.remembering import Memo
from clangpass.pipeline.results import with_insertions
from clangpass.pipeline.settle import settle
from clangpass.records.refusals import Refusal
from clangpass.records.targets import Targets
from clangpass.records.variant import Variant
from clangpass.settings.environment import Settings
from clangpass.stubs.tables import Dispatch
from clangpass.support.command_line import CommandLine, Unreadable, split_arguments
from clangpass.support.errors import UsageError
from clangpass.support.nvcc_options import Role
from clangpass.support.toolkit import find_nvcc
from clangpass.tools.compiles import Compile, settings_only
from clangpass.tools.harness.signatures import bare_name, split_name
from clangpass.tools.verify.building import with_instances
from clangpass.tools.verify.isolation import Ended, isolated
from clangpass.transform.printing.splice import splice
from ir_features.symbols import lasting_name
from training.measure.campaign import bundle
from training.measure.campaign.building.inputs import Variable
from training.measure.campaign.building.slicing import Slicer
from training.measure.campaign.bundle import Twin
from training.measure.campaign.compression import MAX_BYTES, pack_ptx

_SECONDS_PER_FILE, _SECONDS_PER_KERNEL = 120, 60
_REPLACED_ROLES = (Role.ARCHITECTURE, Role.CODE, Role.GENERATE_CODE, Role.RUNTIME)
_REPLACED = ("--optimize", "--generate-line-info", "--relocatable-device-code", "--keep", "--keep-dir", "--threads")
_FOR_ASSEMBLER = ("--fmad", "--maxrregcount", "--ptxas-options")


@dataclass(frozen=True)
class Wanted:
    entry: str
    """As the corpus's compile named it, or its bare name if no other kernel of the file has that."""
    instance: str | None
    variants: tuple[str, ...]


@dataclass(frozen=True)
class Built:
    entry: str
    twins: tuple[Twin, ...]
    single_axes: int
    assembler_flags: tuple[str, ...]
    variables: tuple[Variable, ...]
    packed_ptx: bytes

    def kernel(self, kernel_hash: str, launches: Sequence[bundle.Launch]) -> bundle.Kernel:
        return bundle.Kernel(kernel_hash, self.entry, self.twins, self.single_axes, self.assembler_flags, (*launches,))


@dataclass(frozen=True)
class LeftOut:
    code: str
    cause: str

    @property
    def may_pass(self) -> bool:
        """It may be the machine's doing."""
        return self.code in ("no-compile", "twin-failed")


def build_twins(job: Compile, kernels: Mapping[str, Wanted], sm: int) -> dict[str, Built | LeftOut]:
    """By the keys of `kernels`. Where they fail together, each is tried alone."""
    try:
        with tempfile.TemporaryDirectory(prefix="clangpass-") as scratch:
            return isolated(partial(_build, job, kernels, sm, Path(scratch)))
    except UsageError as error:
        return dict.fromkeys(kernels, LeftOut("no-compile", str(error)))
    except (Ended, RuntimeError) as error:
        if len(kernels) == 1:
            return dict.fromkeys(kernels, LeftOut("twin-failed", str(error).strip().splitlines()[-1]))
    return {key: build_twins(job, {key: each}, sm)[key] for key, each in kernels.items()}


def _build(job: Compile, kernels: Mapping[str, Wanted], sm: int, scratch: Path) -> dict[str, Built | LeftOut]:
    signal.alarm(_SECONDS_PER_FILE + _SECONDS_PER_KERNEL * len(kernels))
    tempfile.tempdir = str(scratch)
    try:
        os.chdir(job.folder)
        command = CommandLine([*_flags(job), f"-arch=sm_{sm}", "-O3", "-w"])
    except (OSError, Unreadable) as error:
        raise UsageError(str(error)) from None
    if command.obstacle:
        raise UsageError(command.obstacle)
    preprocessed, for_nvcc, ptx = scratch / "k.cpp1.ii", scratch / "k.cup", scratch / "k.ptx"
    instances = [each.instance for each in kernels.values() if each.instance]
    source = with_instances(job, instances, scratch) or Path(job.folder, job.source)
    if errors := _nvcc(command, "-E", "-x", "cu", source, "-o", preprocessed):
        raise UsageError(errors)
    wanted = dict.fromkeys(variant for each in kernels.values() for variant in each.variants)
    settings = Settings(tuple(map(Variant.parse, wanted)))
    pipeline = Job(settings, command.standard, frozenset(), job.source, lambda _: None, Memo(job.source))
    device_pass = plan_twins(pipeline, Source.read(preprocessed, sm), preprocessed, Targets.of([f"sm_{sm}"]))
    _keep_only(device_pass, kernels)
    for_nvcc.symlink_to(preprocessed)
    if errors := _nvcc(command, "-ptx", for_nvcc, "-o", ptx):
        raise Ended(errors)
    # The original that is timed is the one beside its twins.
    _, settled = settle(pipeline, [device_pass], [partial(ptx.read_text, encoding="latin-1")], closures=())
    dispatches = {name(entry): (entry, each) for name in (_bare, lasting_name) for entry, each in settled.items()}
    slicer = Slicer(ptx.read_text(encoding="latin-1"))
    absent = LeftOut("not-found", "the file's PTX no longer has it")
    found = {key: dispatches.get(lasting_name(each.entry)) for key, each in kernels.items()}
    return {key: _extract(slicer, *each, command) if each else absent for key, each in found.items()}


def _bare(entry: str) -> str:
    return bare_name(split_name(entry)[0])


def _flags(job: Compile) -> list[str]:
    arguments = split_arguments(list(settings_only(job.flags)))
    kept = (each for each in arguments if each.role not in _REPLACED_ROLES)
    return [word for each in kept if not each.option or each.option.long not in _REPLACED for word in each.words]


def _nvcc(command: CommandLine, *words: str | Path) -> str | None:
    """Its first error, if it fails."""
    attempt = run_plain(find_nvcc(), CommandLine([*command.words, *map(str, words)]))
    lines = attempt.stderr.decode(errors="replace").splitlines()
    return (
        next((each for each in lines if "error" in each or "fatal" in each), "nvcc failed") if attempt.status else None
    )


def _keep_only(device_pass: DevicePass, kernels: Mapping[str, Wanted]) -> None:
    """Every kernel was given every twin, and most of nvcc's time would go to those that no launch runs."""
    for plan in device_pass.plans:
        if plan.kernel and plan.addition:
            _narrow(plan, plan.kernel, kernels)
    if additions := [plan.addition for plan in device_pass.plans if plan.addition]:
        source = additions[0].kernel.written.source
        text = with_insertions(source.head + source.text, splice(source, additions).insertions)
        device_pass.preprocessed.write_bytes(text.encode("latin-1"))


def _narrow(plan: KernelPlan, kernel: Kernel, kernels: Mapping[str, Wanted]) -> None:
    if kernel.symbol:
        own = [
            each for each in kernels.values() if lasting_name(each.entry) in (lasting_name(kernel.symbol), kernel.name)
        ]
    else:
        own = [each for each in kernels.values() if _bare(each.entry) == kernel.name]
    # Only a user who forces it gets a twin of such a kernel, so its times would teach the model nothing.
    if own and plan.facts and (exchange := plan.facts.lane_exchange):
        plan.decision.obstacle, own = exchange, []
    if own and plan.facts and plan.facts.limits:  # only the hook tests them
        plan.decision.obstacle, own = Refusal("lanes-may-exchange", "at some sizes"), []
    plan.wanted = [each for each in plan.wanted if any(str(each) in wanted.variants for wanted in own)]
    if plan.addition:
        twins = [twin for twin in plan.addition.twins if twin.variant in plan.wanted]
        plan.addition = replace(plan.addition, twins=twins) if twins else None


def _extract(slicer: Slicer, entry: str, dispatch: Dispatch, command: CommandLine) -> Built | LeftOut:
    """A dispatch has only the twins that passed the wrapper's checks."""
    if not dispatch.twins:
        code = re.search(r"\[([\w-]+)\]$", dispatch.why_no_twin)
        return LeftOut(code[1] if code else "no-twin", dispatch.why_no_twin)
    twins = tuple(Twin(str(each), name, dispatch.needs[each].whole_warps) for each, name in dispatch.twins.items())
    entries = [entry, *dispatch.twins.values()]
    text = slicer.ptx(entries)
    if len(text) > MAX_BYTES:
        return LeftOut("too-large", "its PTX is past the limit of 64 MiB")
    used = [each for each in slicer.variables(entries) if each.space in ("global", "const") and each.size]
    if any(re.search(rf"\.managed\)[^;]*\s{re.escape(each.name)}\b", text) for each in used):
        return LeftOut("unsupported", "it uses a managed variable")
    variables = tuple(Variable(each.name, "const" if each.space == "const" else "global", each.size) for each in used)
    flags = [
        word for each in command.arguments if each.option and each.option.long in _FOR_ASSEMBLER for word in each.words
    ]
    return Built(entry, twins, dispatch.single_axes, tuple(flags), variables, pack_ptx(text.encode("latin-1")))

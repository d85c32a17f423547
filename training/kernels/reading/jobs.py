"""Gives each compile one spelling, so that a file is known again from any folder, and can be replayed."""

import contextlib
import os
import re

from clangpass.support.command_line import CommandLine, Unreadable, split_arguments, without
from clangpass.support.nvcc_options import Role
from clangpass.tools.compiles import Compile, settings_only

_USUAL_SM = 90
_TARGET = re.compile(r"(?:sm|compute|lto)_([0-9]{1,4})([a-z]?)")
_DROPPED = (Role.ARCHITECTURE, Role.CODE, Role.GENERATE_CODE, Role.KEEPS_KERNELS)


def replayable(job: Compile) -> Compile:
    """For one architecture, without outputs and -G. It runs beside its source, unless a flag has a relative path."""
    folder = os.path.realpath(job.folder)
    place, name = os.path.split(os.path.join(folder, job.source))
    source = os.path.join(os.path.realpath(place), name)
    flags = [*without(list(settings_only(job.flags)), *_DROPPED), f"-arch={_architecture(job.flags)}"]
    return Compile(source, flags, folder if _names_relative_path(flags, folder) else os.path.dirname(source))


def _architecture(flags: list[str]) -> str:
    """sm_90 if the flags name it or none, and else their newest."""
    named: list[str] = []
    with contextlib.suppress(Unreadable):
        named = CommandLine(without(flags, Role.OPTIONS_FILE)).targets
    targets = [(int(match[1]), match[2]) for each in named if (match := _TARGET.fullmatch(each))]
    number, suffix = max(targets, key=lambda each: (each[0] == _USUAL_SM, each), default=(_USUAL_SM, ""))
    return f"sm_{number}{suffix}"


def _names_relative_path(flags: list[str], folder: str) -> bool:
    parts = (part.removeprefix("-I") for each in split_arguments(flags) for part in re.split("[,= ]", each.value))
    return any(part and not os.path.isabs(part) and os.path.exists(os.path.join(folder, part)) for part in parts)

"""The hook as C++ text, for either compiler."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass

from runtime_hook import launch_code

_PROPERTIES_IN_12 = "cudaGetDeviceProperties_v2"
_LAUNCH_BY_HANDLE = re.compile(r" __cudaLaunchKernel_helper\(")


@dataclass(frozen=True)
class Hooked:
    """One compiled kernel."""

    entry: str
    twins: tuple[str, ...]
    """Their PTX entries."""
    parameter_count: int
    is_tuned: bool
    tables: str
    """They go by its place among the file's."""


def table_name(number: int) -> str:
    return f"clangpass_hook::kernel_{number}"


def twin_handle(number: int, twin: int) -> str:
    return f"&clangpass_hook::states_{number}[{twin}]"


def hook_code(kernels: Collection[Hooked]) -> str:
    is_tuning = any(each.is_tuned for each in kernels)
    return "\n".join([launch_code(is_tuning=is_tuning), *(each.tables for each in kernels)])


def hook_macros(kernels: Collection[Hooked], times_folder: str, *, is_per_thread: bool, host: str | None) -> str:
    """`host` is the preprocessed file that the hook joins, or None where the toolkit's macros still hold."""
    macros = {"STREAM_SUFFIX": '"_ptsz"' if is_per_thread else '""'}
    if host and _LAUNCH_BY_HANDLE.search(host):
        macros["STUBS_USE_HANDLES"] = ""
    if any(each.is_tuned for each in kernels):
        macros["TUNING"] = c_string(os.path.abspath(times_folder))
        is_renamed = host is not None and re.search(_PROPERTIES_IN_12, host)
        macros["DEVICE_PROPERTIES"] = _PROPERTIES_IN_12 if is_renamed else "cudaGetDeviceProperties"
    return "".join(f"\n#define CLANGPASS_{name} {value}" for name, value in macros.items())


def c_string(text: str) -> str:
    data = text.encode(errors="surrogateescape")
    return '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'


def c_row(*fields: object) -> str:
    return "{" + ", ".join(str(each).lower() if isinstance(each, bool) else str(each) for each in fields) + "}"

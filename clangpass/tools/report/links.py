"""The names by which a link finds a kernel on the page. They outlast the kernels around it."""

import os
from collections import Counter
from urllib.parse import quote

from clangpass.tools.report.data import KernelReport


def names_of(kernels: list[KernelReport]) -> list[list[str]]:
    """For each kernel, all that it answers to. The first is the shortest that no other kernel has."""
    found = [_names(each) for each in kernels]
    owners, seen = Counter(name for names in found for name in names), Counter[str]()
    for kernel, names in zip(kernels, found, strict=True):
        seen[names[-1]] += 1
        own = next((each for each in names if owners[each] == 1), f"{names[-1]}~{seen[names[-1]]}")
        plain = kernel.name.partition("<")[0]
        names[:] = dict.fromkeys([own, *names, plain, plain.rpartition("::")[2]])
    return found


def address_of(name: str) -> str:
    return "#" + quote(name, safe=":@/(),*", errors="replace")


def _names(kernel: KernelReport) -> list[str]:
    in_files = (f"{kernel.name}@{each}" for each in (os.path.basename(kernel.file), kernel.file))
    return list(dict.fromkeys([kernel.name, *in_files, f"{kernel.signature or kernel.name}@{kernel.file}"]))

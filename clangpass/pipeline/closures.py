"""What nvcc says that its extended lambdas capture. It lists that, in the order of their layout, in the host's file.

That layout is undocumented, so each build compares the order that respelling assumed with this list.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from clangpass.records.position import Position

_WRAPPER = re.compile(r"__nv_(?:dl|hdl_create)_wrapper_t< (.*?)>(?:\( __nv_dl_\w*tag|::__nv_hdl_create_wrapper)")
_CAPTURE = re.compile(r"__nvdl_remove_ref<decltype\(\*?(.*?)\) ?>")
_MARKER = re.compile(r'# ([0-9]+)(?: "(.*)")?')


class Closure(NamedTuple):
    file: str
    line: int
    captures: tuple[str, ...]


def closures_in(host_file: Path) -> tuple[Closure, ...]:
    text = host_file.read_text(encoding="latin-1")
    if "__nv_dl_tag" not in text:
        return ()
    found, file, line = list[Closure](), "", 0
    for each in text.split("\n"):
        if marker := _MARKER.match(each):
            file, line = marker[2] or file, int(marker[1])
            continue
        wrappers = _WRAPPER.findall(each) if "_wrapper_t< " in each else ()
        found += (Closure(os.path.basename(file), line, tuple(_CAPTURE.findall(listed))) for listed in wrappers)
        line += 1
    return tuple(found)


def agrees(closures: tuple[Closure, ...], position: Position, expected: tuple[str, ...]) -> bool:
    """An empty name is that of a capture with an initialiser. No lambda of that line may have another order."""
    own = [each for each in closures if each.file == os.path.basename(position.spelled_file)]
    nearest = min((abs(each.line - position.line) for each in own), default=0)
    near = [each.captures for each in own if abs(each.line - position.line) == nearest]
    alike = [each for each in near if len(each) == len(expected) and {*expected} <= {*each, ""}]
    return bool(alike) and all(name in ("", got) for each in alike for name, got in zip(expected, each, strict=True))

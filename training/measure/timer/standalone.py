"""Makes a zip file that any Python 3.11 can run, to take the timer to a machine without clangpass."""

import io
import zipfile
from collections.abc import Iterable
from modulefinder import ModuleFinder
from pathlib import Path

FIRST_LINE = b"#!/usr/bin/env python3\n"
_ROOT = Path(__file__).parents[3]
_MAIN = """import sys
if sys.version_info < (3, 11):
    sys.exit("this needs Python 3.11 or later")
from pathlib import Path
from {} import main
sys.exit(main(Path(__file__).parent))
"""


def program_members(module: str, data_packages: Iterable[str] = ()) -> dict[str, bytes]:
    """All of this project that `module` imports, and those packages' folders `cuda`. Its `main` gets the zip file."""
    finder = ModuleFinder([str(_ROOT)])
    finder.import_hook(module)
    files = [Path(vars(each)["__file__"]) for each in finder.modules.values() if vars(each)["__file__"]]
    files += [file for each in data_packages for file in _ROOT.joinpath(*each.split("."), "cuda").iterdir()]
    sources = {file.relative_to(_ROOT).as_posix(): file.read_bytes() for file in sorted(files)}
    return {"__main__.py": _MAIN.format(module).encode(), **sources}


def zipped(members: dict[str, bytes], prefix: bytes = b"") -> bytes:
    """With no dates, so that the same corpus gives the same file."""
    content = io.BytesIO()
    content.write(prefix)
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, data, zipfile.ZIP_STORED if name.endswith(".xz") else zipfile.ZIP_DEFLATED)
    return content.getvalue()
